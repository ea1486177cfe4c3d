#include "emulator/emulator.h"

#include "base/clock.h"
#include "base/random.h"
#include "emulator/service.h"
#include "emulator/shapes.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MAX_BODY_BYTES = 200 * 1024 * 1024,
    MAX_HEADERS_BYTES = 128 * 1024,
    HANG_US = 120 * US_PER_S,
    IDLE_S = 600,
    SHARE_STEPS = 1000 * 1000,
};

/* A request, from when it is sent until its answer has come back. */
struct emulated_exchange {
    struct emulator *emulator;
    struct evhttp_request *request;
    struct event *timer; /* NULL unless it is on its way */
    struct emulated_reply answer;
    struct emulated_exchange *prev, *next;
};

struct emulator {
    struct event_base *loop;
    const struct behaviour *behaviour;
    FILE *log;
    struct evhttp *server;
    struct address address;
    struct service *service;
    struct emulated_exchange *exchanges;
    int64_t first_call_us;        /* 0 until then */
    struct random delays, faults; /* apart, so that timing does not change who meets a fault */
    int64_t started_us;
};

static void reset_connection(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    if (!connection) {
        evhttp_request_free(request);
        return;
    }
    const struct linger at_once = {.l_onoff = 1};
    setsockopt(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), SOL_SOCKET,
               SO_LINGER, &at_once, sizeof at_once);
    evhttp_connection_free(connection);
}

static void finish(struct emulated_exchange *exchange)
{
    struct evhttp_request *request = exchange->request;
    const struct emulated_reply *answer = &exchange->answer;
    if (answer->status) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                          answer->content_type);
        if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
            evbuffer_add(evhttp_request_get_output_buffer(request), answer->body,
                         strlen(answer->body));
        evhttp_send_reply(request, answer->status, NULL, NULL);
    } else {
        reset_connection(request);
    }
    DL_DELETE(exchange->emulator->exchanges, exchange);
    if (exchange->timer)
        event_free(exchange->timer);
    free(answer->body);
    free(exchange);
}

static int64_t draw_us(struct emulator *emulator, struct delay delay)
{
    return random_between(&emulator->delays, delay.min_ms * US_PER_MS, delay.max_ms * US_PER_MS);
}

static enum fault draw_fault(struct emulator *emulator)
{
    double left = (double)random_between(&emulator->faults, 0, SHARE_STEPS - 1) / SHARE_STEPS;
    enum fault fault = 0;
    while (fault < FAULT_COUNT && (left -= emulator->behaviour->fault_shares[fault]) >= 0)
        fault++;
    return fault;
}

static enum fault choose_fault(struct emulator *emulator, const struct emulated_request *arrival)
{
    const struct behaviour *behaviour = emulator->behaviour;
    const int64_t now_us = clock_steady_us();
    if (!emulator->first_call_us)
        emulator->first_call_us = now_us;
    const bool is_lifted = behaviour->lift_after_ms &&
                           now_us - emulator->first_call_us >= behaviour->lift_after_ms * US_PER_MS;
    const enum fault aimed =
        behaviour_aimed_fault(behaviour, arrival->facts.place.space, arrival->credentials);
    return aimed == FAULT_NONE || is_lifted ? draw_fault(emulator) : aimed;
}

static void travel(struct emulated_exchange *exchange, int64_t duration_us,
                   event_callback_fn at_the_end)
{
    if (exchange->timer)
        event_free(exchange->timer);
    exchange->timer = evtimer_new(exchange->emulator->loop, at_the_end, exchange);
    const struct timeval duration = {duration_us / US_PER_S, duration_us % US_PER_S};
    evtimer_add(exchange->timer, &duration);
}

static void on_returned(evutil_socket_t unused, short events, void *exchange)
{
    (void)unused, (void)events;
    finish(exchange);
}

static void arrive(struct emulated_exchange *exchange)
{
    struct emulator *emulator = exchange->emulator;
    struct emulated_request arrival;
    struct error error;
    const int32_t rejection =
        arrival_read(&arrival, exchange->request, emulator->behaviour, &error);
    const enum fault fault = rejection ? FAULT_NONE : choose_fault(emulator, &arrival);
    exchange->answer = rejection ? shape_error(rejection, error.message)
                                 : service_answer(emulator->service, &arrival, fault,
                                                  clock_steady_us() - emulator->started_us);
    if (emulator->log)
        arrival_log(&arrival, fault, &exchange->answer, emulator->log);
    arrival_release(&arrival);

    /* A reset always takes the timer: evhttp may still be using the connection. */
    const int64_t delay_us = draw_us(emulator, emulator->behaviour->work) +
                             draw_us(emulator, emulator->behaviour->latency);
    if (delay_us > 0 || !exchange->answer.status)
        travel(exchange, fault == FAULT_HANG ? HANG_US : delay_us, on_returned);
    else
        finish(exchange);
}

static void on_arrived(evutil_socket_t unused, short events, void *exchange)
{
    (void)unused, (void)events;
    arrive(exchange);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct emulator *emulator = context;
    struct emulated_exchange *exchange = mem_zeroed(sizeof *exchange);
    *exchange = (struct emulated_exchange){.emulator = emulator, .request = request};
    DL_APPEND(emulator->exchanges, exchange);

    const int64_t latency_us = draw_us(emulator, emulator->behaviour->latency);
    if (latency_us > 0)
        travel(exchange, latency_us, on_arrived);
    else
        arrive(exchange);
}

struct emulator *emulator_start(struct event_base *loop, const struct address *listen,
                                const struct behaviour *behaviour, FILE *log, struct error *error)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        loop, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
        SOMAXCONN, (const struct sockaddr *)&listen->socket, (int)listen->size);
    if (!listener) {
        const char *cause = strerror(errno);
        error_set(error, "cannot listen on %s: %s; choose another address with --listen",
                  address_format(listen).text, cause);
        return NULL;
    }

    struct emulator *emulator = mem_zeroed(sizeof *emulator);
    *emulator = (struct emulator){
        .loop = loop,
        .behaviour = behaviour,
        .log = log,
        .server = evhttp_new(loop),
        .address = *listen,
        .service = service_new(behaviour),
        .delays = {~behaviour->seed},
        .faults = {behaviour->seed},
        .started_us = clock_steady_us(),
    };
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&emulator->address.socket,
                &emulator->address.size);
    /* Connections inherit it. Without it, the end of a long answer waits 40 ms. */
    setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    evhttp_bind_listener(emulator->server, listener);
    evhttp_set_allowed_methods(emulator->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD |
                                                     EVHTTP_REQ_POST | EVHTTP_REQ_PUT |
                                                     EVHTTP_REQ_PATCH | EVHTTP_REQ_DELETE);
    evhttp_set_max_headers_size(emulator->server, MAX_HEADERS_BYTES);
    evhttp_set_max_body_size(emulator->server, MAX_BODY_BYTES);
    evhttp_set_timeout(emulator->server, IDLE_S);
    evhttp_set_gencb(emulator->server, on_request, emulator);
    return emulator;
}

const struct address *emulator_address(const struct emulator *emulator)
{
    return &emulator->address;
}

void emulator_stop(struct emulator *emulator)
{
    struct emulated_exchange *exchange, *next;
    DL_FOREACH_SAFE (emulator->exchanges, exchange, next) {
        exchange->answer.status = 0;
        finish(exchange);
    }
    evhttp_free(emulator->server);
    service_free(emulator->service);
    free(emulator);
}
