#include "base/hash.h"

#include <openssl/sha.h>
#include <string.h>

int64_t hash_text(const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    int64_t hash;
    memcpy(&hash, SHA256((const unsigned char *)text, strlen(text), digest), sizeof hash);
    return hash;
}
