/* The addresses that the gateway listens on, with or without TLS. */
#pragma once

#include "config/config.h"
#include "gateway/http/connections.h"

enum {
    /* For all but uploads. */
    MAX_PLAIN_BODY_BYTES = 1 << 20,
};

struct server;

/* A request that has arrived whole. */
struct arrival {
    struct evhttp_request *http;
    struct connection *connection;
    const char *project; /* whose address it came to, or NULL */
};

typedef void arrival_handler(void *context, const struct arrival *arrival);

struct server *server_new(struct event_base *base, const struct config *config,
                          arrival_handler *handler, void *context, struct error *error);
void server_free(struct server *server);
/* Takes the limits and reads the certificate again. The addresses stay, and so does TLS or none. */
bool server_configure(struct server *server, const struct config *config, struct error *error);

/* Of gateway.listen, with the port that it got. */
const char *server_url(const struct server *server);
/* gateway.max_connections, or fewer if descriptors are short. */
int64_t server_max_connections(const struct server *server);
bool server_is_flushed(const struct server *server);
