/* A caller who is kept waiting for an answer, and who may hang up. */
#pragma once

#include "gateway/http/connections.h"

struct caller;

enum caller_event {
    CALLER_OVERDUE, /* the caller is still held */
    CALLER_GONE,    /* the caller has hung up and been freed */
};

typedef void caller_listener(void *context, enum caller_event event);

struct caller *caller_hold(struct connection *connection, struct evhttp_request *request,
                           caller_listener *listener, void *context);
void caller_set_deadline(struct caller *caller, int64_t wait_ms);
/* Frees the caller and returns its request, which must be answered at once. */
struct evhttp_request *caller_release(struct caller *caller);
