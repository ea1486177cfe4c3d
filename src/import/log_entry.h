/* One entry of a log in any format: its values as text, each under a name. */
#pragma once

#include "import/log_fields.h"
#include "import/log_time.h"

enum {
    MAX_ENTRY_VALUES = 256,
};

struct log_value {
    const struct field_name *name;
    const char *text;
    int layer; /* how many wrappers it was found inside */
};

struct log_entry {
    struct field_names names;
    struct log_times *times; /* the log's, for finding times in text */
    struct log_value values[MAX_ENTRY_VALUES];
    size_t count;
    int layer;           /* of the values being added */
    bool dots_may_group; /* 12.345 may be twelve thousand, as in a table with semicolons */
    bool is_damaged;     /* part of it named a Chat path and could not be taken apart */
    char *texts;
    size_t texts_size;
};

struct log_entry *log_entry_new(const struct field_choices *choices, struct log_times *times);
void log_entry_free(struct log_entry *entry);
void log_entry_clear(struct log_entry *entry);

/* Keeps a tidy copy, less any blanks and quotes around it. Empty text and "-" are no value. */
void log_entry_add(struct log_entry *entry, const struct field_name *name, const char *text,
                   size_t length);

/*
 * The values that may be that field, best first: the innermost, then by rank. Give NULL for the
 * first; there is NULL after the last.
 */
const struct log_value *log_entry_next(const struct log_entry *entry, enum log_field field,
                                       const struct log_value *after);

#define VALUE_EACH(value, entry, field)                                                            \
    for (const struct log_value *(value) = NULL; ((value) = log_entry_next(entry, field, value));)

/* Keeps the value's text, but as no field. */
void log_value_forget(struct log_value *value);

/* Of "429", "4.29E+02", "429 Too Many Requests" or "HTTP 429". 0 is no reply, -1 no status. */
int log_status_of(const char *text);
/* Takes out a terminal's colour codes, and makes no-break spaces plain. */
void log_tidy(char *text);
/* Whether the text has Chat's host or one of its paths anywhere. */
bool log_mentions_chat(const char *text);
bool log_entry_mentions_chat(const struct log_entry *entry);
/* Text for a message, unless it could be a URL that has slipped into the wrong place. */
struct phrase log_quotable(const char *text);
