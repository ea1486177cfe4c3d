/* The database that -o names. It is written under another name, so it appears whole or not at all.
 */
#pragma once

#include "store/db/store.h"

/*
 * Gives a new store, in a write transaction. Of files that exist, only an empty one or one of the
 * same origin may be replaced, and never `source`.
 */
struct store *saved_file_begin(const char *path, enum origin origin, const struct store *source,
                               struct error *error);
/* Closes the store, and puts it in place if it is `complete`. Gives whether it did. */
bool saved_file_end(struct store *store, const char *path, bool complete, struct error *error);
