/* Only the holder of the lock records, which is how a database has one gateway at most. */
#pragma once

#include "store/db/store.h"

/* Takes the lock for good. Waits for a command that has it, but not for another gateway. */
bool store_lock_for_gateway(struct store *store, struct error *error);
/*
 * Takes the lock for a command, if no gateway holds or claims it. Once a gateway does claim it,
 * long statements fail, and the command must unlock before its next transaction.
 */
bool store_borrow_lock(struct store *store);
/* Takes the lock for work that a starting gateway must wait for, such as a migration. */
bool store_try_lock(struct store *store);
void store_unlock(struct store *store);

bool store_locked_by_another(struct store *store);
/* Whether a gateway in another process holds the lock or waits for it. */
bool store_is_claimed(struct store *store);

/* Taking the lock allows automatic checkpoints, and unlocking forbids them. */
void store_allow_checkpoints(struct store *store, bool allowed);
