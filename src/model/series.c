#include "model/series.h"

#include <math.h>
#include <stdlib.h>

struct steps steps_within(int64_t end_ms, int64_t span_ms, int most)
{
    int64_t count = max_i64(most, 1);
    for (; count > 1; count--) {
        const int64_t step_ms = span_ms / count;
        if (span_ms % count == 0 &&
            step_ms % (step_ms > MS_PER_MINUTE ? MS_PER_MINUTE : MS_PER_S) == 0)
            break;
    }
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
            [MEASURE_FAILED] =
                (double)(end->calls[OUTCOME_FAILED] - start->calls[OUTCOME_FAILED]) * per_min,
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

static int64_t point_end_ms(const struct series *series, size_t index)
{
    return min_i64(series->from_ms + ((int64_t)index + 1) * series->step_ms, series->end_ms);
}

void series_read(struct model *model, const struct subject *subject, struct steps steps,
                 struct series *series)
{
    struct store *store = model_store(model);
    const int64_t step_ms = steps.step_ms, end_ms = steps.end_ms - steps.end_ms % SAMPLE_STEP_MS;
    const int64_t last_ms = (end_ms - 1) / step_ms * step_ms;
    const int64_t window_ms = step_ms * (1 + (int64_t)steps.overlap);
    free(series->points);
    *series = (struct series){mem_zeroed(steps.count * sizeof *series->points),
                              steps.count,
                              last_ms - ((int64_t)steps.count - 1) * step_ms,
                              step_ms,
                              end_ms,
                              window_ms};

    const struct record record = record_read(store);
    struct runs runs = {0};
    runs_read(store, series->from_ms, end_ms, &runs);
    struct tally end = {.at_ms = NEVER}, start = end;
    for (size_t i = steps.count; i-- > 0;) {
        const int64_t to_ms = point_end_ms(series, i);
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

void series_read_peaks(struct model *model, const struct subject *subject, struct steps steps,
                       struct series *series)
{
    series_read(model, subject, steps, series);
    if (steps.step_ms <= MS_PER_MINUTE)
        return;
    const size_t count = (size_t)((series->end_ms - series->from_ms - 1) / MS_PER_MINUTE + 1);
    struct series minutes = {0};
    series_read(model, subject, (struct steps){steps.end_ms, MS_PER_MINUTE, count, 0}, &minutes);
    for (size_t i = 0; i < count; i++) {
        double *peaks = series->points[i / (size_t)(steps.step_ms / MS_PER_MINUTE)].values;
        for (enum measure rate = MEASURE_OFFERED; rate <= MEASURE_FAILED; rate++)
            peaks[rate] = fmax(i % (size_t)(steps.step_ms / MS_PER_MINUTE) ? peaks[rate] : 0,
                               minutes.points[i].values[rate]);
    }
    free(minutes.points);
}

void series_add_failures(struct series *series, const struct subject *subject,
                         const struct latest_failures *failures)
{
    const double each = (double)MS_PER_MINUTE / (double)series->window_ms;
    double *faults = mem_zeroed(series->count * sizeof *faults);
    for (size_t k = 0; k < failures->list.count; k++) {
        const struct latest_failure *failure = &failures->list.items[k];
        if (!latest_failure_is_of(failure, subject) || failure->at_ms > series->end_ms)
            continue;
        for (size_t i =
                 (size_t)(max_i64(failure->at_ms - series->from_ms - 1, 0) / series->step_ms);
             i < series->count && point_end_ms(series, i) - series->window_ms < failure->at_ms; i++)
            *(failure->end_reason == END_NONE ? &faults[i]
                                              : &series->points[i].values[MEASURE_FAILED]) += each;
    }
    for (size_t i = 0; i < series->count; i++)
        series->points[i].values[MEASURE_FAILED] =
            fmax(series->points[i].values[MEASURE_FAILED], faults[i]);
    free(faults);
}

static bool throttles_row(const struct control *control, const struct row *row)
{
    const struct hold *hold = &row->lane_status.hold;
    const bool holds = hold->kind == HOLD_THROTTLE && !hold->of_sender &&
                       target_equals(&hold->owner, &control->target) &&
                       target_kind(&control->target) < target_kind(&row->subject.target);
    return control->action == CONTROL_THROTTLE && !control->sender.text[0] &&
           (holds || row_is_within(row, &control->target));
}

void series_add_throttles(struct model *model, const struct row *row, double quota_per_min,
                          struct series *series)
{
    struct controls controls = {0};
    controls_read(model_store(model), series->from_ms, series->end_ms, &controls);
    for (size_t k = 0; k < controls.list.count; k++) {
        const struct control *control = &controls.list.items[k];
        if (!throttles_row(control, row))
            continue;
        const struct throttle *throttle = &control->throttle;
        const double per_min = throttle->percent > 0 ? quota_per_min * throttle->percent / 100
                                                     : rate_per_s(throttle->rate) * 60;
        for (size_t i = 0; per_min > 0 && i < series->count; i++) {
            double *lowest = &series->points[i].values[MEASURE_THROTTLE];
            const int64_t at_ms = point_end_ms(series, i);
            if (control->from_ms <= at_ms && at_ms < control_end_ms(control))
                *lowest = *lowest > 0 ? fmin(*lowest, per_min) : per_min;
        }
    }
    free(controls.list.items);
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
            *ARRAY_PUSH(&marks.list) = (struct mark){control->from_ms, "PTUM"[control->action]};
        if (control_end_ms(control) <= to_ms)
            *ARRAY_PUSH(&marks.list) = (struct mark){control_end_ms(control), 'R'};
    }
    free(controls.list.items);
    return marks;
}
