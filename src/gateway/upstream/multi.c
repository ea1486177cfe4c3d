#include "gateway/upstream/multi.h"

#include "base/clock.h"
#include "base/loop.h"
#include "base/mem.h"

#include <stdbool.h>
#include <stdlib.h>

struct multi {
    CURLM *handle;
    struct event *timer;
    multi_receiver *receiver;
    void *context;
    int64_t transfers;
    bool retired;
};

/* The timer has no descriptor, which is also how curl spells a timeout. */
static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct multi *multi = context;
    int count;
    curl_multi_socket_action(
        multi->handle, fd,
        (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0), &count);
    for (const CURLMsg *done; (done = curl_multi_info_read(multi->handle, &count));)
        multi->receiver(multi->context, done->easy_handle, done->data.result);
    if (multi->retired && !multi->transfers)
        multi_free(multi);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *context, void *old_watch)
{
    (void)easy;
    struct multi *multi = context;
    if (old_watch)
        event_free(old_watch);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    const int what = EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) |
                     (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    struct event *watch =
        mem_checked(event_new(event_get_base(multi->timer), fd, (short)what, on_event, multi));
    curl_multi_assign(multi->handle, fd, watch);
    return event_add(watch, NULL);
}

static int set_timer(CURLM *handle, long wait_ms, void *context)
{
    (void)handle;
    const struct multi *multi = context;
    if (wait_ms < 0)
        event_del(multi->timer);
    else
        loop_wait(multi->timer, wait_ms * US_PER_MS);
    return 0;
}

struct multi *multi_new(struct event_base *base, multi_receiver *receiver, void *context)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct multi *multi = mem_zeroed(sizeof *multi);
    *multi = (struct multi){
        .handle = mem_checked(curl_multi_init()),
        .timer = mem_checked(event_new(base, CURL_SOCKET_TIMEOUT, 0, on_event, multi)),
        .receiver = receiver,
        .context = context,
    };
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    /* Or freeing it would wait for its DNS lookups. */
    curl_multi_setopt(multi->handle, CURLMOPT_QUICK_EXIT, 1L);
#endif
    return multi;
}

void multi_free(struct multi *multi)
{
    curl_multi_cleanup(multi->handle);
    event_free(multi->timer);
    free(multi);
    curl_global_cleanup();
}

/* curl may be calling us just now, so the freeing is left to the loop. */
static void wake_if_retired(struct multi *multi)
{
    if (multi->retired && !multi->transfers)
        event_active(multi->timer, EV_TIMEOUT, 0);
}

void multi_retire(struct multi *multi)
{
    multi->retired = true;
    wake_if_retired(multi);
}

void multi_add(struct multi *multi, CURL *easy)
{
    multi->transfers++;
    curl_multi_add_handle(multi->handle, easy);
}

void multi_remove(struct multi *multi, CURL *easy)
{
    curl_multi_remove_handle(multi->handle, easy);
    multi->transfers--;
    wake_if_retired(multi);
}

void multi_set(struct multi *multi, CURLMoption option, long value)
{
    curl_multi_setopt(multi->handle, option, value);
}
