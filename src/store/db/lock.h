/* Only the holder of the lock records, so a database has at most one gateway. */
#pragma once

#include "store/db/store.h"

/* Takes the lock until store_close. Waits for a command's lock, but not for another gateway's. */
bool store_lock_for_gateway(struct store *store, struct error *error);
/*
 * Takes the lock for a command, unless the lock is held or claimed. Once a gateway claims the
 * lock, long statements fail, and the command must unlock before its next transaction.
 */
bool store_borrow_lock(struct store *store);
/* Takes the lock for work that a starting gateway must wait for, such as a migration. */
bool store_try_lock(struct store *store);
void store_unlock(struct store *store);

bool store_locked_by_another(struct store *store);
/* Whether a gateway in another process holds or awaits the lock. */
bool store_is_claimed(struct store *store);

/* Automatic checkpoints are allowed only while the lock is held. */
void store_allow_checkpoints(struct store *store, bool allowed);
