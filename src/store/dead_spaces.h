/* The spaces that have dead calls, however long ago their last traffic was. */
#pragma once

#include "call/place.h"
#include "store/db/store.h"

/* Fills `spaces`, the space with most dead calls first, and gives the count. */
size_t dead_spaces_read(struct store *store, struct target *spaces, size_t max_count);
