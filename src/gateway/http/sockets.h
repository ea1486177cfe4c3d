/* The listening sockets: those that systemd passed, and new ones for the other addresses. */
#pragma once

#include "config/config.h"

#include <event2/listener.h>

struct listening_socket {
    struct evconnlistener *acceptor;
    struct address address; /* with the port that it got */
    bool is_passed;         /* so it outlasts the gateway, and callers can wait in its queue */
    bool is_tls;
    char project[NAME_SIZE]; /* or empty */
};

struct listening_sockets {
    ARRAY(struct listening_socket) list;
    struct phrase url, tls_url; /* of gateway.listen, and of gateway.tls_listen or empty */
};

/*
 * A passed socket serves the setting that has its address. Any other serves as gateway.listen does,
 * and in its place if that was left at its default or asks for any port.
 * Start `sockets` as {0}. Free the acceptors and the list, even after a failure.
 */
bool sockets_open(struct event_base *base, const struct config *config,
                  struct listening_sockets *sockets, struct error *error);

/* Leaves new callers in the socket's queue. */
void socket_stop_accepting(const struct listening_socket *socket);
/*
 * Closing a socket resets the callers in its queue, who may have sent their requests. This lets the
 * queue run empty: handshakes under way finish, and new callers try again a second later.
 */
void socket_ignore_new_callers(const struct listening_socket *socket);
/* Refuses callers from now on, unless one is in the queue. The acceptor still has to be freed. */
bool socket_close_if_empty(const struct listening_socket *socket);
