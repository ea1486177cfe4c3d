/* Recognising our databases, reading older ones, and bringing them up to this version. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct store;

int64_t schema_newest_version(void);

/*
 * These two need a transaction, and fail it unless this program can read the database. An empty
 * one has version 0.
 */
int64_t schema_identify(struct store *store, bool may_be_empty);
int64_t schema_version(struct store *store);

/* The most disk that a migration takes. Needs a transaction. */
int64_t schema_migration_bytes(struct store *store);
/* Needs a write transaction. */
void schema_migrate(struct store *store);

/*
 * Makes an older database read like the newest, for this connection alone and with no write to the
 * file. A table that lacks columns is hidden by a view that gives their defaults, and a missing
 * table is empty. Neither takes writes or INDEXED BY: for those, name main.TABLE and use only its
 * released columns and indexes. These two go outside a transaction.
 */
void schema_shadow(struct store *store);
void schema_unshadow(struct store *store);
