#include "store/db/store.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "store/db/copy.h"
#include "store/db/files.h"
#include "store/db/lock.h"
#include "store/db/schema.h"
#include "store/db/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BUSY_WAIT_MS = 3000,
    /* A gateway checks its files twice a second. */
    NOTICE_WAIT_US = 1 * US_PER_S,
    NOTICE_POLL_US = 10 * US_PER_MS,
};

const char *origin_name(enum origin origin)
{
    static const char *const names[] = {"gateway", "import", "export", "whatif"};
    return names[origin];
}

enum origin origin_named(const char *name)
{
    enum origin origin = ORIGIN_GATEWAY;
    while (origin < ORIGIN_WHATIF && strcmp(origin_name(origin), name) != 0)
        origin++;
    return origin;
}

const char *store_path(const struct store *store)
{
    return store->path;
}

bool store_is_writable(const struct store *store)
{
    return sqlite3_db_readonly(store->original ? store->original : store->db, "main") == 0;
}

static bool store_is_outdated(const struct store *store)
{
    return store->version < schema_newest_version();
}

bool store_failure_is_permanent(const struct store *store)
{
    return store->fault == FAULT_STATEMENT || store->fault == FAULT_PERMANENT;
}

static int store_run_checkpoint(struct store *store, int mode)
{
    return sqlite3_wal_checkpoint_v2(store->db, "main", mode, NULL, NULL);
}

bool store_checkpoint(struct store *store, struct error *error)
{
    const int result = store_run_checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE);
    if (result == SQLITE_BUSY)
        log_line(LOG_LEVEL_WARNING,
                 "another program has %s open, so deleted requests may remain in its -wal file "
                 "until the next clean stop",
                 store->path);
    return result == SQLITE_OK || result == SQLITE_BUSY ||
           FAIL(error, "cannot empty %s-wal: %s", store->path, sqlite3_errmsg(store->db));
}

int64_t store_free_bytes(struct store *store)
{
    const int64_t page_bytes = SQL_INT(store, "PRAGMA page_size");
    const int64_t size_bytes = SQL_INT(store, "PRAGMA page_count") * page_bytes;
    const int64_t unused_bytes = SQL_INT(store, "PRAGMA freelist_count") * page_bytes;
    store->failed = store->failed && store->depth > 0;
    return files_room_bytes(store->files, size_bytes) + unused_bytes;
}

bool store_changed(struct store *store)
{
    const int64_t before = store->data_version;
    store->data_version = SQL_INT(store, "PRAGMA data_version");
    store->failed = store->failed && store->depth > 0;
    return store->data_version != before;
}

/* Transactions */

/* Commits, or rolls back if anything has failed. */
static void store_finish(struct store *store)
{
    sql_reset(store);
    SQL_RUN(store, "COMMIT");
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

static void store_refuse_older_gateway(struct store *store)
{
    if (files_used_by_older_gateway(store->files))
        sql_fail(store, FAULT_PERMANENT,
                 "an older version of the gateway is using %s; restart it to finish the upgrade",
                 store->path);
}

static void store_set_synced(struct store *store, bool synced)
{
    if (synced != store->synced)
        sql_script(store, synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    if (!store->failed)
        store->synced = synced;
}

static void store_check_room(struct store *store)
{
    const int64_t needed_bytes = schema_migration_bytes(store);
    const int64_t free_bytes = store_free_bytes(store);
    if (free_bytes < needed_bytes)
        sql_fail(store, FAULT_PASSING,
                 "%s is unchanged: upgrading it takes %" PRId64 " KiB of disk, and %" PRId64
                 " KiB are free; make room and try again",
                 store->path, needed_bytes / 1024, free_bytes / 1024);
}

/* Migrates in one transaction. An empty file becomes a database of the given origin. */
static void store_migrate(struct store *store, enum origin origin)
{
    store_set_synced(store, true);
    SQL_RUN(store, "BEGIN IMMEDIATE");
    const int64_t version = schema_version(store);
    if (version > 0 && version < schema_newest_version()) {
        store_refuse_older_gateway(store);
        store_check_room(store);
    }
    schema_migrate(store);
    if (version == 0)
        SQL_RUN(store,
                "INSERT INTO record (origin, history_from_ms, history_to_ms) VALUES (?1, ?2, ?2)",
                TEXT(origin_name(origin)), INT(origin == ORIGIN_GATEWAY ? clock_wall_ms() : 0));
    store_finish(store);
    if (!store->failed)
        store->version = schema_newest_version();
}

/* If another process holds the lock, that process is migrating the file. */
static void store_migrate_if_free(struct store *store)
{
    if (!store_try_lock(store))
        return;
    store_migrate(store, ORIGIN_GATEWAY);
    store_unlock(store);
}

/* Reads the version afresh, since another process may have migrated the file. */
static void store_start(struct store *store, const char *begin)
{
    SQL_RUN(store, begin);
    const int64_t version = schema_version(store);
    if (!store->failed && !store->original)
        store->version = version;
    if (store_is_outdated(store))
        store_refuse_older_gateway(store);
}

void store_begin_read(struct store *store)
{
    if (store->depth++ > 0)
        return;
    if (copy_is_stale(store))
        copy_discard(store);
    store_start(store, "BEGIN");
    if (store_is_outdated(store) && !store->original && !store->failed) {
        store_finish(store);
        copy_make(store);
        store_start(store, "BEGIN");
    }
}

void store_begin_write(struct store *store, bool synced)
{
    if (store->depth++ > 0)
        return;
    store->writing = true;
    if (store->abandoned)
        sql_fail(store, FAULT_PERMANENT, "%s", store->abandoned->message);
    copy_discard(store);
    if (store_is_outdated(store))
        store_migrate_if_free(store);
    store_set_synced(store, synced);
    store_start(store, "BEGIN IMMEDIATE");
    if (store_is_outdated(store))
        sql_fail(store, FAULT_PASSING, "another process is upgrading %s; try again", store->path);
}

void store_abort(struct store *store, const struct error *why)
{
    sql_fail(store, FAULT_PASSING, "%s", why->message);
}

/*
 * The deleted files can still be read through this connection. Copies all that was committed to
 * the database's path, and returns whether that worked. The store takes no more writes.
 */
static bool store_abandon(struct store *store, enum files_state state)
{
    char *copy = mem_format("%s-saved.XXXXXX", sqlite3_db_filename(store->db, "main"));
    const char *outcome = "all that was acknowledged is saved, so start the gateway again";
    store->failed = false;
    bool saved = state == FILES_LOG_LOST &&
                 store_run_checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE) == SQLITE_OK;
    if (!saved) {
        const int fd = mkstemp(copy);
        if (fd >= 0 && close(fd) == 0)
            SQL_RUN(store, "VACUUM INTO ?", TEXT(copy));
        if (fd < 0 || store->failed) {
            unlink(copy);
            outcome = "its contents could not be saved, so restore a backup";
        } else if (!(saved = files_put_back(store->files, copy))) {
            outcome = "its contents are saved beside it, in a file with -saved in its name";
        }
    }
    free(copy);
    store->failed = false;
    store_allow_checkpoints(store, false);
    store->abandoned = mem_zeroed(sizeof *store->abandoned);
    error_set(store->abandoned, "%s%s was deleted or replaced while in use; %s",
              state == FILES_LOG_LOST ? "the -wal or -shm file of " : "", store->path, outcome);
    return saved;
}

static void store_end_write(struct store *store)
{
    if (!store->abandoned && files_check(store->files) != FILES_IN_PLACE)
        sql_fail(store, FAULT_PASSING,
                 "%s has been moved or deleted; put it back before you restart", store->path);
    store_finish(store);
    store->writing = false;
    if (store->abandoned || !files_hold_lock(store->files))
        return;

    /* Again, since a file may have gone during the sync. A commit that is saved stands. */
    const bool committed = !store->failed;
    const enum files_state state = files_check(store->files);
    if (state == FILES_LOG_LOST || state == FILES_DATABASE_DELETED) {
        if (!store_abandon(store, state) || !committed)
            sql_fail(store, FAULT_PERMANENT, "%s", store->abandoned->message);
    } else if (files_log_was_emptied(store->files)) {
        store_allow_checkpoints(store, false);
        store->abandoned = mem_zeroed(sizeof *store->abandoned);
        error_set(store->abandoned,
                  "the -wal file of %s was emptied while in use, and the latest calls with it",
                  store->path);
        store->failed = false;
        sql_fail(store, FAULT_PERMANENT, "%s", store->abandoned->message);
    } else if (!committed && store->fault == FAULT_DISK && state == FILES_IN_PLACE) {
        files_release_room(store->files);
        /* If the log could not grow, the next try can now reuse the log from the start. Never after
         * SQLITE_BUSY: up to SQLite 3.51.2, that could race the other writer's commit. */
        store_run_checkpoint(store, SQLITE_CHECKPOINT_PASSIVE);
    }
}

bool store_end(struct store *store, struct error *error)
{
    const bool outermost = --store->depth == 0;
    if (outermost && store->writing)
        store_end_write(store);
    else if (outermost)
        store_finish(store);
    if (!store->failed)
        return true;
    *error = store->failure;
    store->failed = !outermost;
    return false;
}

/* Opening and closing */

static bool store_is_temporary(const char *path)
{
    return !*path || strcmp(path, ":memory:") == 0;
}

/* Reports failures of SQL that ran outside a transaction, and makes SQLite open the log. */
static bool store_settle(struct store *store, struct error *error)
{
    store->depth++;
    store_start(store, "BEGIN");
    const bool settled = store_end(store, error);
    files_remember(store->files);
    return settled;
}

static bool store_has_log(const struct store *store)
{
    return files_exist(store->files, "-wal") && files_exist(store->files, "-shm");
}

/* New log files would be at odds with deleted log files that a gateway has yet to miss. */
static void store_await_log(struct store *store)
{
    const int64_t until_us = clock_steady_us() + NOTICE_WAIT_US;
    while (!store->in_gateway && !store_has_log(store) && store_locked_by_another(store) &&
           clock_steady_us() < until_us)
        usleep(NOTICE_POLL_US);
}

/*
 * To read a gateway's database SQLite makes its log files, which a read-only directory does not
 * allow. Without log files no gateway is running, so the database can be read with no locks.
 */
static int store_reopen_unshared(struct store *store)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (const char *next = sqlite3_db_filename(store->db, "main"); *next; next++)
        sqlite3_str_appendf(uri, "%%%02X", (unsigned char)*next);
    sqlite3_str_appendall(uri,
                          files_exist(store->files, "-wal") ? "?vfs=unix-none" : "?immutable=1");
    sqlite3_close(store->db);
    const int opened =
        sqlite3_open_v2(sqlite3_str_value(uri), &store->db,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(sqlite3_str_finish(uri));
    sql_script(store, "PRAGMA locking_mode = EXCLUSIVE"); /* keeps -shm's contents in memory */
    return opened;
}

static bool store_connect(struct store *store, int flags, struct error *error)
{
    /* A relative name gets "./", so that SQLite cannot take it for a URI. */
    const char *path = store->path;
    char *name = mem_format("%s%s", *path == '/' || store_is_temporary(path) ? "" : "./", path);
    int opened = sqlite3_open_v2(name, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    free(name);
    store->files = files_new(opened == SQLITE_OK ? sqlite3_db_filename(store->db, "main") : "",
                             opened == SQLITE_OK && store_is_writable(store));
    if (opened == SQLITE_OK && !store_is_temporary(path)) {
        store_await_log(store);
        if (!store_has_log(store) && !files_directory_is_writable(store->files) &&
            !files_exist(store->files, "-journal"))
            opened = store_reopen_unshared(store);
    }
    if (opened != SQLITE_OK)
        return FAIL(error, "cannot open %s: %s", path, strerror(sqlite3_system_errno(store->db)));

    sqlite3_busy_timeout(store->db, BUSY_WAIT_MS);
    store_allow_checkpoints(store, false);
    /* A user who may only read cannot make the log's files, so they stay. */
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    sql_script(store, "PRAGMA trusted_schema = OFF; PRAGMA secure_delete = ON;"
                      "PRAGMA synchronous = FULL; PRAGMA cache_size = -8192;"
                      "PRAGMA journal_size_limit = 16777216");
    return true;
}

void store_keep_cache_small(struct store *store)
{
    sql_script(store, "PRAGMA cache_size = -1024");
}

static struct store *store_new(const char *path, bool in_gateway)
{
    struct store *store = mem_zeroed(sizeof *store);
    *store = (struct store){.path = mem_text(path), .synced = true, .in_gateway = in_gateway};
    return store;
}

/* Opens the store's file. On failure, frees the store and returns NULL. */
static struct store *store_attach(struct store *store, int flags, bool may_be_empty,
                                  struct error *error)
{
    if (store_connect(store, flags, error)) {
        SQL_RUN(store, "BEGIN");
        schema_identify(store, may_be_empty);
        store_finish(store);
        if (store_settle(store, error))
            return store;
    }
    store_close(store);
    return NULL;
}

struct store *store_open(const char *path, enum store_access wanted, struct error *error)
{
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        error_set(error,
                  "there is no database at %s; start 'chatquota serve', or name one with --db",
                  path);
        return NULL;
    }
    /* An import that was killed leaves a journal, which only a writer can roll back. */
    char *journal = mem_format("%s-journal", path);
    const bool writing = wanted == STORE_WRITE || access(journal, F_OK) == 0;
    free(journal);
    struct store *store = store_new(path, wanted == STORE_READ_IN_GATEWAY);
    return store_attach(store, writing ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, false,
                        error);
}

static bool store_check_origin(struct store *store, enum origin origin, struct error *error)
{
    static const char *const descriptions[] = {"a gateway's database", "imported history",
                                               "an export", "a simulated run"};
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT origin FROM record");
    const enum origin found = sql_next(store, row) ? origin_named(sql_text(row, 0)) : origin;
    if (!store_settle(store, error))
        return false;
    return found == origin || FAIL(error, "%s is %s, which this cannot add to; name another file",
                                   store->path, descriptions[found]);
}

static bool store_take_over(struct store *store, enum origin origin, struct error *error)
{
    if (store->version && !store_check_origin(store, origin, error))
        return false;
    if (!store_is_writable(store))
        return FAIL(error, "cannot write to %s: %s", store->path, strerror(EACCES));
    if (origin == ORIGIN_GATEWAY && !store_is_temporary(store->path) &&
        !store_lock_for_gateway(store, error))
        return false;
    /* Most tables of an export are nearly empty, and each takes a page. */
    if (origin == ORIGIN_EXPORT)
        sql_script(store, "PRAGMA page_size = 1024");
    if (store_is_outdated(store))
        store_migrate(store, origin);
    if (origin == ORIGIN_GATEWAY)
        sql_script(store, "PRAGMA journal_mode = WAL");
    return store_settle(store, error);
}

struct store *store_create(const char *path, enum origin origin, struct error *error)
{
    if (!store_is_temporary(path) && !files_make_private(path, error))
        return NULL;
    struct store *store = store_attach(store_new(path, false), SQLITE_OPEN_READWRITE, true, error);
    if (store && !store_take_over(store, origin, error)) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    copy_discard(store);
    sql_release(store);
    sqlite3_close(store->db);
    files_free(store->files);
    free(store->abandoned);
    free(store->path);
    free(store);
}

bool store_file_is_sqlite(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    const bool read = pread(fd, start, sizeof start, 0) == sizeof start;
    close(fd);
    return read && memcmp(start, magic, sizeof magic) == 0;
}
