/* The addresses that the gateway listens on, with or without TLS. */
#pragma once

#include "config/config.h"
#include "gateway/http/arrival.h"

enum {
    /* The limit for every request except uploads. */
    MAX_PLAIN_BODY_BYTES = 1 << 20,
};

struct server;

typedef void arrival_handler(void *context, const struct arrival *arrival);

struct server *server_new(struct event_base *base, const struct config *config,
                          arrival_handler *handler, void *context, struct error *error);
void server_free(struct server *server);
/*
 * Applies new limits and rereads the certificate. Changes no address, and turns no TLS on or off.
 */
bool server_configure(struct server *server, const struct config *config, struct error *error);

/*
 * Leaves new callers to another gateway. Callers wait in the queues of systemd's sockets; behind a
 * listed proxy, the other sockets are closed. Calls `on_drained` once connected callers have sent
 * their requests. Returns false, with no callback, if there is neither a systemd socket nor a
 * listed proxy, or if draining has already begun.
 */
bool server_drain(struct server *server, void (*on_drained)(void *context));

/* The URL of gateway.listen, with the port that was bound. */
const char *server_url(const struct server *server);
/* The URL of gateway.tls_listen; empty if that setting is unset. */
const char *server_tls_url(const struct server *server);
/*
 * gateway.max_connections, or fewer if descriptors are short. Held connections may exceed this
 * number by a quarter.
 */
int64_t server_max_connections(const struct server *server);
bool server_is_flushed(const struct server *server);
