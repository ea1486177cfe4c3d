/* Carrying out orders, a slice at a time, so that none holds up the calls that keep coming. */
#pragma once

#include "journal/journal.h"

/*
 * Takes the next slice of the first order that is not done, or else of the calls that died before
 * `dead_before_ms`. Each slice must be committed before the next is read, so until then this does
 * nothing. `*finished` gets the order if this was its last slice, and else has an id of 0.
 */
void orders_step(struct store *store, struct core *core, struct journal *journal,
                 int64_t dead_before_ms, struct order *finished);
