/* A caller who waits for the answer to a call, and what the caller is told. */
#pragma once

#include "gateway/state.h"

struct exchange {
    struct gateway *gateway;
    struct call *call;
    struct place place;
    struct caller *caller;    /* NULL once the caller has gone, or been turned away */
    struct kept_request kept; /* a queued call's first attempt takes the request */
    int64_t size_bytes;
    bool queued;
    bool wants_receipt; /* Prefer: respond-async */

    /* Of a relayed call's attempts so far: */
    struct response *last_response; /* or NULL */
    const char *last_fault;         /* or NULL */
    int32_t last_status;
};

/* Takes the request. Nobody is answered unless exchange_hold follows. */
struct exchange *exchange_new(struct gateway *gateway, const struct call_facts *facts,
                              struct kept_request kept);
/* Keeps the caller's connection waiting for the answer. */
void exchange_hold(struct exchange *exchange, const struct arrival *arrival, bool wants_receipt);
/* The core's `answer`. Frees the exchange. */
void exchange_answer(void *gateway, void *context, const struct answer *answer);
/* Answers 503 now. The exchange lasts until the core's answer. */
void exchange_turn_away(struct exchange *exchange, const char *why);
/* Says in a header whether a named webhook looks revoked, which also tells `send` that a gateway answers. */
void exchange_mark_webhook(struct evhttp_request *request, const struct gateway *gateway, const struct webhook *webhook);
