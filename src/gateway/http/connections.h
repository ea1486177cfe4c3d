/* Callers' connections: evhttp keeps no count of them or of what they have buffered. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <stdbool.h>
#include <stdint.h>

struct connections;
struct connection;

struct connection_limits {
    int64_t count;        /* past this, the one that has been idle longest is closed */
    int64_t body_bytes;   /* of one request */
    int64_t unread_bytes; /* of all the requests that are still arriving */
    int64_t idle_us;      /* before a request begins, and again for it to arrive */
};

struct connections *connections_new(void);
/* Free the evhttp servers first. */
void connections_free(struct connections *connections);
void connections_limit(struct connections *connections, struct connection_limits limits);
/* Whether every answer has left. */
bool connections_are_flushed(const struct connections *connections);

/* From now on each answer is the last on its connection, and says so. */
void connections_end_keep_alive(struct connections *connections);
/* Whether a request is arriving, or is likely to because its connection was in use just now. */
bool connections_expect_more(const struct connections *connections);
/* Closes those with no request under way. */
void connections_close_idle(struct connections *connections);

/* Give it the bufferevent that evhttp is about to use, made with BEV_OPT_CLOSE_ON_FREE. */
void connections_add(struct connections *connections, struct bufferevent *stream);
/* Call it for each request, once that has arrived whole. */
struct connection *connections_take_request(struct connections *connections,
                                            struct evhttp_request *request);

/* A held connection is not closed to make room. `on_close` is called if it closes all the same. */
void connection_hold(struct connection *connection, void (*on_close)(void *context), void *context);
void connection_release(struct connection *connection);
