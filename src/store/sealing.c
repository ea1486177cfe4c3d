#include "store/sealing.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/db/sql.h"
#include "store/outbox.h"

#include <inttypes.h>

static const struct slice slice_limit = {.rows = 2000, .bytes = 1 << 20};

static bool seal_old_requests(struct store *store, const struct seal_key *key, struct error *error)
{
    bool going = true;
    for (int64_t next_id = 0; going && next_id != NEVER;) {
        store_begin_write(store, false);
        next_id = outbox_seal_slice(store, next_id, slice_limit, key);
        going = store_end(store, error);
    }
    return going;
}

/* Only a new file is sure to hold no old copy, in a free page or in a page's spare room. */
static bool rewrite_file(struct store *store, struct error *error)
{
    /* Once to a temporary file, and once to the log. */
    const int64_t needed_bytes =
        2 * SQL_INT(store, "PRAGMA page_count") * SQL_INT(store, "PRAGMA page_size");
    if (store_free_bytes(store) < needed_bytes)
        return FAIL(error, "that takes %" PRId64 " KiB of disk", needed_bytes / 1024);
    sql_reset(store);
    sql_script(store, "VACUUM");
    store_begin_read(store);
    if (!store_end(store, error))
        return false;
    return sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
               SQLITE_OK ||
           FAIL(error, "%s", sqlite3_errmsg(store->db));
}

/* Old copies are no reason to keep a gateway down. */
static bool erase_old_copies(struct store *store)
{
    struct error why;
    if (rewrite_file(store, &why))
        return true;
    log_line(LOG_LEVEL_WARNING,
             "copies of tokens may remain in %s until a later start can rewrite it: %s",
             store_path(store), why.message);
    outbox_scrub(store, &why);
    return false;
}

bool sealing_begin(struct store *store, struct keyring *keyring, struct seal_key *key,
                   struct lacking_keys *lacking, struct error *error)
{
    store_begin_read(store);
    *lacking = lacking_keys_find(store, keyring);
    const bool is_missing = lacking->count > 0;
    const bool had_clear_tokens = SQL_INT(store, "SELECT has_clear_tokens FROM record");
    if (!store_end(store, error))
        return false;
    if (is_missing)
        log_line(LOG_LEVEL_ERROR,
                 "queued calls are sealed under a key that is not in %s, and will be dead as "
                 "no_key; put that key there, then run 'chatquota queue retry'",
                 keyring_path(keyring));
    if (!keyring_choose(keyring, is_missing, key, error) ||
        (had_clear_tokens && !seal_old_requests(store, key, error)))
        return false;
    const bool has_clear_tokens = had_clear_tokens && !erase_old_copies(store);

    store_begin_write(store, false);
    SQL_RUN(store, "UPDATE record SET public_key = ?, has_clear_tokens = ?",
            BLOB(key->public.bytes, SEAL_KEY_BYTES), INT(has_clear_tokens));
    lacking_keys_record(store, lacking);
    return store_end(store, error);
}

bool sealing_public_key(struct store *store, struct public_key *key)
{
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT public_key FROM record WHERE length(public_key) = ?", INT(SEAL_KEY_BYTES));
    if (!sql_next(store, row))
        return false;
    memcpy(key->bytes, sqlite3_column_blob(row, 0), SEAL_KEY_BYTES);
    return true;
}
