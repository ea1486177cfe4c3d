/*
 * A log's calls identify it when it is saved anew or has grown. The start of its text identifies it
 * when other flags make it give other calls.
 */
#include "import/recogniser.h"

#include "base/clock.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_OPENING_BYTES = 64 * 1024,
};

struct recogniser {
    struct fingerprints known;
    struct log_openings openings;

    /* Of the current log: */
    struct log_identity identity;
    EVP_MD_CTX *hash; /* of the calls read */
    int64_t calls;
    size_t next_known;     /* index of the first fingerprint that is longer than the calls read */
    int64_t earlier_calls; /* the most that a log with the same opening has given */
};

struct recogniser *recogniser_new(void)
{
    struct recogniser *recogniser = mem_zeroed(sizeof *recogniser);
    recogniser->hash = mem_checked(EVP_MD_CTX_new());
    return recogniser;
}

void recogniser_free(struct recogniser *recogniser)
{
    EVP_MD_CTX_free(recogniser->hash);
    free(recogniser->known.list.items);
    free(recogniser->openings.list.items);
    free(recogniser);
}

void recogniser_recall(struct recogniser *recogniser, struct store *store)
{
    imports_read(store, &recogniser->known, &recogniser->openings);
}

static struct fingerprint fingerprint_of(const unsigned char hash[SHA256_DIGEST_LENGTH],
                                         int64_t calls)
{
    struct fingerprint fingerprint = {.calls = calls};
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        snprintf(fingerprint.digest + 2 * i, 3, "%02x", hash[i]);
    return fingerprint;
}

static struct fingerprint fingerprint_so_far(const struct recogniser *recogniser)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    EVP_MD_CTX *copy = mem_checked(EVP_MD_CTX_new());
    EVP_MD_CTX_copy(copy, recogniser->hash);
    EVP_DigestFinal(copy, hash, NULL);
    EVP_MD_CTX_free(copy);
    return fingerprint_of(hash, recogniser->calls);
}

static struct log_opening opening_of(const char *text, size_t size, int64_t max_bytes)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    const int64_t size_bytes = min_i64((int64_t)size, max_bytes);
    SHA256((const unsigned char *)text, (size_t)size_bytes, hash);
    return (struct log_opening){size_bytes, fingerprint_of(hash, 0)};
}

static int shortest_first(const void *left, const void *right)
{
    const struct fingerprint *a = left, *b = right;
    return (a->calls > b->calls) - (a->calls < b->calls);
}

void recogniser_begin(struct recogniser *recogniser, const char *text, size_t size)
{
    const struct log_opening own = opening_of(text, size, MAX_OPENING_BYTES);
    recogniser->identity = (struct log_identity){.opening = own};
    recogniser->calls = recogniser->earlier_calls = 0;
    recogniser->next_known = 0;
    EVP_DigestInit_ex(recogniser->hash, EVP_sha256(), NULL);
    if (recogniser->known.list.count)
        qsort(recogniser->known.list.items, recogniser->known.list.count,
              sizeof(struct fingerprint), shortest_first);

    for (size_t i = 0; i < recogniser->openings.list.count; i++) {
        const struct log_opening *known = &recogniser->openings.list.items[i];
        const struct log_opening start =
            known->size_bytes < own.size_bytes ? opening_of(text, size, known->size_bytes) : own;
        if (strcmp(start.fingerprint.digest, known->fingerprint.digest) == 0)
            recogniser->earlier_calls =
                max_i64(recogniser->earlier_calls, known->fingerprint.calls);
    }
}

static const char *text_of(const struct log_value *value)
{
    return value ? value->text : NULL;
}

void recogniser_add(struct recogniser *recogniser, const struct logged_call *call,
                    const struct log_value *const used[FIELD_COUNT])
{
    /* Hash the time as the log wrote it, so that TZ makes no difference. */
    const char *const parts[] = {text_of(used[FIELD_DATE]),   text_of(used[FIELD_TIME]),
                                 text_of(used[FIELD_STATUS]), call->facts.place.project,
                                 call->facts.place.space,     call->facts.method};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            EVP_DigestUpdate(recogniser->hash, parts[i], strlen(parts[i]) + 1);

    const int64_t calls = ++recogniser->calls;
    for (; recogniser->next_known < recogniser->known.list.count; recogniser->next_known++) {
        const struct fingerprint *known = &recogniser->known.list.items[recogniser->next_known];
        if (known->calls > calls)
            break;
        if (strcmp(known->digest, fingerprint_so_far(recogniser).digest) == 0)
            recogniser->identity.known_calls = calls;
    }
}

struct log_identity recogniser_end(struct recogniser *recogniser)
{
    struct log_identity identity = recogniser->identity;
    identity.fingerprint = *ARRAY_PUSH(&recogniser->known.list) = fingerprint_so_far(recogniser);
    identity.opening.fingerprint.calls = recogniser->calls;
    identity.was_read_otherwise =
        identity.known_calls < min_i64(recogniser->calls, recogniser->earlier_calls);
    return identity;
}
