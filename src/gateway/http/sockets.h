/* The listening sockets: passed by systemd, or opened for the other addresses. */
#pragma once

#include "config/config.h"

#include <event2/listener.h>

struct listening_socket {
    struct evconnlistener *acceptor;
    struct address address; /* with the port that was bound */
    bool is_passed;         /* by systemd: the socket and its queue outlast the gateway */
    bool is_tls;
    char project[NAME_SIZE]; /* or empty */
};

struct listening_sockets {
    ARRAY(struct listening_socket) list;
    struct phrase url, tls_url; /* of gateway.listen, and of gateway.tls_listen or empty */
};

/*
 * Opens the sockets. A passed socket serves the setting with the same address. Any other passed
 * socket serves like gateway.listen, and replaces gateway.listen if that setting is the default or
 * asks for any port. Initialise `sockets` as {0}. Free the acceptors and the list, even after a
 * failure.
 */
bool sockets_open(struct event_base *base, const struct config *config,
                  struct listening_sockets *sockets, struct error *error);

/* Leaves new callers in the socket's queue. */
void socket_stop_accepting(const struct listening_socket *socket);
/*
 * Lets the socket's queue run empty: handshakes under way finish, and new callers try again a
 * second later. Closing the socket at once would reset queued callers, who may have sent requests.
 */
void socket_ignore_new_callers(const struct listening_socket *socket);
/* Closes the socket, unless a caller is in its queue. The acceptor must still be freed. */
bool socket_close_if_empty(const struct listening_socket *socket);
