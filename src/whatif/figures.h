/* How a set of calls fared, in all and in each space: what a what-if compares. */
#pragma once

#include "whatif/simulation.h"

struct figures {
    int64_t calls, delivered, merged, http_429;
    int64_t total_wait_ms;
    int64_t max_wait_ms;      /* from a call's acceptance to its end */
    int64_t max_wait_from_ms; /* when the call that waited longest was accepted */
    int64_t drain_ms;         /* the longest that one space's queue took to clear */
};

enum side {
    SIDE_RECORDED,
    SIDE_SIMULATED,
    SIDE_COUNT,
};

struct busy_period {
    int64_t from_ms, to_ms;
};

/* A space, or for calls with no space a project. */
struct compared {
    struct target target;
    struct figures sides[SIDE_COUNT];
    ARRAY(struct busy_period) periods[SIDE_COUNT];
};

/* Start it as {0}. */
struct comparison {
    struct figures totals[SIDE_COUNT];
    ARRAY(struct compared *) rows;
    struct map by_name;
};

/* By more than a simulation's own error. */
bool figures_differ(const struct figures *a, const struct figures *b);

/* Give each side's calls in the order that they began, or in the order that they ended. */
void comparison_add(struct comparison *comparison, enum side side, const struct call_result *call);
/* False for a space to which none of its calls went. */
bool comparison_may_feel(const struct comparison *comparison, const struct target *target);
/* Puts the rows with the most 429s, then the longest waits, first. */
void comparison_sort(struct comparison *comparison);
void comparison_release(struct comparison *comparison);
