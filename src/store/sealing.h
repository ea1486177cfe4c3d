/* Choosing the key that seals, and sealing what an older version left in the clear. */
#pragma once

#include "store/db/store.h"
#include "store/keyring.h"
#include "store/lacking_keys.h"

/*
 * For a starting gateway, outside a transaction. Gives the key that seals in this run, and records
 * its public half. Work on an older database that is cut short goes on at the next start.
 */
bool sealing_begin(struct store *store, struct keyring *keyring, struct seal_key *key,
                   struct lacking_keys *lacking, struct error *error);
/* False until a gateway of this version has run on the database. */
bool sealing_public_key(struct store *store, struct public_key *key);
