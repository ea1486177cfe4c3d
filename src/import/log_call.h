/* Turns a log entry into a call, taking the best-ranked readable value of each field. */
#pragma once

#include "base/timestamp.h"
#include "import/log_latency.h"
#include "import/log_request.h"
#include "store/staging.h"

enum {
    MAX_NAMES_TAKEN = 4,
    MAX_LINES_NAMED = 10,
};

/* What the operator is told about a log, because it may be wrong. */
enum log_doubt {
    DOUBT_UNREADABLE,
    DOUBT_TUNNEL,
    DOUBT_LOCAL_TIME,
    DOUBT_YEAR,
    DOUBT_COARSE_TIME,
    DOUBT_GUESSED_STATUS,
    DOUBT_TWO_STATUSES,
    DOUBT_LATENCY,
    DOUBT_SPACE_NAMES,
    DOUBT_SPLIT_ACCENTS,
    DOUBT_COUNT,
};

struct doubt_tally {
    int64_t count;
    struct error first; /* "line 7", and what was wrong there */
    int64_t lines[MAX_LINES_NAMED];
};

/* The names that one field was taken from. */
struct names_taken {
    struct phrase names[MAX_NAMES_TAKEN];
    size_t count;
};

/* How one log was read. */
struct log_findings {
    struct names_taken taken[FIELD_COUNT];
    struct latency_sizes sizes[MAX_NAMES_TAKEN]; /* of each name taken for the latency */
    struct doubt_tally doubts[DOUBT_COUNT];
    /* For the first call that could not be read. It holds only if none could, since --field takes
     * one name and no other. */
    struct error cure;
    int64_t replies; /* calls whose status is not 0 */
};

/* Start it as {.times = ..., .by_pattern = ..., .findings = ...}, and release its ids. */
struct call_reader {
    struct log_times times;
    bool by_pattern;
    struct log_findings *findings;
    int64_t line;
    struct made_ids ids;
    const struct log_value *used[FIELD_COUNT]; /* for the last call */
};

enum entry_reading {
    ENTRY_CALL,
    ENTRY_NO_REQUEST,
    ENTRY_OTHER_REQUEST,
    ENTRY_UNREADABLE, /* a Chat call, with a path, time or status that means nothing */
    ENTRY_AMBIGUOUS,
};

/* Sets `why` for the last two kinds. Only a call changes the findings, apart from their cure. */
enum entry_reading log_call_read(struct call_reader *reader, const struct log_entry *entry,
                                 struct logged_call *call, struct error *why);
/* Counts one for the reader's line. `what` may be NULL. */
void log_call_doubt(struct call_reader *reader, enum log_doubt doubt, const char *what);
/* -1 if it is not known. The whole log must have been read. */
int32_t log_call_latency_ms(const struct logged_call *call, const struct log_findings *findings);
