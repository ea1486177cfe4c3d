/* What the name of a column or a key says about its values. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/mem.h"

#include <stdint.h>

enum log_field {
    FIELD_TIME,
    FIELD_DATE, /* where the time has none */
    FIELD_STATUS,
    FIELD_URL,   /* or a path, or a whole request line */
    FIELD_QUERY, /* where the URL has none */
    FIELD_SPACE,
    FIELD_METHOD,
    FIELD_PROJECT,
    FIELD_LATENCY,
    FIELD_MESSAGE, /* text in which the others may be found */
    FIELD_COUNT,
};

/* Of several values that read as one field, that with the highest rank is taken. */
enum {
    RANK_GUESS = 1,   /* it only looks like one */
    RANK_ENDING = 8,  /* the name ends like one: upstream_status */
    RANK_NAMED = 64,  /* the name is one: status, response.status */
    RANK_PLACE = 200, /* it stands where a text line has one */
    RANK_GIVEN = 250, /* by --field */
};

struct field_name {
    const char *text;
    uint8_t ranks[FIELD_COUNT]; /* 0 for a field that it cannot be */
    double unit_ms;             /* 0 if it names no unit */
    bool is_utc;
    bool is_place;   /* words for where it stood in a line, which --field cannot name */
    bool is_amount;  /* a size, a count or an id, however like a status its value is */
    bool is_ignored; /* a referrer or a header, which may look like the request's own fields */
};

/* One --field. */
struct field_choice {
    enum log_field field;
    char name[128];
    double unit_ms;
};

struct field_choices {
    ARRAY(struct field_choice) list;
};

/* The names met in one log. Start it as {.choices = ...}. */
struct field_names {
    const struct field_choices *choices;
    struct map known;
    bool choice_met[FIELD_COUNT];
};

const char *log_field_word(enum log_field field);
/* Reads "status=NAME", or "latency=NAME:UNIT". */
bool log_field_choose(const char *text, struct field_choices *choices, struct error *error);
/* Milliseconds in one "s", "ms", "µs" and so on; 0 if it is no unit. */
double log_unit_ms(const char *unit);

/* Nested names are joined with dots. The result lasts until the names are trimmed or released. */
const struct field_name *field_names_get(struct field_names *names, const char *text);
/* Forgets them if they are many, as they are where a log has ids for keys. */
void field_names_trim(struct field_names *names);
void field_names_release(struct field_names *names);
/* Fails if a field was chosen and none of the names was its. */
bool field_names_check(const struct field_names *names, struct error *error);
