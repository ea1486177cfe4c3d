#include "store/db/lock.h"

#include "base/clock.h"
#include "store/db/files.h"
#include "store/db/sql.h"

#include <unistd.h>

enum {
    /* A command gives way at once, unless it is suspended or its disk is slow. */
    LOCK_WAIT_US = 10 * US_PER_S,
    LOCK_POLL_US = 10 * US_PER_MS,
    SQL_STEPS_PER_CLAIM_CHECK = 10000,
    PAGES_PER_CHECKPOINT = 1000,
};

/* Up to SQLite 3.51.2, a checkpoint from a second process can race a write, which is then lost. */
void store_allow_checkpoints(struct store *store, bool allowed)
{
    sqlite3_wal_autocheckpoint(store->db, allowed ? PAGES_PER_CHECKPOINT : 0);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !allowed, NULL);
}

bool store_try_lock(struct store *store)
{
    const bool locked = files_try_lock(store->files);
    store_allow_checkpoints(store, locked);
    return locked;
}

bool store_is_claimed(struct store *store)
{
    return files_claimed_by_another(store->files);
}

static int interrupt_if_claimed(void *store)
{
    return store_is_claimed(store);
}

bool store_borrow_lock(struct store *store)
{
    if (store_is_claimed(store) || !store_try_lock(store))
        return false;
    sqlite3_progress_handler(store->db, SQL_STEPS_PER_CLAIM_CHECK, interrupt_if_claimed, store);
    return true;
}

void store_unlock(struct store *store)
{
    sqlite3_progress_handler(store->db, 0, NULL, NULL);
    store_allow_checkpoints(store, false);
    files_unlock(store->files);
}

bool store_locked_by_another(struct store *store)
{
    return store->in_gateway || files_locked_by_another(store->files);
}

/* The claim keeps out other gateways, and tells a command to return the borrowed lock. */
bool store_lock_for_gateway(struct store *store, struct error *error)
{
    if (!files_try_claim(store->files) && store_is_claimed(store))
        return FAIL(error, "another gateway is using %s; stop it, or name another with --db",
                    store->path);
    const int64_t until_us = clock_steady_us() + LOCK_WAIT_US;
    for (bool was_held = true; !store_try_lock(store); usleep(LOCK_POLL_US)) {
        if (!was_held)
            return FAIL(error, "cannot lock %s; its file system must support locks", store->path);
        if (clock_steady_us() > until_us)
            return FAIL(error,
                        "another gateway or a suspended command is using %s; end it, or name "
                        "another with --db",
                        store->path);
        was_held = store_locked_by_another(store);
    }
    return true;
}
