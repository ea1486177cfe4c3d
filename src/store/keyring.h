/*
 * The gateway's keys. Besides the key file there may be spare keys beside the database. While a key
 * is missing a spare key seals, so that the key file can be replaced at any time with no loss.
 */
#pragma once

#include "base/error.h"
#include "base/seal.h"

struct keyring;

/* An empty `key_file` means the default. Fails if a key is not this user's alone. */
struct keyring *keyring_load(const char *key_file, const char *db_path, struct error *error);
/* Fails if any user's gateway would refuse a key. It reads no key, so any user may check. */
bool keyring_check(const char *key_file, const char *db_path, struct error *error);
void keyring_free(struct keyring *keyring);
const char *keyring_path(const struct keyring *keyring);

/* Adds the keys that have been put in place since. */
bool keyring_reload(struct keyring *keyring, struct error *error);
/* The key that `sealed` is under, or NULL. It lasts until the keyring next changes. */
const struct seal_key *keyring_find(const struct keyring *keyring, struct sealed sealed);

/* Gives the key to seal with. If there is none, it first makes one and syncs it. */
bool keyring_choose(struct keyring *keyring, bool is_key_missing, struct seal_key *chosen,
                    struct error *error);
