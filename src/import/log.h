/* Reading the Chat calls out of a log: a table, JSON, or lines of text. */
#pragma once

#include "import/log_call.h"

enum log_format {
    FORMAT_TEXT,
    FORMAT_ACCESS_LOG,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_COUNT,
};

/* What the operator said of the logs. */
struct log_options {
    enum date_order order;
    struct field_choices fields;
    struct pattern *pattern; /* or NULL */
    const char *time_format; /* or NULL */
};

/* What a log turned out to hold. */
struct log_summary {
    bool formats[FORMAT_COUNT]; /* that its calls were in */
    int64_t calls;
    int64_t not_chat; /* lines or entries that are something else */
    struct log_findings findings;
};

struct log_listener {
    /* Gets the start of the text: LOG_LONGEST_ENTRY bytes or more, unless the log is shorter. */
    void (*begin)(void *context, const char *text, size_t size);
    /* `used` has the value that each field was taken from, or NULL. */
    void (*call)(void *context, const struct logged_call *call,
                 const struct log_value *const used[FIELD_COUNT]);
    void (*progress)(void *context, double share);
    void *context;
};

/* Fails for a log that is damaged, is ambiguous or has no Chat call. The error names the file. */
bool log_read(const char *path, const struct log_options *options,
              const struct log_listener *listener, struct log_summary *summary,
              struct error *error);
