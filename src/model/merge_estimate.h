/* How far a row's waiting calls merge, judged from the oldest of them. */
#pragma once

#include "model/snapshot.h"

/* Calls for each attempt, which is 1 where nothing merges. */
struct merge_estimate {
    double now;           /* under the controls and settings in force */
    double if_merged;     /* with merging on for all of them */
    int64_t starts_in_ms; /* until a setting turns it on for `now` */
};

/* Needs a transaction. The search is bounded, and the shorter the more spaces have a backlog. */
struct merge_estimate merge_estimate_of(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row);
