/* The one way by which a request becomes a call, whoever made the request. It knows no HTTP. */
#pragma once

#include "gateway/state.h"

struct exchange;

/* Requests from one sender that are stored together, and are all urgent if any is. */
struct post {
    const struct call_facts *facts;
    const struct webhook *webhook; /* whose token they leave with, or NULL */
    struct request **requests;     /* at least one */
    size_t count;
    struct phrase sender;
    bool urgent; /* whatever urgent_match says */
    enum id_slot id_slot;
    struct alert_hashes alert;
    enum caller_wait wait; /* for the first request's reply */
    int64_t wait_ms;
};

/*
 * Takes the requests, and returns the first call's exchange. The others have the ids that follow.
 * NULL, with the cause, if the gateway has no room. Call gateway_advance next.
 */
struct exchange *submit_post(struct gateway *gateway, const struct post *post, struct error *error);
