/* Callers' connections. evhttp counts neither connections nor buffered bytes. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <stdbool.h>
#include <stdint.h>

struct connections;
struct connection;

struct connection_limits {
    int64_t count;        /* past this count, the longest idle connection is closed */
    int64_t body_bytes;   /* of one request */
    int64_t unread_bytes; /* of all the requests that are still arriving */
    int64_t idle_us;      /* the time for a request to begin, and again to arrive */
};

struct connections *connections_new(void);
/* Free the evhttp servers first. */
void connections_free(struct connections *connections);
void connections_limit(struct connections *connections, struct connection_limits limits);
/* Whether every answer has left. */
bool connections_are_flushed(const struct connections *connections);

/* Makes each later answer close its connection, with a header that says so. */
void connections_end_keep_alive(struct connections *connections);
/* Whether a request is arriving, or is likely on a connection that was just in use. */
bool connections_expect_more(const struct connections *connections);
/* Closes the connections that have no request under way. */
void connections_close_idle(struct connections *connections);

/* Tracks a bufferevent, made with BEV_OPT_CLOSE_ON_FREE, that evhttp is about to use. */
void connections_add(struct connections *connections, struct bufferevent *stream);
/* Call for each request that has arrived whole. Returns the request's connection. */
struct connection *connections_take_request(struct connections *connections,
                                            struct evhttp_request *request);

/* Keeps the connection from being closed to make room. Any other close calls `on_close`. */
void connection_hold(struct connection *connection, void (*on_close)(void *context), void *context);
void connection_release(struct connection *connection);
