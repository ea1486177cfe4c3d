/* A migrated temporary copy, through which a file with an older schema is read and not changed. */
#pragma once

#include <stdbool.h>

struct store;

/* Points the store's queries at a new copy. Call outside a transaction. */
void copy_make(struct store *store);
/* Whether the store has a copy, and the file has changed since the copy was made. */
bool copy_is_stale(struct store *store);
/* Deletes the copy, if any, and points the store's queries at the file again. */
void copy_discard(struct store *store);
