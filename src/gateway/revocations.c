#include "gateway/revocations.h"

#include "base/mem.h"
#include "chat/envelope.h"

#include <openssl/sha.h>
#include <stdlib.h>

enum {
    /* Past this, the oldest run is forgotten. */
    MAX_RUNS = 10000,
};

struct rejection_run {
    unsigned char key[SHA256_DIGEST_LENGTH];
    int64_t length;
};

static void forget(struct revocations *revocations, struct rejection_run *run)
{
    map_remove(&revocations->runs, run->key, sizeof run->key);
    free(run);
}

/* The path counts too, since an app may be removed from one space and not from another. */
static struct rejection_run new_run(const struct request *sent)
{
    const struct envelope envelope = envelope_read(sent);
    char *identity = envelope_identity(&envelope, ENVELOPE_PATH + 1);
    struct rejection_run run = {.length = 0};
    SHA256((const unsigned char *)identity, strlen(identity), run.key);
    free(identity);
    return run;
}

/* Any other call may draw a 404 only because the message that it names is gone. */
static bool is_new_message(const struct request *sent)
{
    const char *collection = strstr(sent->target, "/messages");
    return strcmp(sent->verb, "POST") == 0 && collection &&
           collection + strlen("/messages") == strchrnul(sent->target, '?');
}

int64_t revocations_note(struct revocations *revocations, const struct request *sent,
                         const struct reply *reply, int64_t calls)
{
    const bool is_rejected = reply->verdict == VERDICT_REJECTED;
    const bool counts = reply_blames_credential(reply);
    const bool ends_run = is_rejected || reply->verdict == VERDICT_DELIVERED;
    if (!counts && !(ends_run && map_count(&revocations->runs)))
        return 0;
    if (!is_new_message(sent))
        return 0;

    const struct rejection_run fresh = new_run(sent);
    struct rejection_run *run = map_get(&revocations->runs, fresh.key, sizeof fresh.key);
    if (!counts) {
        if (run)
            forget(revocations, run);
        return 0;
    }
    if (!run) {
        if (map_count(&revocations->runs) == MAX_RUNS)
            forget(revocations, map_step(&(struct map_entry *){revocations->runs.entries}));
        run = mem_copy(&fresh, sizeof fresh);
        map_put(&revocations->runs, run->key, sizeof run->key, run);
    }
    return run->length += calls;
}

bool revocations_cover(const struct revocations *revocations, const struct request *request)
{
    const struct rejection_run fresh = new_run(request);
    const struct rejection_run *run = map_get(&revocations->runs, fresh.key, sizeof fresh.key);
    return run && run->length >= REVOKED_AFTER_REJECTIONS;
}

void revocations_release(struct revocations *revocations)
{
    map_clear(&revocations->runs, free);
}
