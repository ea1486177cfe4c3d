/* A request that has arrived whole, with its caller. */
#pragma once

#include "config/config.h"
#include "gateway/http/connections.h"

/* Whether a proxy stands between the caller and the gateway. */
enum forwarding {
    FORWARDING_NONE,
    FORWARDING_TRUSTED,    /* a peer in gateway.trusted_proxies named the caller */
    FORWARDING_UNMARKED,   /* a trusted proxy named nobody */
    FORWARDING_UNREADABLE, /* a trusted proxy named something that is not an address */
    FORWARDING_UNLISTED,   /* an untrusted peer claims to forward for someone */
};

struct arrival {
    struct evhttp_request *http;
    struct connection *connection;
    const char *project;   /* the project whose listener took the request, or NULL */
    struct address caller; /* the peer, unless the forwarding is trusted */
    enum forwarding forwarding;
};

/* Sets `caller` and `forwarding`. Removes an X-Forwarded-For header that is believed. */
void arrival_find_caller(struct arrival *arrival, const struct address_ranges *trusted_proxies);

/* The caller's address, then a space and the first product in the User-Agent, if any. */
struct phrase arrival_sender(const struct arrival *arrival);

/* Whether the caller is on loopback or in gateway.allow. */
bool arrival_is_allowed(const struct arrival *arrival, const struct config *config,
                        struct error *error);
/* Whether the caller is certainly on loopback, and not behind a proxy on loopback. */
bool arrival_is_local(const struct arrival *arrival, struct error *error);
