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
    /* If the post is urgent, its webhook's `mention` opens the first request's text. */
    bool wants_mention;
    /* Goes as an urgent post does, but earns no mention, as when a critical alert has resolved. */
    bool quietly_urgent;
    enum id_slot id_slot;
    struct alert_hashes alert;
    enum caller_wait wait; /* for the first request's reply */
    int64_t wait_ms;
};

struct submitted {
    int64_t id; /* of the first call, which the others follow; 0 if the gateway has no room */
    struct exchange *exchange; /* the first call's; NULL if a mute took the calls */
};

/* Takes the requests. The error says why there is no room. Call gateway_advance next. */
struct submitted submit_post(struct gateway *gateway, const struct post *post, struct error *error);
