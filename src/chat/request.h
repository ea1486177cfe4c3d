/* A request as it is sent to Google. Unlike a call's facts, it holds secrets. */
#pragma once

#include "base/text.h"
#include "chat/message.h"
#include "chat/names.h"

#include <stddef.h>
#include <stdint.h>

struct request {
    char *verb;
    char *target;  /* path and query */
    char *headers; /* "Name: value\n" for each */
    char *body;
    size_t body_size;
};

/* Copies everything into one block, which free releases. */
struct request *request_new(const char *verb, const char *target, const char *headers,
                            const void *body, size_t body_size);
size_t request_size(const struct request *request);
/* Its body, unpacked if need be, as message_parse gives it. */
struct message *request_message(const struct request *request);

/* The named webhook whose token is added when a call leaves. */
struct kept_webhook {
    char name[NAME_SIZE]; /* empty if the call has its own credential */
    int64_t token_hash;   /* of the token under which it last left; 0 after a retry */
};

struct alert_state;

/* Both are 0 unless the message was made from a notification of Alertmanager's. */
struct alert_hashes {
    int64_t group;
    struct alert_state *state; /* only the first message has this, and only until it is stored */
};

/* A call's request as it is kept until it leaves. */
struct kept_request {
    struct request *request;
    struct phrase id; /* the requestId to add to it; empty if it takes none */
    struct kept_webhook webhook;
    struct alert_hashes alert;
};
