/* How far a row's waiting calls merge, judged from the oldest of them. */
#pragma once

#include "model/merge_obstacle.h"
#include "model/snapshot.h"

struct merge_estimate {
    /* Calls for each attempt, which is 1 where nothing merges. */
    double now;                   /* under the controls and settings in force */
    double if_merged;             /* with a merge control on all of them */
    double in_backlogs;           /* as `now`, apart from the quiet senders, if there are others */
    bool mixes_senders;           /* so many wait that a message takes several senders' calls */
    enum merge_obstacle obstacle; /* what keeps most of the calls from merging */
};

/* When a row's next attempt can leave, and how soon the others follow. */
struct pace {
    int64_t blocked_ms;
    double attempts_per_s; /* INFINITY to go by each space's quota alone */
};

/* Needs a transaction. The search is bounded, and the shorter the more spaces have calls waiting.
 */
struct merge_estimate merge_estimate_of(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row, struct pace pace);
/* Why most of the calls that waited for the target at that instant could not merge. */
enum merge_obstacle merge_obstacle_at(struct model *model, const struct target *target,
                                      int64_t at_ms);
