/*
 * Stretches of over a minute in which the gateway recorded nothing. Either it was not running or
 * the clock jumped, and the record cannot tell which. So a gap never ages anything, and one that
 * turns out to have been a jump can be taken out again.
 */
#pragma once

#include "store/db/store.h"

enum {
    MIN_GAP_MS = 60 * 1000,
};

/* Moves back the instant before which things are too old to keep, by the gaps since then. */
int64_t gaps_discount(struct store *store, int64_t before_ms);
/* Forgets those that bear on no history and no dead call. */
void gaps_prune(struct store *store, int64_t before_ms);

/*
 * If the record ends after `wall_ms` because of a jump ahead, moves everything since that jump
 * back. Gives how far it moved, which is 0 if no gap explains the difference.
 */
int64_t gaps_undo_jump(struct store *store, int64_t wall_ms);
