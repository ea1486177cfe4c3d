#include "import/log_identity.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct log_identity {
    EVP_MD_CTX *hash;
    int64_t calls, known_calls;
    const struct fingerprints *known; /* shortest first */
    size_t next;
};

static int shortest_first(const void *left, const void *right)
{
    const struct fingerprint *a = left, *b = right;
    return (a->calls > b->calls) - (a->calls < b->calls);
}

struct log_identity *log_identity_new(struct fingerprints *known)
{
    if (known->list.count)
        qsort(known->list.items, known->list.count, sizeof *known->list.items, shortest_first);
    struct log_identity *identity = mem_zeroed(sizeof *identity);
    *identity = (struct log_identity){.hash = EVP_MD_CTX_new(), .known = known};
    EVP_DigestInit_ex(identity->hash, EVP_sha256(), NULL);
    return identity;
}

static struct fingerprint so_far(const struct log_identity *identity)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    EVP_MD_CTX *copy = EVP_MD_CTX_new();
    EVP_MD_CTX_copy(copy, identity->hash);
    EVP_DigestFinal(copy, hash, NULL);
    EVP_MD_CTX_free(copy);

    struct fingerprint fingerprint = {.calls = identity->calls};
    for (size_t i = 0; i < sizeof hash; i++)
        snprintf(fingerprint.digest + 2 * i, 3, "%02x", hash[i]);
    return fingerprint;
}

void log_identity_add(struct log_identity *identity, const struct logged_call *call,
                      const struct log_entry *entry)
{
    /* The time goes in as it was written, so that TZ makes no difference. */
    const char *const parts[] = {entry->fields[FIELD_DATE],   entry->fields[FIELD_TIME],
                                 entry->fields[FIELD_STATUS], call->facts.place.project,
                                 call->facts.place.space,     call->facts.method};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            EVP_DigestUpdate(identity->hash, parts[i], strlen(parts[i]) + 1);
    identity->calls++;

    for (; identity->next < identity->known->list.count; identity->next++) {
        const struct fingerprint *known = &identity->known->list.items[identity->next];
        if (known->calls > identity->calls)
            break;
        if (strcmp(known->digest, so_far(identity).digest) == 0)
            identity->known_calls = identity->calls;
    }
}

int64_t log_identity_finish(struct log_identity *identity, struct fingerprint *whole)
{
    const int64_t known_calls = identity->known_calls;
    *whole = so_far(identity);
    EVP_MD_CTX_free(identity->hash);
    free(identity);
    return known_calls;
}
