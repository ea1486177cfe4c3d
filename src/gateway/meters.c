#include "gateway/meters.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/text.h"
#include "chat/place.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Past this, new projects are counted together. */
    MAX_ATTEMPT_SERIES = 1000,
};

static const int64_t wait_bounds_ms[HISTOGRAM_BUCKETS - 1] = {
    5, 25, 100, 500, 1000, 2500, 5000, 15000, 30000, 60000, 300000, 900000, 3600000};
static const int64_t latency_bounds_ms[HISTOGRAM_BUCKETS - 1] = {
    5, 10, 25, 50, 100, 250, 500, 750, 1000, 2500, 5000, 10000, 30000};

struct attempt_series {
    struct {
        char project[NAME_SIZE];
        int32_t status;
    } key;
    int64_t count;
};

static void observe(struct histogram *histogram, const int64_t *bounds_ms, int64_t value_ms)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BUCKETS - 1 && value_ms > bounds_ms[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_ms += value_ms;
}

static struct attempt_series *series_of(struct meters *meters, const char *project, int32_t status)
{
    static const char *const others = "(others)";
    struct attempt_series wanted = {.key.status = status};
    TEXT_COPY(wanted.key.project, project);
    struct attempt_series *series = map_get(&meters->attempts, &wanted.key, sizeof wanted.key);
    if (series)
        return series;
    if (map_count(&meters->attempts) >= MAX_ATTEMPT_SERIES && project != others)
        return series_of(meters, others, status);
    series = mem_copy(&wanted, sizeof wanted);
    map_put(&meters->attempts, &wanted.key, sizeof wanted.key, series);
    return series;
}

void meters_count_attempt(struct meters *meters, const char *project, int32_t status,
                          int64_t latency_ms)
{
    series_of(meters, project, status)->count++;
    observe(&meters->latency, latency_bounds_ms, latency_ms);
}

void meters_count_wait(struct meters *meters, int64_t wait_ms)
{
    observe(&meters->wait, wait_bounds_ms, wait_ms);
}

void meters_count_refusal(struct meters *meters, int32_t status)
{
    meters->refusals[status]++;
}

void metric_begin(struct evbuffer *text, const char *name, const char *type, const char *help)
{
    evbuffer_add_printf(text, "# HELP chatquota_%s %s\n# TYPE chatquota_%s %s\n", name, help, name,
                        type);
}

static void write_histogram(struct evbuffer *text, const char *name, const char *help,
                            const struct histogram *histogram, const int64_t *bounds_ms)
{
    metric_begin(text, name, "histogram", help);
    int64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += histogram->counts[i];
        evbuffer_add_printf(text, "chatquota_%s_bucket{le=\"%s\"} %" PRId64 "\n", name,
                            i < HISTOGRAM_BUCKETS - 1
                                ? phrase_of("%g", (double)bounds_ms[i] / MS_PER_S).text
                                : "+Inf",
                            count);
    }
    evbuffer_add_printf(text, "chatquota_%s_sum %.3f\nchatquota_%s_count %" PRId64 "\n", name,
                        (double)histogram->sum_ms / MS_PER_S, name, count);
}

void meters_write(const struct meters *meters, struct evbuffer *text)
{
    metric_begin(text, "attempts_total", "counter",
                 "Attempts since the gateway started, by Google's HTTP status; 0 is no reply.");
    const struct attempt_series *series;
    MAP_EACH (series, &meters->attempts)
        evbuffer_add_printf(text,
                            "chatquota_attempts_total{project=\"%s\",status=\"%d\"} %" PRId64 "\n",
                            series->key.project, (int)series->key.status, series->count);

    metric_begin(text, "refusals_total", "counter",
                 "Requests that the gateway itself did not accept, by its HTTP status.");
    for (int status = 0; status < STATUS_END; status++)
        if (meters->refusals[status] || status == 503)
            evbuffer_add_printf(text, "chatquota_refusals_total{status=\"%d\"} %" PRId64 "\n",
                                status, meters->refusals[status]);

    write_histogram(text, "wait_seconds", "From accepting a call to its first attempt.",
                    &meters->wait, wait_bounds_ms);
    write_histogram(text, "attempt_duration_seconds", "From sending an attempt to its end.",
                    &meters->latency, latency_bounds_ms);
}

void meters_release(struct meters *meters)
{
    map_clear(&meters->attempts, free);
}
