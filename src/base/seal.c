#include "base/seal.h"

#include "base/mem.h"

#include <assert.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static_assert(SEAL_KEY_BYTES == crypto_box_PUBLICKEYBYTES, "the size of a public key");
static_assert(SEAL_KEY_BYTES == crypto_box_SECRETKEYBYTES, "the size of a private key");
static_assert(SEAL_KEY_BYTES == crypto_secretbox_KEYBYTES, "the size of a secret key");

enum {
    OWN_BOX_AT = SEAL_KEY_ID_BYTES + crypto_secretbox_NONCEBYTES,
    OWN_EXTRA_BYTES = OWN_BOX_AT + crypto_secretbox_MACBYTES,
    FOR_EXTRA_BYTES = SEAL_KEY_ID_BYTES + crypto_box_SEALBYTES,
};

static void start_sodium(void)
{
    if (sodium_init() < 0)
        abort();
}

struct seal_key seal_key_from(const void *seed, size_t size)
{
    start_sodium();
    struct seal_key key;
    unsigned char digest[SEAL_KEY_BYTES + crypto_box_SEEDBYTES];
    crypto_generichash(digest, sizeof digest, seed, size, NULL, 0);
    memcpy(key.secret, digest, SEAL_KEY_BYTES);
    crypto_box_seed_keypair(key.public.bytes, key.private, digest + SEAL_KEY_BYTES);
    return key;
}

bool sealed_is_under(struct sealed sealed, const struct seal_key *key)
{
    return sealed.size >= SEAL_KEY_ID_BYTES &&
           memcmp(sealed.bytes, key->public.bytes, SEAL_KEY_ID_BYTES) == 0;
}

void sealed_free(struct sealed sealed)
{
    free((void *)sealed.bytes);
}

struct sealed seal_own(const struct seal_key *key, const char *text)
{
    const size_t length = strlen(text);
    unsigned char *bytes = mem_zeroed(OWN_EXTRA_BYTES + length);
    unsigned char *nonce = mempcpy(bytes, key->public.bytes, SEAL_KEY_ID_BYTES);
    randombytes_buf(nonce, crypto_secretbox_NONCEBYTES);
    crypto_secretbox_easy(bytes + OWN_BOX_AT, (const unsigned char *)text, length, nonce,
                          key->secret);
    return (struct sealed){bytes, OWN_EXTRA_BYTES + length};
}

struct sealed seal_for(const struct public_key *key, const char *text)
{
    start_sodium();
    const size_t length = strlen(text);
    unsigned char *bytes = mem_zeroed(FOR_EXTRA_BYTES + length);
    unsigned char *box = mempcpy(bytes, key->bytes, SEAL_KEY_ID_BYTES);
    if (crypto_box_seal(box, (const unsigned char *)text, length, key->bytes) == 0)
        return (struct sealed){bytes, FOR_EXTRA_BYTES + length};
    free(bytes);
    return (struct sealed){0};
}

char *seal_open_own(const struct seal_key *key, struct sealed sealed)
{
    if (sealed.size < OWN_EXTRA_BYTES)
        return NULL;
    const unsigned char *bytes = sealed.bytes;
    unsigned char *text = mem_zeroed(sealed.size - OWN_EXTRA_BYTES + 1);
    if (crypto_secretbox_open_easy(text, bytes + OWN_BOX_AT, sealed.size - OWN_BOX_AT,
                                   bytes + SEAL_KEY_ID_BYTES, key->secret) == 0)
        return (char *)text;
    free(text);
    return NULL;
}

char *seal_open_for(const struct seal_key *key, struct sealed sealed)
{
    if (sealed.size < FOR_EXTRA_BYTES)
        return NULL;
    const unsigned char *bytes = sealed.bytes;
    unsigned char *text = mem_zeroed(sealed.size - FOR_EXTRA_BYTES + 1);
    if (crypto_box_seal_open(text, bytes + SEAL_KEY_ID_BYTES, sealed.size - SEAL_KEY_ID_BYTES,
                             key->public.bytes, key->private) == 0)
        return (char *)text;
    free(text);
    return NULL;
}
