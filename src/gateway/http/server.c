#include "gateway/http/server.h"

#include "base/clock.h"
#include "base/loop.h"
#include "gateway/http/certificate.h"
#include "gateway/http/sockets.h"

#include <event2/bufferevent_ssl.h>
#include <stdlib.h>

enum {
    MAX_HEADER_BYTES = 64 * 1024,
    ACCEPT_PAUSE_US = 100 * US_PER_MS,
    MAX_DRAIN_US = 3 * US_PER_S,
    HANDSHAKE_US = 100 * US_PER_MS,
    DRAIN_POLL_US = 5 * US_PER_MS,
};

struct listener {
    struct server *server;
    struct evhttp *http;
    struct listening_socket socket;
    bool is_closing;
};

struct server {
    struct event_base *base;
    arrival_handler *handler;
    void *context;
    struct connections *connections;
    SSL_CTX *tls;
    ARRAY(struct listener *) listeners;
    struct phrase url, tls_url;
    struct address_ranges trusted_proxies;
    int64_t max_connections;

    struct event *drain; /* NULL until a drain begins */
    int64_t drain_began_us;
    void (*on_drained)(void *context);
};

static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    const struct listener *listener = context;
    struct server *server = listener->server;
    struct bufferevent *stream = mem_checked(
        listener->socket.is_tls
            ? bufferevent_openssl_socket_new(base, -1, mem_checked(SSL_new(server->tls)),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
            : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
    connections_add(server->connections, stream);
    return stream;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct listener *listener = context;
    const struct server *server = listener->server;
    struct arrival arrival = {
        .http = request,
        .connection = connections_take_request(server->connections, request),
        .project = listener->socket.project[0] ? listener->socket.project : NULL,
    };
    arrival_find_caller(&arrival, &server->trusted_proxies);
    server->handler(server->context, &arrival);
}

static void accept_again(evutil_socket_t fd, short what, void *acceptor)
{
    (void)fd, (void)what;
    evconnlistener_enable(acceptor);
}

/* Out of descriptors, the listener would stay readable and spin. */
static void pause_accepting(struct evconnlistener *acceptor, void *http)
{
    (void)http;
    evconnlistener_disable(acceptor);
    event_base_once(evconnlistener_get_base(acceptor), -1, EV_TIMEOUT, accept_again, acceptor,
                    &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

static void add_listener(struct server *server, const struct listening_socket *socket)
{
    struct listener *listener = mem_zeroed(sizeof *listener);
    *listener = (struct listener){
        .server = server, .http = mem_checked(evhttp_new(server->base)), .socket = *socket};
    *ARRAY_PUSH(&server->listeners) = listener;
    evconnlistener_set_error_cb(socket->acceptor, pause_accepting);
    evhttp_set_allowed_methods(listener->http, UINT16_MAX);
    evhttp_set_max_headers_size(listener->http, MAX_HEADER_BYTES);
    evhttp_set_default_content_type(listener->http, NULL);
    evhttp_set_bevcb(listener->http, new_stream, listener);
    evhttp_set_gencb(listener->http, on_request, listener);
    evhttp_bind_listener(listener->http, socket->acceptor);
}

static bool open_listeners(struct server *server, const struct config *config, struct error *error)
{
    struct listening_sockets sockets = {0};
    const bool open = sockets_open(server->base, config, &sockets, error);
    for (size_t i = 0; i < sockets.list.count; i++)
        add_listener(server, &sockets.list.items[i]);
    server->url = sockets.url;
    server->tls_url = sockets.tls_url;
    free(sockets.list.items);
    return open;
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

static void apply_settings(struct server *server, const struct config *config)
{
    server->trusted_proxies.list.count = 0;
    for (size_t i = 0; i < config->gateway.trusted_proxies.list.count; i++)
        *ARRAY_PUSH(&server->trusted_proxies.list) = config->gateway.trusted_proxies.list.items[i];

    const int64_t body_bytes = max_i64(config->gateway.max_body_bytes, MAX_PLAIN_BODY_BYTES);
    const int64_t idle_ms = config->gateway.idle_timeout_ms;
    /* Callers get half of the descriptors, so that attempts and the database never lack one. */
    server->max_connections = min_i64(config->gateway.max_connections, loop_descriptors() / 2);
    connections_limit(server->connections,
                      (struct connection_limits){
                          .count = server->max_connections,
                          .body_bytes = body_bytes,
                          .unread_bytes = config->gateway.max_held_bytes + 2 * body_bytes,
                          .idle_us = idle_ms * US_PER_MS,
                      });
    for (size_t i = 0; i < server->listeners.count; i++) {
        struct evhttp *http = server->listeners.items[i]->http;
        evhttp_set_max_body_size(http, body_bytes);
        evhttp_set_timeout_tv(
            http, &(struct timeval){idle_ms / MS_PER_S, idle_ms % MS_PER_S * US_PER_MS});
    }
}

bool server_configure(struct server *server, const struct config *config, struct error *error)
{
    if (!server->tls != !config->gateway.tls_cert[0] ||
        !server->tls_url.text[0] != !config->gateway.tls_listen.size)
        return FAIL(error, "turning HTTPS on or off needs a restart");
    if (server->tls && !load_certificate(server, config, error))
        return false;
    apply_settings(server, config);
    return true;
}

struct server *server_new(struct event_base *base, const struct config *config,
                          arrival_handler *handler, void *context, struct error *error)
{
    struct server *server = mem_zeroed(sizeof *server);
    *server = (struct server){
        .base = base, .handler = handler, .context = context, .connections = connections_new()};
    if ((config->gateway.tls_cert[0] && !load_certificate(server, config, error)) ||
        !open_listeners(server, config, error)) {
        server_free(server);
        return NULL;
    }
    apply_settings(server, config);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->listeners.count; i++) {
        evhttp_free(server->listeners.items[i]->http);
        free(server->listeners.items[i]);
    }
    if (server->drain)
        event_free(server->drain);
    connections_free(server->connections);
    SSL_CTX_free(server->tls);
    free(server->listeners.items);
    free(server->trusted_proxies.list.items);
    free(server);
}

/* Whether any was open until now, so that a caller may have been accepted a moment ago. */
static bool carry_on_closing(struct server *server, int64_t elapsed_us)
{
    bool any = false;
    for (size_t i = 0; i < server->listeners.count; i++) {
        struct listener *listener = server->listeners.items[i];
        any |= listener->is_closing;
        if (listener->is_closing && elapsed_us >= HANDSHAKE_US)
            listener->is_closing = !socket_close_if_empty(&listener->socket);
    }
    return any;
}

static void check_drain(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct server *server = context;
    const int64_t elapsed_us = clock_steady_us() - server->drain_began_us;
    const bool expects_more =
        carry_on_closing(server, elapsed_us) || connections_expect_more(server->connections);
    if (expects_more && elapsed_us < MAX_DRAIN_US) {
        loop_wait(server->drain, DRAIN_POLL_US);
        return;
    }
    connections_close_idle(server->connections);
    server->on_drained(server->context);
}

/* A proxy takes a refused connection to another gateway, but passes a 503 on to its caller. */
static bool leave_new_callers(struct server *server)
{
    bool any = false;
    for (size_t i = 0; i < server->listeners.count; i++) {
        struct listener *listener = server->listeners.items[i];
        listener->is_closing = !listener->socket.is_passed && server->trusted_proxies.list.count;
        if (listener->is_closing)
            socket_ignore_new_callers(&listener->socket);
        else if (listener->socket.is_passed)
            socket_stop_accepting(&listener->socket);
        any |= listener->is_closing || listener->socket.is_passed;
    }
    return any;
}

bool server_drain(struct server *server, void (*on_drained)(void *context))
{
    if (server->drain) {
        event_del(server->drain);
        return false;
    }
    if (!leave_new_callers(server))
        return false;
    connections_end_keep_alive(server->connections);
    server->on_drained = on_drained;
    server->drain_began_us = clock_steady_us();
    server->drain = mem_checked(event_new(server->base, -1, 0, check_drain, server));
    loop_wait(server->drain, DRAIN_POLL_US);
    return true;
}

const char *server_url(const struct server *server)
{
    return server->url.text;
}

const char *server_tls_url(const struct server *server)
{
    return server->tls_url.text;
}

int64_t server_max_connections(const struct server *server)
{
    return server->max_connections;
}

bool server_is_flushed(const struct server *server)
{
    return connections_are_flushed(server->connections);
}
