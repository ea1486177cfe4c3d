/*
 * The database. Every query runs between a begin and store_end. The first failure is kept and
 * makes the rest do nothing, so only store_end needs checking.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct store;

/* The path of a database that is gone once it is closed. */
#define STORE_TEMPORARY ""

/* What made a database. */
enum origin {
    ORIGIN_GATEWAY,
    ORIGIN_IMPORT,
    ORIGIN_EXPORT,
    ORIGIN_WHATIF,
};

enum store_access {
    STORE_READ,
    STORE_WRITE, /* falls back to reading if the file is not writable */
};

/*
 * Opens a database that exists. One from an older version reads like a new one and is not changed,
 * until a write finds its lock free and migrates it. Beside the older gateway, a write that needs
 * the new schema fails and says to restart that gateway.
 */
struct store *store_open(const char *path, enum store_access wanted, struct error *error);
/*
 * Opens a database of that origin to record into, making it, private to its owner, if need be.
 * For a gateway it also takes the lock. An older one is migrated.
 * ":memory:" and "" give a temporary one.
 */
struct store *store_create(const char *path, enum origin origin, struct error *error);
void store_close(struct store *store);
/* For a reader beside a busy writer: each commit empties its cache, so a large one is wasted. */
void store_keep_cache_small(struct store *store);

/* Whether it is a regular file that starts as any SQLite database does. */
bool store_file_is_sqlite(const char *path);

const char *store_path(const struct store *store);
bool store_is_writable(const struct store *store);

/* Reads nest, also inside a write. Hold none between frames: the WAL could not be reused. */
void store_begin_read(struct store *store);
/* A synced write survives a power cut; any other survives only a crash of the process. */
void store_begin_write(struct store *store, bool synced);
/* Commits, or rolls back and gives false if anything failed. */
bool store_end(struct store *store, struct error *error);
/* Makes store_end roll back and report this. */
void store_abort(struct store *store, const struct error *why);

/* Whether the last failed transaction met an error that no retry can mend. */
bool store_failure_is_permanent(const struct store *store);

/* Whether it has an older schema, as of the last transaction. */
bool store_is_outdated(const struct store *store);
/*
 * The room for the database to grow: its free pages, and what is left on its file system or under
 * RLIMIT_FSIZE, whichever is less. Needs no transaction.
 */
int64_t store_free_bytes(struct store *store);
/*
 * Empties the write-ahead log, as only the holder of the lock may, outside a transaction. A reader
 * that stays in the way, such as a backup, draws a warning and is no failure.
 */
bool store_checkpoint(struct store *store, struct error *error);

/* Whether another connection has committed since this was last asked. Needs no transaction. */
bool store_changed(struct store *store);

const char *origin_name(enum origin origin);
enum origin origin_named(const char *name);
