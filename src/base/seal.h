/* Sealing a text so that only the holder of a key can read it. What is sealed names its key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SEAL_KEY_BYTES = 32,
    SEAL_KEY_ID_BYTES = 8, /* the start of the public key, and of all that is sealed */
};

struct public_key {
    unsigned char bytes[SEAL_KEY_BYTES];
};

struct seal_key {
    struct public_key public;
    unsigned char private[SEAL_KEY_BYTES];
    unsigned char secret[SEAL_KEY_BYTES];
};

/* The same seed always gives the same key. */
struct seal_key seal_key_from(const void *seed, size_t size);

struct sealed {
    const void *bytes; /* NULL if nothing is sealed */
    size_t size;
};

bool sealed_is_under(struct sealed sealed, const struct seal_key *key);
/* For a result of seal_own or seal_for. */
void sealed_free(struct sealed sealed);

/* A secret box, which is fast enough for every call. */
struct sealed seal_own(const struct seal_key *key, const char *text);
/* A sealed box, which anyone can make. Its `bytes` are NULL if that is no public key. */
struct sealed seal_for(const struct public_key *key, const char *text);

/* Each gives a new string; or NULL if the key is another, or the bytes are damaged. */
char *seal_open_own(const struct seal_key *key, struct sealed sealed);
char *seal_open_for(const struct seal_key *key, struct sealed sealed);
