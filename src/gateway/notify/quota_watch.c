#include "gateway/notify/quota_watch.h"

#include "base/clock.h"
#include "base/mem.h"

#include <stdlib.h>

enum {
    STRAINED_PERCENT = 80,
    RELIEVED_PERCENT = 70,
    STRAINED_AFTER_MS = 5 * MS_PER_MINUTE,
    /* A full quota goes in bursts, each a window and a reply after the last, and so use dips. */
    LONGEST_DIP_MS = 30 * MS_PER_S,
    /* A shorter window is judged by its average over this long. */
    SHORTEST_SPAN_MS = MS_PER_MINUTE,
    STEPS_PER_SPAN = 60,
};

struct gauge_key {
    char project[NAME_SIZE];
    enum quota quota;
};

struct quota_gauge {
    struct gauge_key key;
    int64_t uncounted; /* attempts since the last survey */
    /* A ring, with one more for the step under way. */
    int64_t attempts[STEPS_PER_SPAN + 1];
    int64_t step;
    int64_t high_from_ms, high_to_ms; /* the first is 0 unless the use is high */
};

void quota_watch_count(struct quota_watch *watch, const char *project, quota_set quotas)
{
    struct gauge_key key;
    memset(&key, 0, sizeof key);
    TEXT_COPY(key.project, project);
    QUOTA_EACH (quota, quotas_in_scope(quotas, SCOPE_PROJECT)) {
        key.quota = quota;
        struct quota_gauge *gauge = map_get(&watch->gauges, &key, sizeof key);
        if (!gauge) {
            gauge = mem_zeroed(sizeof *gauge);
            memcpy(&gauge->key, &key, sizeof key);
            map_put(&watch->gauges, &key, sizeof key, gauge);
        }
        gauge->uncounted++;
    }
}

/* Moves the ring on to `step`, and gives the attempts in the ring. */
static int64_t advance(struct quota_gauge *gauge, int64_t step)
{
    const int64_t length = COUNT_OF(gauge->attempts);
    for (int64_t i = 1; i <= min_i64(llabs(step - gauge->step), length); i++)
        gauge->attempts[(gauge->step + i) % length] = 0;
    gauge->step = step;
    gauge->attempts[step % length] += gauge->uncounted;
    gauge->uncounted = 0;
    int64_t used = 0;
    for (int64_t i = 0; i < length; i++)
        used += gauge->attempts[i];
    return used;
}

static bool has_lasted(const struct quota_gauge *gauge)
{
    return gauge->high_from_ms && gauge->high_to_ms - gauge->high_from_ms >= STRAINED_AFTER_MS;
}

static bool is_strained(struct quota_gauge *gauge, double percent, int64_t now_ms)
{
    if (percent > (has_lasted(gauge) ? RELIEVED_PERCENT : STRAINED_PERCENT)) {
        gauge->high_from_ms = gauge->high_from_ms ? gauge->high_from_ms : now_ms;
        gauge->high_to_ms = now_ms;
    } else if (now_ms - gauge->high_to_ms > LONGEST_DIP_MS) {
        gauge->high_from_ms = 0;
    }
    return has_lasted(gauge);
}

void quota_watch_survey(struct quota_watch *watch, const struct limits *limits, int64_t now_ms,
                        void (*visit)(void *context, const struct quota_strain *strain),
                        void *context)
{
    struct quota_gauge *gauge;
    MAP_EACH (gauge, &watch->gauges) {
        const struct target project = target_of(TARGET_PROJECT, gauge->key.project);
        const struct rate limit = limits_get(limits, &project, gauge->key.quota);
        const int64_t span_ms = max_i64(limit.window_ms, SHORTEST_SPAN_MS);
        const int64_t used = advance(gauge, now_ms / (span_ms / STEPS_PER_SPAN));
        const double percent =
            100.0 * (double)used * MS_PER_S / (double)span_ms / rate_per_s(limit);
        if (is_strained(gauge, percent, now_ms))
            visit(context, &(struct quota_strain){project, gauge->key.quota, limit,
                                                  min_i64((int64_t)percent, 100)});
        if (!used && !gauge->high_from_ms) {
            map_remove(&watch->gauges, &gauge->key, sizeof gauge->key);
            free(gauge);
        }
    }
}

void quota_watch_release(struct quota_watch *watch)
{
    map_clear(&watch->gauges, free);
}
