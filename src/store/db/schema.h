/* Recognising a chatquota database, and migrating an older schema to the newest. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct store;

int64_t schema_newest_version(void);

/*
 * Both return the file's schema version, 0 for an empty file. They need a transaction, which fails
 * unless this program can read the database.
 */
int64_t schema_identify(struct store *store, bool may_be_empty);
int64_t schema_version(struct store *store);

/* The most disk that a migration takes. Needs a transaction. */
int64_t schema_migration_bytes(struct store *store);
/* Needs a write transaction. */
void schema_migrate(struct store *store);
