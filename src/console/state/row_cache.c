#include "console/state/row_cache.h"

#include <stdlib.h>

struct cached_row {
    bool has_diagnosis, has_quotas, has_share;
    struct backlog_share share;
    struct diagnosis diagnosis;
    struct quota_uses quotas;
    struct series series[SERIES_USE_COUNT];
};

static struct cached_row *cached_row(struct console *console, const struct row *row)
{
    struct cached_row *cached = map_get_text(&console->row_cache, row->subject.target.name);
    if (!cached) {
        cached = mem_zeroed(sizeof *cached);
        map_put_text(&console->row_cache, row->subject.target.name, cached);
    }
    return cached;
}

const struct diagnosis *row_cache_diagnosis(struct console *console, const struct row *row)
{
    struct cached_row *cached = cached_row(console, row);
    if (!cached->has_diagnosis)
        diagnose(console->model, &console->snapshot, row, &cached->diagnosis);
    cached->has_diagnosis = true;
    return &cached->diagnosis;
}

const struct backlog_share *row_cache_main_share(struct console *console, const struct row *row)
{
    struct cached_row *cached = cached_row(console, row);
    if (!cached->has_share)
        cached->share =
            senders_main_share(console->model, &console->snapshot, &console->census, row);
    cached->has_share = true;
    return &cached->share;
}

const struct quota_uses *row_cache_quotas(struct console *console, const struct row *row)
{
    struct cached_row *cached = cached_row(console, row);
    if (!cached->has_quotas)
        quota_uses_read(console->model, &console->snapshot, row, &cached->quotas);
    cached->has_quotas = true;
    return &cached->quotas;
}

const struct quota_use *row_cache_fullest(struct console *console, const struct row *row)
{
    const struct quota_uses *uses = row_cache_quotas(console, row);
    return quota_use_fullest(uses->items, uses->count);
}

static void read_chart(struct console *console, const struct row *row, struct steps steps,
                       struct series *series)
{
    series_read_peaks(console->model, &row->subject, steps, series);
    struct latest_failures failures = {0};
    latest_failures_read(model_store(console->model), series->from_ms - series->window_ms,
                         series->end_ms, &failures);
    series_add_failures(series, &row->subject, &failures);
    free(failures.list.items);
    const struct quota_use *use = row_cache_fullest(console, row);
    series_add_throttles(console->model, row, use ? rate_per_s(use->limit) * 60 : 0, series);
}

const struct series *row_cache_series(struct console *console, const struct row *row,
                                      enum series_use use, struct steps steps)
{
    struct series *series = &cached_row(console, row)->series[use];
    if (series->count == steps.count && series->step_ms == steps.step_ms)
        return series;
    if (use == FOR_CHART)
        read_chart(console, row, steps, series);
    else
        series_read(console->model, &row->subject, steps, series);
    if (use == FOR_SPARKLINE)
        series_add_failures(series, &row->subject, &console->snapshot.failures);
    return series;
}

const struct series *row_cache_last_minute(struct console *console, const struct row *row,
                                           int width)
{
    const struct steps steps = steps_within(console->snapshot.at_ms, MS_PER_MINUTE, width);
    return row_cache_series(console, row, FOR_SPARKLINE, steps);
}

static void free_cached_row(void *value)
{
    struct cached_row *cached = value;
    for (enum series_use use = 0; use < SERIES_USE_COUNT; use++)
        free(cached->series[use].points);
    free(cached);
}

void row_cache_clear(struct console *console)
{
    map_clear(&console->row_cache, free_cached_row);
    census_clear(&console->census);
}
