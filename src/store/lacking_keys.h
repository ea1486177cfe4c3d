/* The keys that queued calls need and the gateway lacks, recorded so that commands can tell. */
#pragma once

#include "store/db/store.h"
#include "store/keyring.h"

enum {
    MAX_LACKING_KEYS = 8,
};

struct lacking_keys {
    size_t count;
    unsigned char ids[MAX_LACKING_KEYS][SEAL_KEY_ID_BYTES];
    int64_t last_call_id; /* no later call is sealed under these keys */
};

/* Reads the whole outbox, so it is for a starting gateway. */
struct lacking_keys lacking_keys_find(struct store *store, const struct keyring *keyring);
/* Forgets the keys that have been put back. */
void lacking_keys_review(struct lacking_keys *lacking, struct keyring *keyring);
/* Writes only what has changed. */
void lacking_keys_record(struct store *store, const struct lacking_keys *lacking);
/* Whether a waiting call needs a key that is recorded as lacking. If none is, it reads no call. */
bool lacking_keys_are_needed(struct store *store);
