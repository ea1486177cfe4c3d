#include "gateway/metrics.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/worker.h"
#include "gateway/http/answer.h"
#include "gateway/http/caller.h"
#include "gateway/metric_text.h"
#include "gateway/recorded_metrics.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    HISTOGRAM_BUCKETS = 14,
    STATUS_END = 600,
    /* Past this, new projects are counted together. */
    MAX_ATTEMPT_SERIES = 1000,
};

struct histogram {
    int64_t counts[HISTOGRAM_BUCKETS]; /* each bucket's own; the last has no upper bound */
    int64_t sum_ms;
};

struct metrics {
    struct map attempts; /* by project and status */
    int64_t turned_away[STATUS_END];
    int64_t merged, urgent;
    struct histogram wait, latency;
    struct worker *worker;
    ARRAY(struct caller **) waiting; /* each points at NULL once its caller has gone */

    /* Only the worker touches these fields while a snapshot is being taken. */
    char *db_path;
    struct evbuffer *text;
    bool taken;
    struct error error;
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

static struct attempt_series *series_of(struct metrics *metrics, const char *project,
                                        int32_t status)
{
    static const char *const others = "(others)";
    struct attempt_series wanted = {.key.status = status};
    TEXT_COPY(wanted.key.project, project);
    struct attempt_series *series = map_get(&metrics->attempts, &wanted.key, sizeof wanted.key);
    if (series)
        return series;
    if (map_count(&metrics->attempts) >= MAX_ATTEMPT_SERIES && project != others)
        return series_of(metrics, others, status);
    series = mem_copy(&wanted, sizeof wanted);
    map_put(&metrics->attempts, &wanted.key, sizeof wanted.key, series);
    return series;
}

void metrics_count_attempt(struct metrics *metrics, const char *project, int32_t status,
                           int64_t latency_ms)
{
    series_of(metrics, project, status)->count++;
    observe(&metrics->latency, latency_bounds_ms, latency_ms);
}

void metrics_count_wait(struct metrics *metrics, int64_t wait_ms)
{
    observe(&metrics->wait, wait_bounds_ms, wait_ms);
}

void metrics_count_turned_away(struct metrics *metrics, int32_t status)
{
    metrics->turned_away[status]++;
}

void metrics_count_merged(struct metrics *metrics)
{
    metrics->merged++;
}

void metrics_count_urgent(struct metrics *metrics)
{
    metrics->urgent++;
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

static void write_counters(const struct metrics *metrics, struct evbuffer *text)
{
    metric_begin(text, "attempts_total", "counter",
                 "Attempts since the gateway started, by Google's HTTP status; 0 is no reply.");
    const struct attempt_series *series;
    MAP_EACH (series, &metrics->attempts)
        evbuffer_add_printf(text,
                            "chatquota_attempts_total{project=\"%s\",status=\"%d\"} %" PRId64 "\n",
                            series->key.project, (int)series->key.status, series->count);

    metric_begin(text, "refusals_total", "counter",
                 "Requests that the gateway itself did not accept, by its HTTP status.");
    for (int status = 0; status < STATUS_END; status++)
        if (metrics->turned_away[status] || status == 503)
            evbuffer_add_printf(text, "chatquota_refusals_total{status=\"%d\"} %" PRId64 "\n",
                                status, metrics->turned_away[status]);

    metric_integer(text, "calls_merged_total", "counter",
                   "Calls delivered in a merged message, or replaced by a later edit, since the "
                   "gateway started.",
                   metrics->merged);
    metric_integer(text, "calls_urgent_total", "counter",
                   "Calls that came as urgent or were promoted, since the gateway started.",
                   metrics->urgent);
    write_histogram(text, "wait_seconds", "From accepting a call to its first attempt.",
                    &metrics->wait, wait_bounds_ms);
    write_histogram(text, "attempt_duration_seconds", "From sending an attempt to its end.",
                    &metrics->latency, latency_bounds_ms);
}

/* Opens the database for each scrape, so that no cache stays in memory between scrapes. */
static void take_snapshot(void *context)
{
    struct metrics *metrics = context;
    struct store *store = store_open(metrics->db_path, STORE_READ_IN_GATEWAY, &metrics->error);
    struct config *config = config_new();
    struct model *model = model_new(store, config);
    metrics->taken = store && recorded_metrics_write(model, metrics->text, &metrics->error);
    model_free(model);
    config_free(config);
    store_close(store);
}

static void answer_all(void *context)
{
    struct metrics *metrics = context;
    write_counters(metrics, metrics->text);
    evbuffer_add(metrics->text, "", 1);
    const char *text = (const char *)evbuffer_pullup(metrics->text, -1);
    for (size_t i = 0; i < metrics->waiting.count; i++) {
        struct caller *caller = *metrics->waiting.items[i];
        if (caller && metrics->taken)
            answer_text(caller_release(caller), 200, "text/plain; version=0.0.4", text);
        else if (caller)
            answer_error(caller_release(caller), 503, "the database cannot be read");
        free(metrics->waiting.items[i]);
    }
    metrics->waiting.count = 0;
    evbuffer_drain(metrics->text, evbuffer_get_length(metrics->text));
}

static void on_caller_gone(void *slot, enum caller_event event)
{
    (void)event;
    *(struct caller **)slot = NULL;
}

void metrics_serve(struct metrics *metrics, const struct arrival *arrival)
{
    struct caller **slot = mem_zeroed(sizeof(struct caller *));
    *slot = caller_hold(arrival->connection, arrival->http, on_caller_gone, slot);
    *ARRAY_PUSH(&metrics->waiting) = slot;
    if (!worker_is_busy(metrics->worker))
        worker_start(metrics->worker);
}

struct metrics *metrics_new(struct event_base *base, const char *db_path, struct error *error)
{
    struct metrics *metrics = mem_zeroed(sizeof *metrics);
    metrics->db_path = mem_text(db_path);
    metrics->text = mem_checked(evbuffer_new());
    metrics->worker = worker_new(base, take_snapshot, answer_all, metrics, error);
    if (metrics->worker)
        return metrics;
    metrics_free(metrics);
    return NULL;
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    worker_free(metrics->worker);
    answer_all(metrics);
    evbuffer_free(metrics->text);
    free(metrics->waiting.items);
    map_clear(&metrics->attempts, free);
    free(metrics->db_path);
    free(metrics);
}
