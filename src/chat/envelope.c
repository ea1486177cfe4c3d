#include "chat/envelope.h"

#include "base/mem.h"

#include <string.h>
#include <strings.h>

enum {
    HARMLESS = -1,
};

/* A name that ends in '-' stands for all that start so. A table ends with a NULL name. */
struct known_name {
    const char *name;
    int field;
};

static const struct known_name parameters[] = {
    {"key", ENVELOPE_KEY},
    {"token", ENVELOPE_TOKEN},
    {"access_token", ENVELOPE_ACCESS_TOKEN},
    {"quotaUser", ENVELOPE_QUOTA_USER},
    {"threadKey", ENVELOPE_THREAD_KEY},
    {"thread_key", ENVELOPE_THREAD_KEY},
    {"messageReplyOption", ENVELOPE_REPLY_OPTION},
    {"message_reply_option", ENVELOPE_REPLY_OPTION},
    {"updateMask", ENVELOPE_MASK},
    {"update_mask", ENVELOPE_MASK},
    {"alt", ENVELOPE_ALT},
    {"$alt", ENVELOPE_ALT},
    {"%24alt", ENVELOPE_ALT},
    {"fields", ENVELOPE_FIELDS},
    {"prettyPrint", HARMLESS},
    {NULL, 0},
};

static const struct known_name headers[] = {
    {"Content-Type", HARMLESS},
    {"User-Agent", HARMLESS},
    {"Accept", HARMLESS},
    {"Accept-Encoding", ENVELOPE_ACCEPT_ENCODING},
    {"Authorization", ENVELOPE_AUTHORIZATION},
    {"X-Goog-Api-Key", ENVELOPE_KEY},
    {"X-Goog-User-Project", ENVELOPE_BILLED_PROJECT},
    {"Accept-", HARMLESS},
    {"Cache-Control", HARMLESS},
    {"Pragma", HARMLESS},
    {"Prefer", HARMLESS},
    {"Sec-Fetch-", HARMLESS},
    {"X-Goog-Api-Client", HARMLESS},
    {"X-Goog-Request-Params", HARMLESS},
    {"X-HTTP-Method-Override", HARMLESS},
    /* Proxies add these. */
    {"Forwarded", HARMLESS},
    {"Via", HARMLESS},
    {"X-Envoy-", HARMLESS},
    {"X-Forwarded-", HARMLESS},
    {"X-Real-IP", HARMLESS},
    {"X-Request-ID", HARMLESS},
    /* Tracing adds these. */
    {"B3", HARMLESS},
    {"Baggage", HARMLESS},
    {"Sentry-Trace", HARMLESS},
    {"Traceparent", HARMLESS},
    {"Tracestate", HARMLESS},
    {"Uber-Trace-Id", HARMLESS},
    {"X-Amzn-Trace-Id", HARMLESS},
    {"X-B3-", HARMLESS},
    {"X-Cloud-Trace-Context", HARMLESS},
    {"X-Datadog-", HARMLESS},
    {NULL, 0},
};

/* How a list of names and values is written. */
struct notation {
    const struct known_name *known;
    int (*compare)(const char *a, const char *b, size_t size);
    const char *between_pairs;
    char after_name;
};

static const struct known_name *look_up(const struct notation *notation, const char *name,
                                        size_t size)
{
    for (const struct known_name *known = notation->known; known->name; known++) {
        const size_t length = strlen(known->name);
        const bool fits = known->name[length - 1] == '-' ? size > length : size == length;
        if (fits && notation->compare(name, known->name, length) == 0)
            return known;
    }
    return NULL;
}

static void read_pair(struct envelope *envelope, const struct notation *notation, const char *pair,
                      size_t size)
{
    const char *end = pair + size, *mark = memchr(pair, notation->after_name, size);
    const char *value = mark ? mark + 1 + strspn(mark + 1, " ") : end;
    if (mark && value == end)
        return; /* Google takes an empty value for none */
    const struct known_name *known = mark ? look_up(notation, pair, (size_t)(mark - pair)) : NULL;
    if (known && known->field == HARMLESS)
        return;
    if (!known || envelope->values[known->field].size)
        envelope->understood = false;
    else
        envelope->values[known->field] = (struct envelope_value){value, (size_t)(end - value)};
}

static void read_pairs(struct envelope *envelope, const struct notation *notation, const char *at)
{
    while (*(at += strspn(at, notation->between_pairs))) {
        const size_t size = strcspn(at, notation->between_pairs);
        read_pair(envelope, notation, at, size);
        at += size;
    }
}

struct envelope envelope_read(const struct request *request)
{
    static const struct notation of_query = {parameters, strncmp, "&", '='};
    static const struct notation of_headers = {headers, strncasecmp, "\n", ':'};
    struct envelope envelope = {.understood = true};
    const size_t path_size = strcspn(request->target, "?");
    envelope.values[ENVELOPE_PATH] = (struct envelope_value){request->target, path_size};
    if (request->target[path_size])
        read_pairs(&envelope, &of_query, request->target + path_size + 1);
    read_pairs(&envelope, &of_headers, request->headers);
    return envelope;
}

char *envelope_identity(const struct envelope *envelope, enum envelope_field end)
{
    size_t size = 1;
    for (size_t i = 0; i < end; i++)
        size += envelope->values[i].size + 1;
    char *identity = mem_zeroed(size), *at = identity;
    for (size_t i = 0; i < end; i++) {
        if (envelope->values[i].size)
            at = mempcpy(at, envelope->values[i].start, envelope->values[i].size);
        *at++ = '\n';
    }
    return identity;
}
