/* A close look at one row, from its latest attempts. */
#pragma once

#include "model/wording.h"

enum {
    PERCENTILE_COUNT = 3,
    MAX_RUNGS = 5,
};

/* 50, 90 and 99. */
extern const int detail_percentiles[PERCENTILE_COUNT];

struct recent_attempt {
    int64_t call_id;
    int64_t wait_ms;               /* since its call was accepted */
    struct stored_attempt attempt; /* without its detail, which is in the story */
    const char *method;
    struct target other; /* the project, for a space; else the space, if there is one */
    struct sentence story;
};

/* Who calls what: a project, a sender and a method for a space; a space and a method for the rest.
 */
struct usage {
    struct target other;
    const char *method;
    int64_t count;        /* of calls for a space, else of attempts */
    struct phrase sender; /* or empty */
};

struct spread {
    size_t count; /* of the values that it was taken from */
    int64_t percentiles_ms[PERCENTILE_COUNT];
};

/* The backoff under way. */
struct ladder {
    struct backoff rungs[MAX_RUNGS]; /* the one that is running, then those before it */
    size_t count;
    int64_t next_min_ms, next_max_ms; /* the wait that another failure would bring */
};

/* Start it as {0}. */
struct detail {
    ARRAY(struct recent_attempt) attempts; /* newest first */
    ARRAY(struct usage) usages;            /* the busiest first */
    int64_t usage_total;
    struct spread latency, wait;
    struct ladder ladder;
};

/* From the latest attempts within the span before the snapshot. Needs a transaction. */
void detail_read(struct model *model, const struct snapshot *snapshot, const struct row *row,
                 int64_t span_ms, struct detail *detail);
void detail_release(struct detail *detail);
