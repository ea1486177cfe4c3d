#include "gateway/http/connections.h"

#include "base/clock.h"
#include "base/loop.h"
#include "base/map.h"
#include "base/mem.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

enum {
    LINGER_US = 2 * US_PER_S,
    IN_USE_US = 1 * US_PER_S,
    DISCARDED_PER_READ_BYTES = 1 << 20,
    /* Google's largest message is half of this. */
    SMALL_BODY_BYTES = 64 * 1024,
    /* Of the requests that a caller sends before it has read an answer. */
    READ_AHEAD_BYTES = 16 * 1024,
    /* A request has the idle timeout to arrive, and more by its size at this rate. */
    MIN_BYTES_PER_S = 4 * 1024,
    /* This part of the limit is kept above those that are held, so that newcomers are heard. */
    HEADROOM_DIVISOR = 8,
    MIN_HEADROOM = 2,
};

struct connection {
    struct connections *connections;
    struct bufferevent *stream;     /* we hold a reference, which keeps the socket open */
    struct evhttp_connection *http; /* NULL before evhttp has it, and once it has let go */
    struct event *event;
    struct evhttp_request *request; /* that is being answered, or NULL while one is awaited */
    int64_t unread_bytes;
    int64_t since_us; /* the first byte of the request, or else the start of the wait for it */
    int64_t linger_until_us;
    void (*on_close)(void *context); /* set while held, and so out of the idle list */
    void *context;
    struct connection *prev, *next;
};

struct connections {
    struct connection_limits limits;
    struct map all;          /* by their streams */
    struct connection *idle; /* longest idle first */
    int64_t count;           /* of those that have been adopted */
    int64_t held_count;
    int64_t unread_bytes;
    bool keep_alive_has_ended;
};

static void count_unread(struct connection *connection, size_t bytes)
{
    connection->unread_bytes += (int64_t)bytes;
    connection->connections->unread_bytes += (int64_t)bytes;
}

static void forget_unread(struct connection *connection)
{
    connection->connections->unread_bytes -= connection->unread_bytes;
    connection->unread_bytes = 0;
}

static void watch(struct connection *connection, short what, event_callback_fn callback,
                  int64_t wait_us)
{
    event_del(connection->event);
    event_assign(connection->event, bufferevent_get_base(connection->stream),
                 what ? bufferevent_getfd(connection->stream) : -1, what, callback, connection);
    loop_wait(connection->event, wait_us);
}

static void cut_off(evutil_socket_t fd, short what, void *connection)
{
    (void)fd, (void)what;
    evhttp_connection_free(((struct connection *)connection)->http);
}

static void count_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
                        void *context)
{
    struct connection *connection = context;
    struct connections *connections = connection->connections;
    if (!change->n_added || !connection->http)
        return;
    if (!connection->unread_bytes)
        connection->since_us = clock_steady_us();
    count_unread(connection, change->n_added);

    /* Uploads that fill the memory get evhttp's 413, while messages still come in. */
    const bool crowded = connections->unread_bytes > connections->limits.unread_bytes;
    const int64_t max_bytes = crowded ? SMALL_BODY_BYTES : connections->limits.body_bytes;
    evhttp_connection_set_max_body_size(connection->http, max_bytes);
    /* evhttp has no limit for the line that gives a chunk's size. */
    if ((int64_t)evbuffer_get_length(input) > max_bytes + SMALL_BODY_BYTES) {
        bufferevent_disable(connection->stream, EV_READ);
        watch(connection, 0, cut_off, LINGER_US);
    }
}

static void destroy(void *context)
{
    struct connection *connection = context;
    event_free(connection->event);
    evbuffer_remove_cb(bufferevent_get_input(connection->stream), count_input, connection);
    /* libevent frees the stream later, when whoever lent it a reply's bytes may be gone. */
    struct evbuffer *output = bufferevent_get_output(connection->stream);
    evbuffer_unfreeze(output, true);
    evbuffer_drain(output, evbuffer_get_length(output));
    bufferevent_decref(connection->stream);
    free(connection);
}

static void connection_free(struct connection *connection)
{
    struct connections *connections = connection->connections;
    forget_unread(connection);
    connections->count--;
    DL_DELETE(connections->idle, connection);
    map_remove(&connections->all, &connection->stream, sizeof(void *));
    destroy(connection);
}

static void discard_input(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct connection *connection = context;
    const int64_t left_us = connection->linger_until_us - clock_steady_us();
    const ssize_t size = recv(fd, NULL, DISCARDED_PER_READ_BYTES, MSG_TRUNC);
    if (left_us > 0 && (size > 0 || (size < 0 && errno == EAGAIN)))
        loop_wait(connection->event, left_us);
    else
        connection_free(connection);
}

static void on_http_close(struct evhttp_connection *http, void *context)
{
    (void)http;
    struct connection *connection = context;
    if (connection->on_close)
        connection->on_close(connection->context);
    connection->http = NULL;
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    if (!connection->unread_bytes) {
        connection_free(connection);
        return;
    }
    /* Closing on a caller who is still sending would reset it before it reads the error. */
    struct evbuffer *input = bufferevent_get_input(connection->stream);
    evbuffer_drain(input, evbuffer_get_length(input));
    forget_unread(connection);
    connection->linger_until_us = clock_steady_us() + LINGER_US;
    watch(connection, EV_READ, discard_input, LINGER_US);
}

static void close_now(struct connection *connection)
{
    forget_unread(connection);
    if (connection->http)
        evhttp_connection_free(connection->http);
    else
        connection_free(connection);
}

static void resume_reading(struct bufferevent *stream)
{
    bufferevent_setwatermark(stream, EV_READ, 0, 0);
    /* The watermark can leave part of a record inside OpenSSL, where no poll would find it. */
    const SSL *tls = bufferevent_openssl_get_ssl(stream);
    if (tls && SSL_pending(tls))
        event_base_active_by_fd(bufferevent_get_base(stream), bufferevent_getfd(stream), EV_READ);
}

/* evhttp's own timeout starts afresh with every byte, so a caller could drip for ever. */
static void check_progress(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct connection *connection = context;
    /* By now evhttp has taken any whole request that was read ahead. */
    resume_reading(connection->stream);
    const int64_t allowed_us = connection->connections->limits.idle_us +
                               connection->unread_bytes * US_PER_S / MIN_BYTES_PER_S;
    const int64_t left_us = connection->since_us + allowed_us - clock_steady_us();
    if (left_us > 0)
        loop_wait(connection->event, left_us);
    else
        close_now(connection);
}

static void await_request(struct connection *connection)
{
    connection->request = NULL;
    connection->since_us = clock_steady_us();
    if (connection->unread_bytes) {
        watch(connection, 0, check_progress, 0);
        return;
    }
    resume_reading(connection->stream);
    watch(connection, 0, check_progress, connection->connections->limits.idle_us);
}

static void on_answered(struct evhttp_request *request, void *connection)
{
    (void)request;
    await_request(connection);
}

static bool needs_room(const struct connections *connections)
{
    const int64_t limit = connections->limits.count;
    const int64_t headroom = max_i64(limit / HEADROOM_DIVISOR, MIN_HEADROOM);
    return connections->count > max_i64(limit, connections->held_count + headroom);
}

/* evhttp has no callback for a new connection, but by now it is the stream's callback argument. */
static void adopt(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct connection *connection = context;
    struct connections *connections = connection->connections;
    void *http = NULL;
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
    if (!http) {
        map_remove(&connections->all, &connection->stream, sizeof(void *));
        destroy(connection);
        return;
    }
    connection->http = http;
    evhttp_connection_set_closecb(http, on_http_close, connection);
    await_request(connection);
    connections->count++;
    if (needs_room(connections))
        close_now(connections->idle);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes the list for one that loops back */
    DL_APPEND(connections->idle, connection);
}

void connections_add(struct connections *connections, struct bufferevent *stream)
{
    struct connection *connection = mem_zeroed(sizeof *connection);
    connection->connections = connections;
    connection->stream = stream;
    connection->event = event_new(bufferevent_get_base(stream), -1, 0, adopt, connection);
    bufferevent_incref(stream);
    evbuffer_add_cb(bufferevent_get_input(stream), count_input, connection);
    map_put(&connections->all, &stream, sizeof(void *), connection);
    event_active(connection->event, 0, 0);
}

static void make_last(struct evhttp_request *request)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
}

struct connection *connections_take_request(struct connections *connections,
                                            struct evhttp_request *request)
{
    struct evhttp_connection *http = evhttp_request_get_connection(request);
    struct bufferevent *stream = evhttp_connection_get_bufferevent(http);
    struct connection *connection = map_get(&connections->all, &stream, sizeof(void *));
    forget_unread(connection);
    count_unread(connection, evbuffer_get_length(bufferevent_get_input(stream)));
    /* evhttp reads on while it writes an answer, however long the caller leaves that unread. */
    bufferevent_setwatermark(stream, EV_READ, 0, READ_AHEAD_BYTES);
    connection->request = request;
    if (connections->keep_alive_has_ended)
        make_last(request);
    evhttp_request_set_on_complete_cb(request, on_answered, connection);
    event_del(connection->event);
    DL_DELETE(connections->idle, connection);
    DL_APPEND(connections->idle, connection);
    return connection;
}

void connection_hold(struct connection *connection, void (*on_close)(void *context), void *context)
{
    DL_DELETE(connection->connections->idle, connection);
    connection->connections->held_count++;
    connection->on_close = on_close;
    connection->context = context;
}

void connection_release(struct connection *connection)
{
    connection->connections->held_count--;
    connection->on_close = NULL;
    DL_APPEND(connection->connections->idle, connection);
}

struct connections *connections_new(void)
{
    return mem_zeroed(sizeof(struct connections));
}

void connections_free(struct connections *connections)
{
    map_clear(&connections->all, destroy);
    free(connections);
}

void connections_limit(struct connections *connections, struct connection_limits limits)
{
    connections->limits = limits;
}

bool connections_are_flushed(const struct connections *connections)
{
    const struct connection *connection;
    MAP_EACH (connection, &connections->all)
        if (connection->http && evbuffer_get_length(bufferevent_get_output(connection->stream)))
            return false;
    return true;
}

void connections_end_keep_alive(struct connections *connections)
{
    connections->keep_alive_has_ended = true;
    const struct connection *connection;
    MAP_EACH (connection, &connections->all)
        if (connection->on_close)
            make_last(connection->request);
}

bool connections_expect_more(const struct connections *connections)
{
    const int64_t recent_us = clock_steady_us() - IN_USE_US;
    const struct connection *connection;
    DL_FOREACH (connections->idle, connection)
        if (connection->http && (connection->unread_bytes || connection->since_us > recent_us))
            return true;
    return false;
}

void connections_close_idle(struct connections *connections)
{
    struct connection *connection, *next;
    DL_FOREACH_SAFE (connections->idle, connection, next)
        if (connection->http && !connection->request && !connection->unread_bytes)
            close_now(connection);
}
