/* What Google's reply to an attempt means. */
#pragma once

#include "chat/quota.h"

#include <stddef.h>

enum verdict {
    VERDICT_DELIVERED,    /* 2xx */
    VERDICT_REJECTED,     /* for good: another try would end the same way */
    VERDICT_RATE_LIMITED, /* 429, or a 403 that means the same */
    VERDICT_UNAVAILABLE,  /* the call is undone: 408, 409 ABORTED, 503, or it never left */
    VERDICT_UNKNOWN,      /* a fault after which the call may have been carried out */
};

enum {
    REPLY_MESSAGE_SIZE = 400,
};

struct reply {
    enum verdict verdict;
    int32_t status;               /* 0 if there was no reply */
    enum quota_scope named_scope; /* whose quota a rate limit says is full */
    bool names_creation;          /* that quota is the cap on creating spaces */
    bool names_api_key;           /* a 400 that is about the URL's key, and not the message */
    int64_t retry_after_ms;       /* the longer of Retry-After and RetryInfo, or 0 */
    const char *code;             /* a fixed word such as "INVALID_ARGUMENT", or NULL */
};

/*
 * `body` is unpacked; `retry_after` is the header or NULL. `message` gets Google's own words,
 * which can echo the request: see secrets_remove.
 */
struct reply reply_read(int32_t status, const char *retry_after, const char *body, size_t size,
                        int64_t now_ms, char message[REPLY_MESSAGE_SIZE]);

/* Whether Google rejected the body itself, so that a part of the body might pass. */
bool reply_blames_message(const struct reply *reply);
/* Whether a new message's credential is wrong, or has lost its space. */
bool reply_blames_credential(const struct reply *reply);

/* The verdict that a status alone gives. */
enum verdict reply_verdict(int32_t status);

/* An error in Google's shape, as a new string. */
char *reply_error_body(int32_t status, const char *message);
