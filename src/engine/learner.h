/*
 * Finds a limit that Google does not publish, or the share that another app leaves us.
 *
 * A run is the deliveries from one burst of 429s to the next. That pace was too fast, so the next
 * run starts a little slower and speeds up: slowly near the limit, then faster in case the limit
 * has gone. Stray 429s are normal, so the first runs set no limit, and the learner starts afresh
 * when a 429 comes at a pace that the runs so far have shown to be allowed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct learner {
    int64_t delivered; /* in this run */
    int64_t run_began_us, last_sent_us;
    bool rate_limited; /* the run has ended in 429s */

    struct learned_limit {
        int64_t runs, delivered;
        double took_s;      /* with the backoffs after them */
        double start_per_s; /* 0 while nothing is learned */
    } learned;
    int64_t remembered_us; /* when the limit is forgotten; start it at -NEVER, all else at 0 */
};

/* `quota_per_s` is the pace that the known quota allows. */
void learner_note(struct learner *learner, bool rate_limited, int64_t sent_us, double quota_per_s);
/* The learned pace, or 0 unless that pace is under the quota. */
double learner_pace_per_s(const struct learner *learner, double quota_per_s, int64_t now_us);
