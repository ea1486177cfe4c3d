#include "gateway/metrics.h"

#include "base/worker.h"
#include "gateway/http/answer.h"
#include "gateway/http/caller.h"
#include "model/forecast.h"
#include "model/snapshot.h"
#include "model/timers.h"
#include "store/db/disk.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    HISTOGRAM_BUCKETS = 14,
    STATUS_END = 600,
    /* Past this, new projects are counted together. */
    MAX_ATTEMPT_SERIES = 1000,
    /* The most spaces, and the most projects, to list. The worst come first. */
    MAX_ROWS = 100,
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

static void metric_begin(struct evbuffer *text, const char *name, const char *type,
                         const char *help)
{
    evbuffer_add_printf(text, "# HELP chatquota_%s %s\n# TYPE chatquota_%s %s\n", name, help, name,
                        type);
}

static void write_integer(struct evbuffer *text, const char *name, const char *type,
                          const char *help, int64_t value)
{
    metric_begin(text, name, type, help);
    evbuffer_add_printf(text, "chatquota_%s %" PRId64 "\n", name, value);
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

    write_integer(text, "calls_merged_total", "counter",
                  "Calls delivered in a merged message, or replaced by a later edit, since the "
                  "gateway started.",
                  metrics->merged);
    write_integer(text, "calls_urgent_total", "counter",
                  "Calls that came as urgent or were promoted, since the gateway started.",
                  metrics->urgent);
    write_histogram(text, "wait_seconds", "From accepting a call to its first attempt.",
                    &metrics->wait, wait_bounds_ms);
    write_histogram(text, "attempt_duration_seconds", "From sending an attempt to its end.",
                    &metrics->latency, latency_bounds_ms);
}

static double waiting(const struct snapshot *snapshot, const struct row *row)
{
    (void)snapshot;
    return (double)row->calls[OUTCOME_WAITING];
}

static double dead(const struct snapshot *snapshot, const struct row *row)
{
    (void)snapshot;
    return (double)row->calls[OUTCOME_DEAD];
}

static double oldest_s(const struct snapshot *snapshot, const struct row *row)
{
    return (double)row_oldest_age_ms(snapshot, row) / MS_PER_S;
}

static int64_t longest_backoff_ms(const struct snapshot *snapshot, const struct rows *rows)
{
    int64_t longest_ms = 0;
    for (size_t i = 0; i < rows->list.count; i++)
        longest_ms = max_i64(longest_ms, row_backoff_left_ms(snapshot, &rows->list.items[i]));
    return longest_ms;
}

/* A row has only its own backoff, but the total is the longest of any. */
static double backoff_s(const struct snapshot *snapshot, const struct row *row)
{
    const int64_t left_ms = row != &snapshot->totals
                                ? row_backoff_left_ms(snapshot, row)
                                : max_i64(longest_backoff_ms(snapshot, &snapshot->spaces),
                                          longest_backoff_ms(snapshot, &snapshot->projects));
    return (double)left_ms / MS_PER_S;
}

static const struct gauge {
    const char *name, *help;
    double (*read)(const struct snapshot *snapshot, const struct row *row);
} gauges[] = {
    {"waiting_calls", "Calls that wait or are in flight.", waiting},
    {"dead_calls", "Queued calls that wait to be retried or dropped by an operator.", dead},
    {"oldest_waiting_seconds", "The age of the oldest waiting call.", oldest_s},
    {"backoff_seconds", "What remains of the longest backoff timer.", backoff_s},
};

static int64_t backlog(const struct row *row)
{
    return row->calls[OUTCOME_WAITING] + row->calls[OUTCOME_DEAD];
}

static int compare_deepest_first(const void *a, const void *b)
{
    return backlog(a) == backlog(b)  ? row_compare_worst_first(a, b)
           : backlog(a) > backlog(b) ? -1
                                     : 1;
}

/* Names hold no character that a label must escape. */
static void write_rows(const struct snapshot *snapshot, struct rows *rows, const char *kind,
                       struct evbuffer *text)
{
    if (rows->list.count)
        qsort(rows->list.items, rows->list.count, sizeof(struct row), compare_deepest_first);
    const struct row *first = rows->list.items;
    const size_t count = rows->list.count < MAX_ROWS ? rows->list.count : MAX_ROWS;

    struct phrase name = phrase_of("%ss_active", kind);
    metric_begin(text, name.text, "gauge", "How many had traffic or a control in the last hour.");
    evbuffer_add_printf(text, "chatquota_%s %zu\n", name.text, rows->list.count);
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        name = phrase_of("%s_%s", kind, gauge->name);
        metric_begin(text, name.text, "gauge", gauge->help);
        for (size_t i = 0; i < count; i++)
            evbuffer_add_printf(text, "chatquota_%s{%s=\"%s\"} %.12g\n", name.text, kind,
                                target_bare_name(&first[i].subject.target),
                                gauge->read(snapshot, &first[i]));
    }

    name = phrase_of("%s_quota_used_ratio", kind);
    metric_begin(text, name.text, "gauge", "Attempts in the quota's window, over its limit.");
    for (size_t i = 0; i < count; i++) {
        for (size_t q = 0; q < first[i].quota_count; q++) {
            const struct quota_use *use = &first[i].quotas[q];
            evbuffer_add_printf(text, "chatquota_%s{%s=\"%s\",quota=\"%s\"} %.4g\n", name.text,
                                kind, target_bare_name(&first[i].subject.target),
                                quota_info(use->quota)->name,
                                (double)use->used / (double)use->limit.count);
        }
    }
}

static void write_totals(const struct snapshot *snapshot, struct evbuffer *text)
{
    const struct row *totals = &snapshot->totals;
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        metric_begin(text, gauge->name, "gauge", gauge->help);
        evbuffer_add_printf(text, "chatquota_%s %.12g\n", gauge->name,
                            gauge->read(snapshot, totals));
    }
    metric_begin(text, "calls_accepted_total", "counter", "Calls since the database began.");
    evbuffer_add_printf(text, "chatquota_calls_accepted_total %" PRId64 "\n", totals->accepted);

    static const enum outcome lasting[] = {OUTCOME_DELIVERED, OUTCOME_FAILED, OUTCOME_DROPPED};
    metric_begin(text, "calls_ended_total", "counter", "Those of them that have ended for good.");
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        evbuffer_add_printf(text, "chatquota_calls_ended_total{outcome=\"%s\"} %" PRId64 "\n",
                            outcome_name(lasting[i]), totals->calls[lasting[i]]);

    write_integer(text, "calls_muted_total", "counter", "Dropped calls that a mute took.",
                  totals->muted);
    write_integer(text, "urgent_waiting_calls", "gauge", "Urgent calls that wait or are in flight.",
                  totals->lane_status.urgent_waiting);

    metric_begin(text, "controls", "gauge", "Pauses, throttles, mutes and merges in force.");
    for (enum control_action action = CONTROL_PAUSE; action < CONTROL_ACTION_COUNT; action++) {
        size_t count = 0;
        for (size_t i = 0; i < snapshot->controls.list.count; i++)
            count += snapshot->controls.list.items[i].action == action;
        evbuffer_add_printf(text, "chatquota_controls{action=\"%s\"} %zu\n",
                            control_action_name(action), count);
    }

    metric_begin(text, "last_recorded_timestamp_seconds", "gauge",
                 "When the gateway last wrote to its database, which it does twice a second.");
    evbuffer_add_printf(text, "chatquota_last_recorded_timestamp_seconds %.3f\n",
                        (double)snapshot->present.record.history_to_ms / MS_PER_S);
}

static struct phrase clear_in_s(struct model *model, const struct snapshot *snapshot,
                                const struct row *row)
{
    const struct forecast forecast = forecast_of(model, snapshot, row);
    return forecast.outlook > OUTLOOK_DRAINING
               ? phrase_of("+Inf")
               : phrase_of("%.12g", (double)forecast.clear_in_ms / MS_PER_S);
}

/* Covers the same rows as write_rows, which must run first to sort the rows. */
static void write_times_to_clear(struct model *model, const struct snapshot *snapshot,
                                 struct evbuffer *text)
{
    static const char help[] = "The projected time until no call waits; +Inf if there is none.";
    const struct {
        const char *kind;
        const struct rows *rows;
    } lists[] = {{"project", &snapshot->projects}, {"space", &snapshot->spaces}};
    metric_begin(text, "clear_in_seconds", "gauge", help);
    evbuffer_add_printf(text, "chatquota_clear_in_seconds %s\n",
                        clear_in_s(model, snapshot, &snapshot->totals).text);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const struct phrase name = phrase_of("%s_clear_in_seconds", lists[i].kind);
        metric_begin(text, name.text, "gauge", help);
        for (size_t at = 0; at < lists[i].rows->list.count && at < MAX_ROWS; at++) {
            const struct row *row = &lists[i].rows->list.items[at];
            evbuffer_add_printf(text, "chatquota_%s{%s=\"%s\"} %s\n", name.text, lists[i].kind,
                                target_bare_name(&row->subject.target),
                                clear_in_s(model, snapshot, row).text);
        }
    }
}

static void write_gauges(struct snapshot *snapshot, struct disk_room room, struct evbuffer *text)
{
    write_integer(text, "disk_free_bytes", "gauge", "The room that the database has to grow.",
                  room.free_bytes);
    write_integer(text, "disk_reserve_bytes", "gauge",
                  "With less room than this, queued calls are turned away.", room.reserve_bytes);
    write_totals(snapshot, text);
    write_rows(snapshot, &snapshot->projects, "project", text);
    write_rows(snapshot, &snapshot->spaces, "space", text);
}

/* Opens the database for each scrape, so that no cache stays in memory between scrapes. */
static void take_snapshot(void *context)
{
    struct metrics *metrics = context;
    struct store *store = store_open(metrics->db_path, STORE_READ_IN_GATEWAY, &metrics->error);
    struct config *config = config_new();
    struct model *model = model_new(store, config);
    struct snapshot snapshot = {0};
    metrics->taken = store && snapshot_take(model, AT_LIVE, &snapshot, &metrics->error);
    if (metrics->taken) {
        store_begin_read(store);
        write_gauges(&snapshot, disk_recorded(store), metrics->text);
        write_times_to_clear(model, &snapshot, metrics->text);
        metrics->taken = store_end(store, &metrics->error);
    }
    snapshot_release(&snapshot);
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
