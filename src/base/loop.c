#include "base/loop.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

struct event_base *loop_new(struct error *error)
{
    /* A write to a closed socket or past a size limit must fail, not kill. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* Coarse timers would waste quota; the change list saves most calls to epoll_ctl. */
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                      EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base)
        error_set(error, "cannot start the event loop: %s", strerror(errno));
    return base;
}

int64_t loop_descriptors(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur < INT32_MAX ? (int64_t)files.rlim_cur : INT32_MAX;
}

void loop_wait(struct event *event, int64_t wait_us)
{
    wait_us = max_i64(wait_us, 0);
    const struct timeval wait = {wait_us / US_PER_S, wait_us % US_PER_S};
    event_add(event, wait_us < NEVER ? &wait : NULL);
}
