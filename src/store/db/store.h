/*
 * The database. Every query runs between a begin and store_end. The first failure is kept and
 * later queries do nothing, so only store_end needs checking.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct store;

/* The path of a database that store_close deletes. */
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
    /*
     * For a reader in the gateway's own process. Such a store never tests the lock, because closing
     * the descriptor used for the test would release the writer's SQLite locks.
     */
    STORE_READ_IN_GATEWAY,
};

/*
 * Opens a database that exists. A file with an older schema is read through a migrated temporary
 * copy, and is itself migrated by the first write. While an older gateway is using the file, every
 * transaction fails and says to restart that gateway.
 */
struct store *store_open(const char *path, enum store_access wanted, struct error *error);
/*
 * Opens a database of the given origin to record into. Creates a missing file, private to its
 * owner, and migrates an older schema. For a gateway, also takes the lock. The paths ":memory:"
 * and STORE_TEMPORARY give a temporary database.
 */
struct store *store_create(const char *path, enum origin origin, struct error *error);
void store_close(struct store *store);
/* For a reader beside a busy writer: each commit empties the reader's page cache. */
void store_keep_cache_small(struct store *store);

/* Whether `path` is a regular file that starts with SQLite's header. */
bool store_file_is_sqlite(const char *path);

const char *store_path(const struct store *store);
bool store_is_writable(const struct store *store);

/* Reads nest, also inside a write. End them between frames, or the WAL cannot be reused. */
void store_begin_read(struct store *store);
/* A synced write survives a power cut; an unsynced write only a crash of the process. */
void store_begin_write(struct store *store, bool synced);
/* Commits, or rolls back and gives false if anything failed. */
bool store_end(struct store *store, struct error *error);
/* Makes store_end roll back and report `why`. */
void store_abort(struct store *store, const struct error *why);

/* Whether the last failed transaction met an error that no retry can mend. */
bool store_failure_is_permanent(const struct store *store);

/*
 * The room for the database to grow: its free pages, and what is left on its file system or under
 * RLIMIT_FSIZE, whichever is less. Needs no transaction.
 */
int64_t store_free_bytes(struct store *store);
/*
 * Empties the write-ahead log. Needs the lock, and no open transaction. A reader
 * that stays in the way, such as a backup, draws a warning and is no failure.
 */
bool store_checkpoint(struct store *store, struct error *error);

/* Whether another connection has committed since the last call. Needs no transaction. */
bool store_changed(struct store *store);

const char *origin_name(enum origin origin);
enum origin origin_named(const char *name);
