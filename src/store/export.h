/* Copying a stretch of one record into another. */
#pragma once

#include "store/db/store.h"

/*
 * Copies a span into the new store `to`, which needs a write transaction; `from` needs a read
 * transaction. Counters carry over. Tallies start `lookback_ms` earlier, for the first rates.
 */
void export_span(struct store *from, struct store *to, int64_t from_ms, int64_t to_ms,
                 int64_t lookback_ms);
