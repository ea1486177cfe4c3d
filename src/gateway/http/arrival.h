/* A request that has arrived whole, and who sent it. */
#pragma once

#include "config/config.h"
#include "gateway/http/connections.h"

/* Whether a proxy stands between the caller and the gateway. */
enum forwarding {
    FORWARDING_NONE,
    FORWARDING_TRUSTED,    /* a peer in gateway.trusted_proxies named the caller */
    FORWARDING_UNMARKED,   /* such a peer named nobody */
    FORWARDING_UNREADABLE, /* such a peer named something that is not an address */
    FORWARDING_UNLISTED,   /* any other peer says that it forwards for someone */
};

struct arrival {
    struct evhttp_request *http;
    struct connection *connection;
    const char *project;   /* whose address it came to, or NULL */
    struct address caller; /* the peer, unless the forwarding is trusted */
    enum forwarding forwarding;
};

/* Sets `caller` and `forwarding`. An X-Forwarded-For that is believed is taken out. */
void arrival_find_caller(struct arrival *arrival, const struct address_ranges *trusted_proxies);

/* The caller's address, then a space and the first product in its User-Agent, if it has one. */
struct phrase arrival_sender(const struct arrival *arrival);

/* Whether the caller is on loopback or in gateway.allow. */
bool arrival_is_allowed(const struct arrival *arrival, const struct config *config,
                        struct error *error);
/* Whether the caller is certainly on loopback, and not someone behind a proxy that is. */
bool arrival_is_local(const struct arrival *arrival, struct error *error);
