#include "gateway/gauges.h"

#include "gateway/meters.h"
#include "model/timers.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_ROWS = 100,
};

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

static double backoff_s(const struct snapshot *snapshot, const struct row *row)
{
    return (double)row_backoff_left_ms(snapshot, row) / MS_PER_S;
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

    metric_begin(text, "controls", "gauge", "Pauses and throttles in force.");
    for (enum control_action action = CONTROL_PAUSE; action <= CONTROL_THROTTLE; action++) {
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

void gauges_write(struct snapshot *snapshot, struct evbuffer *text)
{
    write_totals(snapshot, text);
    write_rows(snapshot, &snapshot->projects, "project", text);
    write_rows(snapshot, &snapshot->spaces, "space", text);
}
