#include "gateway/recorded_metrics.h"

#include "gateway/metric_text.h"
#include "model/forecast.h"
#include "model/quota_use.h"
#include "model/timers.h"
#include "store/db/disk.h"
#include "store/dead_spaces.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The most spaces, and the most projects, to list. The worst come first. */
    MAX_ROWS = 100,
};

struct listed {
    const char *kind; /* "project" or "space" */
    const struct row *rows;
    size_t count;
};

/* A metric that every row has. A table of readings ends with {0}. */
struct reading {
    const char *name, *help;
    double (*read)(const struct snapshot *snapshot, const struct row *row);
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

static double accepted(const struct snapshot *snapshot, const struct row *row)
{
    (void)snapshot;
    return (double)row->accepted;
}

static double attempts(const struct snapshot *snapshot, const struct row *row)
{
    (void)snapshot;
    return (double)row->attempts;
}

static double http_429(const struct snapshot *snapshot, const struct row *row)
{
    (void)snapshot;
    return (double)row->http_429;
}

static const struct reading gauges[] = {
    {"waiting_calls", "Calls that wait or are in flight.", waiting},
    {"dead_calls", "Queued calls that wait to be retried or dropped by an operator.", dead},
    {"oldest_waiting_seconds", "The age of the oldest waiting call.", oldest_s},
    {"backoff_seconds", "What remains of the longest backoff timer.", backoff_s},
    {0},
};

/* The record keeps these counts, so they do not fall when a row leaves the list and returns. */
static const struct reading counters[] = {
    {"calls_accepted_total", "Calls since the database began.", accepted},
    {"attempts_total", "Attempts since the database began.", attempts},
    {"http_429_total", "Attempts that drew a 429, since the database began.", http_429},
    {0},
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

/* Returns the rows that get series of their own. */
static struct listed list_rows(struct rows *rows, const char *kind)
{
    if (rows->list.count)
        qsort(rows->list.items, rows->list.count, sizeof(struct row), compare_deepest_first);
    return (struct listed){kind, rows->list.items,
                           rows->list.count < MAX_ROWS ? rows->list.count : MAX_ROWS};
}

/* A snapshot drops a space after a quiet hour, but the alert on its dead calls must last. */
static void add_dead_spaces(struct model *model, struct snapshot *snapshot)
{
    struct target spaces[MAX_ROWS];
    const size_t count = dead_spaces_read(model_store(model), spaces, MAX_ROWS);
    for (size_t i = 0; i < count; i++) {
        if (snapshot_find(snapshot, &spaces[i]))
            continue;
        struct row row = snapshot_row_of(model, snapshot, &spaces[i]);
        row.label = model_label(model, snapshot->config, &spaces[i]);
        *ARRAY_PUSH(&snapshot->spaces.list) = row;
    }
}

/* Leaves the braces open for more labels. Names hold no character that a label must escape. */
static void series_begin(struct evbuffer *text, const struct listed *listed, const char *name,
                         const struct row *row)
{
    evbuffer_add_printf(text, "chatquota_%s_%s{%s=\"%s\"", listed->kind, name, listed->kind,
                        target_bare_name(&row->subject.target));
}

static void write_readings(const struct snapshot *snapshot, const struct listed *listed,
                           const char *type, const struct reading *readings, struct evbuffer *text)
{
    for (const struct reading *reading = readings; reading->name; reading++) {
        metric_begin(text, phrase_of("%s_%s", listed->kind, reading->name).text, type,
                     reading->help);
        for (size_t i = 0; i < listed->count; i++) {
            const struct row *row = &listed->rows[i];
            series_begin(text, listed, reading->name, row);
            evbuffer_add_printf(text, "} %.15g\n", reading->read(snapshot, row));
        }
    }
}

static void write_quota_uses(struct model *model, const struct snapshot *snapshot,
                             const struct listed *listed, struct evbuffer *text)
{
    metric_begin(text, phrase_of("%s_quota_used_ratio", listed->kind).text, "gauge",
                 "Attempts over the limit, in the last minute or the quota's longer window.");
    for (size_t i = 0; i < listed->count; i++) {
        const struct row *row = &listed->rows[i];
        struct quota_uses uses;
        quota_uses_read_over(model, snapshot, row, MS_PER_MINUTE, &uses);
        for (const struct quota_use *use = uses.items; use < uses.items + uses.count; use++) {
            series_begin(text, listed, "quota_used_ratio", row);
            evbuffer_add_printf(text, ",quota=\"%s\"} %.4g\n", quota_info(use->quota)->name,
                                quota_use_share(use));
        }
    }
}

static void write_labels(const struct listed *spaces, struct evbuffer *text)
{
    metric_begin(text, "space_info", "gauge", "Always 1. The label is empty if there is none.");
    for (size_t i = 0; i < spaces->count; i++) {
        const struct row *row = &spaces->rows[i];
        series_begin(text, spaces, "info", row);
        evbuffer_add_printf(text, ",label=\"");
        char *label = text_inert(row->label ? row->label : "");
        for (const char *letter = label; *letter; letter++)
            evbuffer_add_printf(text, "%s%c", strchr("\"\\", *letter) ? "\\" : "", *letter);
        free(label);
        evbuffer_add_printf(text, "\"} 1\n");
    }
}

static double oldest_urgent_s(const struct snapshot *snapshot)
{
    const struct lane_status *status = &snapshot->totals.lane_status;
    return status->urgent_waiting && status->oldest_urgent_ms
               ? (double)max_i64(snapshot->at_ms - status->oldest_urgent_ms, 0) / MS_PER_S
               : 0;
}

static void write_totals(const struct snapshot *snapshot, struct evbuffer *text)
{
    const struct row *totals = &snapshot->totals;
    for (const struct reading *gauge = gauges; gauge->name; gauge++) {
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

    metric_integer(text, "calls_muted_total", "counter", "Dropped calls that a mute took.",
                   totals->muted);
    metric_integer(text, "urgent_waiting_calls", "gauge",
                   "Urgent calls that wait or are in flight.", totals->lane_status.urgent_waiting);
    metric_begin(text, "oldest_urgent_seconds", "gauge", "The age of the oldest of those.");
    evbuffer_add_printf(text, "chatquota_oldest_urgent_seconds %.12g\n", oldest_urgent_s(snapshot));

    static const char active[] = "How many had traffic or a control in the last hour.";
    metric_integer(text, "projects_active", "gauge", active,
                   (int64_t)snapshot->projects.list.count);
    metric_integer(text, "spaces_active", "gauge", active, (int64_t)snapshot->spaces.list.count);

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

static const char clear_in_help[] =
    "The projected time until no call waits; +Inf if there is none.";

static void write_rows(struct model *model, const struct snapshot *snapshot,
                       const struct listed *listed, struct evbuffer *text)
{
    write_readings(snapshot, listed, "gauge", gauges, text);
    write_readings(snapshot, listed, "counter", counters, text);
    write_quota_uses(model, snapshot, listed, text);
    metric_begin(text, phrase_of("%s_clear_in_seconds", listed->kind).text, "gauge", clear_in_help);
    for (size_t i = 0; i < listed->count; i++) {
        const struct row *row = &listed->rows[i];
        series_begin(text, listed, "clear_in_seconds", row);
        evbuffer_add_printf(text, "} %s\n", clear_in_s(model, snapshot, row).text);
    }
}

static void write_snapshot(struct model *model, struct snapshot *snapshot, struct evbuffer *text)
{
    const struct disk_room room = disk_recorded(model_store(model));
    metric_integer(text, "disk_free_bytes", "gauge", "The room that the database has to grow.",
                   room.free_bytes);
    metric_integer(text, "disk_reserve_bytes", "gauge",
                   "With less room than this, queued calls are turned away.", room.reserve_bytes);
    write_totals(snapshot, text);
    metric_begin(text, "clear_in_seconds", "gauge", clear_in_help);
    evbuffer_add_printf(text, "chatquota_clear_in_seconds %s\n",
                        clear_in_s(model, snapshot, &snapshot->totals).text);

    add_dead_spaces(model, snapshot);
    const struct listed projects = list_rows(&snapshot->projects, "project"),
                        spaces = list_rows(&snapshot->spaces, "space");
    write_rows(model, snapshot, &projects, text);
    write_rows(model, snapshot, &spaces, text);
    write_labels(&spaces, text);
}

bool recorded_metrics_write(struct model *model, struct evbuffer *text, struct error *error)
{
    struct snapshot snapshot = {0};
    store_begin_read(model_store(model));
    const bool taken = snapshot_skim(model, AT_LIVE, &snapshot, error);
    if (taken)
        write_snapshot(model, &snapshot, text);
    snapshot_release(&snapshot);
    return store_end(model_store(model), error) && taken;
}
