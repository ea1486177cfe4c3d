/*
 * Rolling up and removing old history, a little at a time. Waiting and dead calls stay, and so do
 * the totals.
 */
#pragma once

#include "store/db/store.h"

/* How far a pass has got. Initialise as {0}. */
struct pruning {
    int64_t before_ms; /* 0 between passes */
    int64_t began_ms;
    int64_t call_id, subject_id;
};

/* Does a bounded amount of pruning. Returns whether the pass has more to do. */
bool prune_step(struct store *store, struct pruning *pruning, int64_t keep_ms, int64_t now_ms);
