/* The pattern with which a mute takes one group of like texts. */
#pragma once

#include "store/controls.h"

/*
 * Writes a pattern for the texts that are grouped with the call's. Fails, saying why, if no pattern
 * fits just those. Needs a transaction.
 */
bool like_texts_pattern(struct store *store, int64_t call_id, char pattern[MUTE_PATTERN_SIZE],
                        struct error *error);
