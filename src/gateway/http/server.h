/* The addresses that the gateway listens on, with or without TLS. */
#pragma once

#include "config/config.h"
#include "gateway/http/arrival.h"

enum {
    /* For all but uploads. */
    MAX_PLAIN_BODY_BYTES = 1 << 20,
};

struct server;

typedef void arrival_handler(void *context, const struct arrival *arrival);

struct server *server_new(struct event_base *base, const struct config *config,
                          arrival_handler *handler, void *context, struct error *error);
void server_free(struct server *server);
/* Takes the limits and reads the certificate again. The addresses stay, and so does TLS or none. */
bool server_configure(struct server *server, const struct config *config, struct error *error);

/*
 * Leaves new callers to another gateway: they wait in the queues of systemd's sockets, and behind a
 * listed proxy the other sockets are closed. Calls back once those already connected have sent
 * their requests. It gives false, and will not call back, if neither holds or this is not the first
 * call.
 */
bool server_drain(struct server *server, void (*on_drained)(void *context));

/* Of gateway.listen, with the port that it got. */
const char *server_url(const struct server *server);
/* Likewise of gateway.tls_listen; empty if that is not set. */
const char *server_tls_url(const struct server *server);
/* gateway.max_connections, or fewer if descriptors are short. A quarter more can be held. */
int64_t server_max_connections(const struct server *server);
bool server_is_flushed(const struct server *server);
