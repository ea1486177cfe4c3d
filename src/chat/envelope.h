/* What a request's path, query and headers say about whether it can be merged. */
#pragma once

#include "chat/request.h"

#include <stdbool.h>
#include <stdint.h>

/* The values that two calls must share to be merged. */
enum envelope_field {
    ENVELOPE_AUTHORIZATION,
    ENVELOPE_KEY,
    ENVELOPE_TOKEN,
    ENVELOPE_ACCESS_TOKEN,
    ENVELOPE_CREDENTIAL_END,
    ENVELOPE_PATH = ENVELOPE_CREDENTIAL_END,
    ENVELOPE_BILLED_PROJECT,
    ENVELOPE_QUOTA_USER,
    ENVELOPE_THREAD_KEY,
    ENVELOPE_REPLY_OPTION,
    ENVELOPE_MASK,
    ENVELOPE_REQUEST_END,
    /* These shape the reply, which only an edit's caller gets from another call. */
    ENVELOPE_ALT = ENVELOPE_REQUEST_END,
    ENVELOPE_FIELDS,
    ENVELOPE_ACCEPT_ENCODING,
    ENVELOPE_FIELD_COUNT,
};

/* Points into the request. Values are as sent, and empty if absent. */
struct envelope {
    struct envelope_value {
        const char *start;
        size_t size;
    } values[ENVELOPE_FIELD_COUNT];
    bool understood; /* nothing else in it has a bearing on what Google does */
};

struct envelope envelope_read(const struct request *request);
/* A new string that differs wherever the fields before `end` do. */
char *envelope_identity(const struct envelope *envelope, enum envelope_field end);
