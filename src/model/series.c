#include "model/series.h"

#include <math.h>
#include <stdlib.h>

struct steps steps_within(int64_t end_ms, int64_t span_ms, int most)
{
    int64_t count = max_i64(most, 1);
    while (count > 1 && span_ms % (count * MS_PER_S))
        count--;
    return (struct steps){end_ms, span_ms / count, (size_t)count, 0};
}

static struct point point_between(const struct tally *start, const struct tally *end,
                                  int64_t step_ms)
{
    const double per_min = (double)MS_PER_MINUTE / (double)step_ms;
    return (struct point){
        .values = {
            [MEASURE_OFFERED] = (double)(tally_accepted(end) - tally_accepted(start)) * per_min,
            [MEASURE_SENT] = (double)(end->attempts - start->attempts) * per_min,
            [MEASURE_429] = (double)(end->http_429 - start->http_429) * per_min,
            [MEASURE_WAITING] = (double)end->calls[OUTCOME_WAITING],
            [MEASURE_LEARNED] = (double)end->lane_status.learned_per_hour / 60,
        }};
}

static enum coverage coverage_of(const struct record *record, const struct runs *runs,
                                 int64_t from_ms, int64_t to_ms)
{
    if (to_ms < record->history_from_ms)
        return BEFORE_HISTORY;
    bool covered = record->from_logs;
    for (size_t i = 0; !covered && i < runs->list.count; i++)
        covered = runs->list.items[i].started_ms <= to_ms && runs->list.items[i].seen_ms > from_ms;
    return covered ? COVERED : GATEWAY_DOWN;
}

/* Where nothing changed, the tally at hand serves for an earlier instant too. */
static void rewind_tally(struct store *store, const struct subject *subject, int64_t at_ms,
                         struct tally *tally)
{
    if (tally->at_ms > at_ms)
        tally_at(store, subject, at_ms, tally);
}

void series_read(struct model *model, const struct subject *subject, struct steps steps,
                 struct series *series)
{
    struct store *store = model_store(model);
    const int64_t step_ms = steps.step_ms, end_ms = steps.end_ms - steps.end_ms % SAMPLE_STEP_MS;
    const int64_t last_ms = (end_ms - 1) / step_ms * step_ms;
    free(series->points);
    *series = (struct series){mem_zeroed(steps.count * sizeof *series->points), steps.count,
                              last_ms - ((int64_t)steps.count - 1) * step_ms, step_ms};

    const struct record record = record_read(store);
    struct runs runs = {0};
    runs_read(store, series->from_ms, end_ms, &runs);
    struct tally end = {.at_ms = NEVER}, start = end;
    const int64_t window_ms = step_ms * (1 + (int64_t)steps.overlap);
    for (size_t i = steps.count; i-- > 0;) {
        const int64_t to_ms = min_i64(series->from_ms + ((int64_t)i + 1) * step_ms, end_ms);
        /* A point begins where the one before ends, unless it is the last, which is not over. */
        if (!steps.overlap && i + 2 < steps.count)
            end = start;
        rewind_tally(store, subject, to_ms, &end);
        rewind_tally(store, subject, to_ms - window_ms, &start);
        series->points[i] = point_between(&start, &end, window_ms);
        series->points[i].coverage = coverage_of(&record, &runs, to_ms - step_ms, to_ms);
    }
    free(runs.list.items);
}

double series_peak(const struct series *series, enum measure measure)
{
    double peak = 0;
    for (size_t i = 0; i < series->count; i++)
        peak = fmax(peak, series->points[i].values[measure]);
    return peak;
}

struct marks marks_read(struct model *model, const struct target *target, int64_t from_ms,
                        int64_t to_ms)
{
    struct marks marks = {0};
    struct controls controls = {0};
    controls_read(model_store(model), from_ms, to_ms, &controls);
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *control = &controls.list.items[i];
        if (target_kind(target) != TARGET_ALL && target_kind(&control->target) != TARGET_ALL &&
            !target_equals(target, &control->target))
            continue;
        if (control->from_ms >= from_ms)
            *ARRAY_PUSH(&marks.list) =
                (struct mark){control->from_ms, control->action == CONTROL_PAUSE ? 'P' : 'T'};
        if (control_end_ms(control) <= to_ms)
            *ARRAY_PUSH(&marks.list) = (struct mark){control_end_ms(control), 'R'};
    }
    free(controls.list.items);
    return marks;
}
