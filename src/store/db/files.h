/*
 * A database as files: the lock, and whether any file was replaced since it was opened. SQLite
 * would go on writing to a deleted file, which no restart will find.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct files;

enum files_state {
    FILES_IN_PLACE,
    FILES_DATABASE_MOVED,
    FILES_DATABASE_DELETED,
    FILES_LOG_LOST, /* -wal or -shm */
};

/* Creates an empty file, private to its owner, and its directories. Leaves an existing file. */
bool files_make_private(const char *path, struct error *error);

/* `database` is the path with links resolved, or empty for a temporary database. */
struct files *files_new(const char *database, bool writable);
/* Call only after SQLite has closed the database. */
void files_free(struct files *files);

bool files_try_lock(struct files *files);
void files_unlock(struct files *files);
bool files_hold_lock(const struct files *files);
bool files_locked_by_another(struct files *files);
bool files_used_by_older_gateway(const struct files *files);
/* A gateway claims the database before it takes the lock, and keeps the claim until exit. */
bool files_try_claim(struct files *files);
bool files_claimed_by_another(struct files *files);

/* Whether a file exists at the database's path followed by `suffix`. */
bool files_exist(const struct files *files, const char *suffix);
bool files_directory_is_writable(const struct files *files);
/* How far a database of `size_bytes` can grow, on its file system and under RLIMIT_FSIZE. */
int64_t files_room_bytes(const struct files *files, int64_t size_bytes);

/* Keeps `size_bytes` of the disk from other programs, until files_release_room or exit. */
void files_hold_room(struct files *files, int64_t size_bytes);
void files_release_room(struct files *files);

/* Whether another program has truncated the -wal file. Call after a commit. */
bool files_log_was_emptied(struct files *files);
/* Notes the inode of each file, for files_check. */
void files_remember(struct files *files);
/* Compares the files on disk with the inodes that files_remember noted. */
enum files_state files_check(struct files *files);
/* Moves a whole copy to the database's path, unless a different database has been put there. */
bool files_put_back(struct files *files, const char *copy);
