#include "gateway/http/caller.h"

#include "base/clock.h"
#include "base/loop.h"
#include "base/mem.h"

#include <poll.h>
#include <stdlib.h>

enum {
    HANG_UP_POLL_US = 50 * US_PER_MS,
};

struct caller {
    struct connection *connection;
    struct evhttp_request *request;
    caller_listener *listener;
    void *context;
    /* evhttp does not read while a request is held, so it would not notice a hang-up. */
    struct event *watch;
    evutil_socket_t fd;
    int64_t deadline_us;
};

static void arm(struct caller *caller)
{
    const int64_t left_us =
        caller->deadline_us == NEVER ? NEVER : caller->deadline_us - clock_steady_us();
    const bool polling = !(event_get_events(caller->watch) & EV_READ);
    loop_wait(caller->watch, polling ? min_i64(left_us, HANG_UP_POLL_US) : left_us);
}

static void on_watch(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct caller *caller = context;
    if (poll(&(struct pollfd){.fd = caller->fd, .events = POLLRDHUP}, 1, 0) > 0) {
        evhttp_connection_free(evhttp_request_get_connection(caller->request));
        return;
    }
    /* Its next request has come early, and would wake us without end. */
    if (what & EV_READ)
        event_assign(caller->watch, event_get_base(caller->watch), -1, 0, on_watch, caller);

    const bool overdue = caller->deadline_us <= clock_steady_us();
    if (overdue)
        caller->deadline_us = NEVER;
    arm(caller);
    if (overdue)
        caller->listener(caller->context, CALLER_OVERDUE);
}

static void on_close(void *context)
{
    const struct caller gone = *(struct caller *)context;
    struct evhttp_request *request = caller_release(context);
    /* If evhttp found the fault itself, it has left the request to us. */
    if (!evhttp_request_get_connection(request))
        evhttp_request_free(request);
    gone.listener(gone.context, CALLER_GONE);
}

struct caller *caller_hold(struct connection *connection, struct evhttp_request *request,
                           caller_listener *listener, void *context)
{
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct caller *caller = mem_zeroed(sizeof *caller);
    const evutil_socket_t fd = bufferevent_getfd(stream);
    *caller = (struct caller){
        .connection = connection,
        .request = request,
        .listener = listener,
        .context = context,
        .watch = event_new(bufferevent_get_base(stream), fd, EV_READ, on_watch, caller),
        .fd = fd,
        .deadline_us = NEVER,
    };
    connection_hold(connection, on_close, caller);
    arm(caller);
    return caller;
}

void caller_set_deadline(struct caller *caller, int64_t wait_ms)
{
    caller->deadline_us = clock_steady_us() + wait_ms * US_PER_MS;
    arm(caller);
}

struct evhttp_request *caller_release(struct caller *caller)
{
    struct evhttp_request *request = caller->request;
    connection_release(caller->connection);
    event_free(caller->watch);
    free(caller);
    return request;
}
