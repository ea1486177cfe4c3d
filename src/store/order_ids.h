/* The calls that an order names by id. Each id has a row, so a slice reads only its own ids. */
#pragma once

#include "store/db/store.h"

#include <stddef.h>

void order_ids_insert(struct store *store, int64_t order_id, const int64_t *call_ids, size_t count);
/* Returns the order's lowest call id from `from_id` on, or NEVER. */
int64_t order_ids_next(struct store *store, int64_t order_id, int64_t from_id);
/* Deletes up to `max_rows` ids of finished orders. Returns whether more may remain. */
bool order_ids_prune(struct store *store, int64_t max_rows);
