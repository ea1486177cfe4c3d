/* A caller who waits for the answer to a call, and what the caller is told. */
#pragma once

#include "gateway/http/answer.h"
#include "gateway/state.h"

/* How a caller is told that a queued call is taken. */
enum acknowledgement {
    ACKNOWLEDGE_AS_GOOGLE, /* with Google's reply, or else a receipt that passes for one */
    ACKNOWLEDGE_WITH_202,  /* Prefer: respond-async */
    ACKNOWLEDGE_AS_SLACK,  /* with "ok" */
};

struct exchange {
    struct gateway *gateway;
    struct call *call;
    struct place place;
    struct caller *caller;    /* NULL once the caller has gone, or been turned away */
    struct kept_request kept; /* a queued call's first attempt takes the request */
    int64_t size_bytes;
    bool queued;
    enum acknowledgement acknowledgement;

    /* Of a relayed call's attempts so far: */
    struct response *last_response; /* or NULL */
    const char *last_fault;         /* or NULL */
    int32_t last_status;
};

/* Takes the request. Nobody is answered unless exchange_hold follows. */
struct exchange *exchange_new(struct gateway *gateway, const struct call_facts *facts,
                              struct kept_request kept);
/* Keeps the caller's connection waiting for the answer. */
void exchange_hold(struct exchange *exchange, const struct arrival *arrival,
                   enum acknowledgement acknowledgement);
/* Says that a call is taken, where there is no reply of Google's to give. */
void exchange_acknowledge(struct evhttp_request *request, enum acknowledgement acknowledgement,
                          int64_t call_id, const char *space, enum receipt kind);
/* The core's `answer`. Frees the exchange. */
void exchange_answer(void *gateway, void *context, const struct answer *answer);
/* Answers 503 now. The exchange lasts until the core's answer. */
void exchange_turn_away(struct exchange *exchange, const char *why);
/* Says in a header whether a named webhook looks revoked, which also tells `send` that a gateway
 * answers. */
void exchange_mark_webhook(struct evhttp_request *request, const struct gateway *gateway,
                           const struct webhook *webhook);
