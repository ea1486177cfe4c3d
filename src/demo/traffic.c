#include "demo/traffic.h"

#include "base/clock.h"
#include "demo/script.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>

/* Each habit has a connection, and makes one call at a time on it. */
struct app {
    struct evhttp_connection *connection;
    int32_t unanswered;
};

struct traffic {
    struct script script;
    struct burst next;
    struct event *timer;
    struct app apps[HABIT_COUNT];
};

static void on_answer(struct evhttp_request *answer, void *context)
{
    (void)answer;
    struct app *app = context;
    app->unanswered--;
}

static void make_call(struct app *app, const struct habit *habit, int32_t number)
{
    const struct habit_path path = habit_path(habit);
    const struct call_request call = habit_request(habit, &path);
    const bool writes = strcmp(call.verb, "POST") == 0;
    struct evhttp_request *request = mem_checked(evhttp_request_new(on_answer, app));
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Host", "localhost");
    evhttp_add_header(headers, "User-Agent", habit->product);
    if (call.project) {
        evhttp_add_header(headers, "Authorization", call.authorization);
        evhttp_add_header(headers, "X-Goog-User-Project", call.project);
    }
    if (writes) {
        char *body = habit_body(habit, number);
        evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
        free(body);
    }
    char *target = mem_format("%s?%s", call.path, call.query);
    app->unanswered += evhttp_make_request(app->connection, request,
                                           writes ? EVHTTP_REQ_POST : EVHTTP_REQ_GET, target) == 0;
    free(target);
}

static void await_next_burst(struct traffic *traffic)
{
    traffic->next = script_next(&traffic->script);
    const int64_t wait_us = max_i64(traffic->next.at_ms * US_PER_MS - clock_steady_us(), 0);
    evtimer_add(traffic->timer, (&(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S}));
}

static void on_burst(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct traffic *traffic = context;
    struct app *app = &traffic->apps[traffic->next.habit_number];
    /* An app that is kept waiting, by a pause say, misses its turn. */
    const int32_t calls = app->unanswered ? 0 : traffic->next.habit->burst;
    for (int32_t number = 1; number <= calls; number++)
        make_call(app, traffic->next.habit, number);
    await_next_burst(traffic);
}

struct traffic *traffic_start(struct event_base *loop, const char *url)
{
    struct traffic *traffic = mem_zeroed(sizeof *traffic);
    struct evhttp_uri *gateway = mem_checked(evhttp_uri_parse(url));
    for (size_t i = 0; i < HABIT_COUNT; i++)
        traffic->apps[i].connection = mem_checked(evhttp_connection_base_new(
            loop, NULL, evhttp_uri_get_host(gateway), (uint16_t)evhttp_uri_get_port(gateway)));
    evhttp_uri_free(gateway);
    traffic->script = script_start(clock_steady_us() / US_PER_MS);
    traffic->timer = mem_checked(evtimer_new(loop, on_burst, traffic));
    await_next_burst(traffic);
    return traffic;
}

void traffic_stop(struct traffic *traffic)
{
    for (size_t i = 0; i < HABIT_COUNT; i++)
        evhttp_connection_free(traffic->apps[i].connection);
    event_free(traffic->timer);
    free(traffic);
}
