#include "store/db/copy.h"

#include "store/db/schema.h"
#include "store/db/sql.h"

/* Swaps the connection that queries use for the other connection. */
static void copy_swap(struct store *store)
{
    sql_release(store);
    sqlite3 *other = store->original;
    store->original = store->db;
    store->db = other;
}

/*
 * The copy may hold tokens. SQLite keeps a database with no name in memory until the cache is full,
 * and then in a file of mode 0600 that is unlinked before the first write.
 */
void copy_make(struct store *store)
{
    store->data_version = SQL_INT(store, "PRAGMA data_version");
    sqlite3_open_v2("", &store->original, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    copy_swap(store);
    sql_script(store, "PRAGMA trusted_schema = OFF; PRAGMA cache_size = -8192;"
                      "PRAGMA journal_mode = OFF");
    sqlite3_backup *backup = sqlite3_backup_init(store->db, "main", store->original, "main");
    const int result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(store->db);
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE)
        sql_fail(store, FAULT_PASSING,
                 "%s is from an older version, and cannot be copied for reading: %s; set TMPDIR to "
                 "a directory with room for a copy",
                 store->path, sqlite3_errstr(result));
    schema_migrate(store);
    if (store->failed)
        copy_discard(store);
}

bool copy_is_stale(struct store *store)
{
    if (!store->original)
        return false;
    struct store file = {.db = store->original, .path = store->path};
    const bool changed = SQL_INT(&file, "PRAGMA data_version") != store->data_version;
    sql_release(&file);
    return changed;
}

void copy_discard(struct store *store)
{
    if (!store->original)
        return;
    copy_swap(store);
    sqlite3_close(store->original);
    store->original = NULL;
}
