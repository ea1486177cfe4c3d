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
    ACCEPT_PAUSE_US = 100 * US_PER_MS,
};

struct listener {
    struct server *server;
    struct evhttp *http;
    bool is_tls;
    char project[NAME_SIZE];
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
};

static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    const struct listener *listener = context;
    struct server *server = listener->server;
    struct bufferevent *stream = mem_checked(
        listener->is_tls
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
        .project = listener->project[0] ? listener->project : NULL,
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

/* Gives the port that it got in `*address`. */
static bool open_listener(struct server *server, struct address *address, bool is_tls,
                          const char *project, struct error *error)
{
    struct sockaddr *socket = (struct sockaddr *)&address->socket;
    struct evconnlistener *acceptor = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        SOMAXCONN, socket, (int)address->size);
    if (!acceptor) {
        const int cause = errno;
        return FAIL(error, "cannot listen on %s: %s; %s", address_format(address).text,
                    strerror(cause),
                    cause == EADDRINUSE ? "stop what uses it, or choose another with --listen"
                                        : "choose another address with --listen");
    }
    const evutil_socket_t fd = evconnlistener_get_fd(acceptor);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    getsockname(fd, socket, &address->size);
    evconnlistener_set_error_cb(acceptor, pause_accepting);

    struct listener *listener = mem_zeroed(sizeof *listener);
    *listener = (struct listener){
        .server = server, .is_tls = is_tls, .http = mem_checked(evhttp_new(server->base))};
    TEXT_COPY(listener->project, project);
    *ARRAY_PUSH(&server->listeners) = listener;
    evhttp_set_allowed_methods(listener->http, UINT16_MAX);
    evhttp_set_max_headers_size(listener->http, MAX_HEADER_BYTES);
    evhttp_set_default_content_type(listener->http, NULL);
    evhttp_set_bevcb(listener->http, new_stream, listener);
    evhttp_set_gencb(listener->http, on_request, listener);
    evhttp_bind_listener(listener->http, acceptor);
    return true;
}

static struct phrase url_of(const struct address *address, bool is_tls)
{
    return phrase_of("http%s://%s", is_tls ? "s" : "", address_format(address).text);
}

static bool open_listeners(struct server *server, const struct config *config, struct error *error)
{
    struct address address = config->gateway.listen, tls_address = config->gateway.tls_listen;
    const bool all_tls = server->tls && !tls_address.size;
    if (!open_listener(server, &address, all_tls, NULL, error))
        return false;
    server->url = url_of(&address, all_tls);
    if (tls_address.size) {
        if (!open_listener(server, &tls_address, true, NULL, error))
            return false;
        server->tls_url = url_of(&tls_address, true);
    }
    for (size_t i = 0; i < config->project_listeners.count; i++) {
        struct project_listener extra = config->project_listeners.items[i];
        if (!open_listener(server, &extra.address, all_tls, extra.project, error))
            return false;
    }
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
    connections_free(server->connections);
    SSL_CTX_free(server->tls);
    free(server->listeners.items);
    free(server->trusted_proxies.list.items);
    free(server);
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
