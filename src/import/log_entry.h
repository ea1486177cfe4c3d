/* One entry of a log in any format: from its fields, as text, to the call that it tells of. */
#pragma once

#include "chat/call.h"
#include "import/log_time.h"

enum log_field {
    FIELD_TIME,
    FIELD_DATE, /* where the time has none */
    FIELD_STATUS,
    FIELD_URL, /* or a path, or a whole request line */
    FIELD_SPACE,
    FIELD_METHOD,
    FIELD_PROJECT,
    FIELD_LATENCY, /* its unit is not in its name */
    FIELD_LATENCY_MS,
    FIELD_LATENCY_S,
    FIELD_COUNT,
    FIELD_NONE = FIELD_COUNT,
};

/* NULL for a field that is missing or empty. */
struct log_entry {
    const char *fields[FIELD_COUNT];
};

/* All that is kept of an entry: nothing of its URL but the space and the method. */
struct logged_call {
    int64_t at_ms;
    int32_t status;
    int32_t latency_ms; /* -1 if the log does not give it */
    struct call_facts facts;
};

enum entry_reading {
    ENTRY_CALL,
    ENTRY_NOT_CHAT,
    ENTRY_UNREADABLE, /* a Chat call, with a time or status that means nothing */
    ENTRY_AMBIGUOUS,
};

/* By a column's title or a JSON key, whatever its case, spaces and punctuation. */
enum log_field log_field_named(const char *name);

/* Sets `why` for the last two kinds. */
enum entry_reading log_entry_read(const struct log_entry *entry, struct log_clock *clock,
                                  struct logged_call *call, struct error *why);
