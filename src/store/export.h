/* Copying a stretch of one record into another. */
#pragma once

#include "store/db/store.h"

/*
 * `to` is new, and in a write transaction; `from` is in a read. Counters carry over. Tallies go
 * back `lookback_ms` further, for the rates at the start.
 */
void export_span(struct store *from, struct store *to, int64_t from_ms, int64_t to_ms,
                 int64_t lookback_ms);
