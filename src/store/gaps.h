/*
 * Gaps: stretches of over a minute in which nothing was recorded. The record cannot tell a stopped
 * gateway from a clock jump. So a gap never ages anything, and a gap that proves to be a jump can
 * be removed.
 */
#pragma once

#include "store/db/store.h"

enum {
    MIN_GAP_MS = 60 * 1000,
};

/* Returns the pruning cutoff `before_ms`, moved back by the length of the gaps since then. */
int64_t gaps_discount(struct store *store, int64_t before_ms);
/* Deletes the gaps that bear on no history and no dead call. */
void gaps_prune(struct store *store, int64_t before_ms);

/*
 * If the record ends after `wall_ms` because of a jump ahead, moves back everything since that
 * jump. Returns the distance moved, or 0 if no gap explains the difference.
 */
int64_t gaps_undo_jump(struct store *store, int64_t wall_ms);
