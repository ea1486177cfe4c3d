#include "gateway/http/server.h"

#include "base/clock.h"
#include "base/loop.h"
#include "gateway/http/certificate.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <stdlib.h>

enum {
    MAX_HEADER_BYTES = 64 * 1024,
    ACCEPT_REST_US = 100 * US_PER_MS,
};

struct door {
    struct server *server;
    struct evhttp *http;
    char project[NAME_SIZE];
};

struct server {
    struct event_base *base;
    arrival_handler *handler;
    void *context;
    struct connections *connections;
    SSL_CTX *tls;
    ARRAY(struct door *) doors;
    struct phrase url;
    int64_t max_connections;
};

static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    struct server *server = context;
    struct bufferevent *stream = mem_checked(
        server->tls
            ? bufferevent_openssl_socket_new(base, -1, mem_checked(SSL_new(server->tls)),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
            : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
    connections_add(server->connections, stream);
    return stream;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct door *door = context;
    const struct server *server = door->server;
    const struct arrival arrival = {request, connections_take_request(server->connections, request),
                                    door->project[0] ? door->project : NULL};
    server->handler(server->context, &arrival);
}

static void accept_again(evutil_socket_t fd, short what, void *listener)
{
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors, the listener would stay readable and spin. */
static void rest_listener(struct evconnlistener *listener, void *http)
{
    (void)http;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, accept_again, listener,
                    &(struct timeval){.tv_usec = ACCEPT_REST_US});
}

/* Gives the port that it got in `*address`. */
static bool open_listener(struct server *server, struct address *address, const char *project,
                          struct error *error)
{
    struct sockaddr *socket = (struct sockaddr *)&address->socket;
    struct evconnlistener *listener = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        SOMAXCONN, socket, (int)address->size);
    if (!listener) {
        const int cause = errno;
        return FAIL(error, "cannot listen on %s: %s; %s", address_format(address).text,
                    strerror(cause),
                    cause == EADDRINUSE ? "stop what uses it, or choose another with --listen"
                                        : "choose another address with --listen");
    }
    const evutil_socket_t fd = evconnlistener_get_fd(listener);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    getsockname(fd, socket, &address->size);
    evconnlistener_set_error_cb(listener, rest_listener);

    struct door *door = mem_zeroed(sizeof *door);
    *door = (struct door){.server = server, .http = mem_checked(evhttp_new(server->base))};
    TEXT_COPY(door->project, project);
    *ARRAY_PUSH(&server->doors) = door;
    evhttp_set_allowed_methods(door->http, UINT16_MAX);
    evhttp_set_max_headers_size(door->http, MAX_HEADER_BYTES);
    evhttp_set_default_content_type(door->http, NULL);
    evhttp_set_bevcb(door->http, new_stream, server);
    evhttp_set_gencb(door->http, on_request, door);
    evhttp_bind_listener(door->http, listener);
    return true;
}

static bool load_certificate(struct server *server, const struct config *config,
                             struct error *error)
{
    SSL_CTX *tls = certificate_load(config, error);
    if (!tls)
        return false;
    SSL_CTX_free(server->tls);
    server->tls = tls;
    return true;
}

static void apply_limits(struct server *server, const struct config *config)
{
    const int64_t body_bytes = max_i64(config->gateway.max_body_bytes, MAX_PLAIN_BODY_BYTES);
    const int64_t idle_ms = config->gateway.idle_timeout_ms;
    /* Callers get half of the descriptors, so that attempts and the database never lack one. */
    server->max_connections = min_i64(config->gateway.max_connections, loop_descriptors() / 2);
    connections_limit(server->connections,
                      (struct connection_limits){
                          .count = server->max_connections,
                          .body_bytes = body_bytes,
                          .unread_bytes = config->gateway.max_held_bytes + 2 * body_bytes,
                      });
    for (size_t i = 0; i < server->doors.count; i++) {
        struct evhttp *http = server->doors.items[i]->http;
        evhttp_set_max_body_size(http, body_bytes);
        evhttp_set_timeout_tv(
            http, &(struct timeval){idle_ms / MS_PER_S, idle_ms % MS_PER_S * US_PER_MS});
    }
}

bool server_configure(struct server *server, const struct config *config, struct error *error)
{
    if (!server->tls != !config->gateway.tls_cert[0])
        return FAIL(error, "turning HTTPS on or off needs a restart");
    if (server->tls && !load_certificate(server, config, error))
        return false;
    apply_limits(server, config);
    return true;
}

struct server *server_new(struct event_base *base, const struct config *config,
                          arrival_handler *handler, void *context, struct error *error)
{
    struct server *server = mem_zeroed(sizeof *server);
    *server = (struct server){
        .base = base, .handler = handler, .context = context, .connections = connections_new()};
    struct address address = config->gateway.listen;
    bool open = (!config->gateway.tls_cert[0] || load_certificate(server, config, error)) &&
                open_listener(server, &address, NULL, error);
    server->url = phrase_of("http%s://%s", server->tls ? "s" : "", address_format(&address).text);
    for (size_t i = 0; open && i < config->project_listeners.count; i++) {
        struct project_listener listener = config->project_listeners.items[i];
        open = open_listener(server, &listener.address, listener.project, error);
    }
    if (!open) {
        server_free(server);
        return NULL;
    }
    apply_limits(server, config);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->doors.count; i++) {
        evhttp_free(server->doors.items[i]->http);
        free(server->doors.items[i]);
    }
    connections_free(server->connections);
    SSL_CTX_free(server->tls);
    free(server->doors.items);
    free(server);
}

const char *server_url(const struct server *server)
{
    return server->url.text;
}

int64_t server_max_connections(const struct server *server)
{
    return server->max_connections;
}

bool server_is_flushed(const struct server *server)
{
    return connections_are_flushed(server->connections);
}
