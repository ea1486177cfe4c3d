/* A caller who waits for the answer to a call, and what it is told. */
#pragma once

#include "gateway/state.h"

struct exchange {
    struct gateway *gateway;
    struct call *call;
    struct place place;
    struct caller *caller;    /* NULL once it has gone, or been turned away */
    struct kept_request kept; /* a queued call's first attempt takes the request */
    int64_t size_bytes;
    bool queued;
    bool wants_receipt; /* Prefer: respond-async */

    /* Of a relayed call's attempts so far: */
    struct response *last_response; /* or NULL */
    const char *last_fault;         /* or NULL */
    int32_t last_status;
};

/*
 * Takes the request, fills in the submission's `request` and `caller`, and gives the call's id.
 * With no arrival, nobody is answered.
 */
int64_t exchange_begin(struct gateway *gateway, const struct arrival *arrival,
                       struct kept_request kept, struct submission *submission, bool wants_receipt);
/* The core's `answer`. Frees the exchange. */
void exchange_answer(void *gateway, void *context, const struct answer *answer);
/* Answers 503 now. The exchange lasts until the core's answer. */
void exchange_turn_away(struct exchange *exchange, const char *why);
