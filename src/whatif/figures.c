#include "whatif/figures.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    /* A queue has cleared once it stays empty for this long. */
    CLEAR_AFTER_MS = 1000,
    /* Waits are alike if they are within this, or within a tenth. */
    ALIKE_WITHIN_MS = 1000,
};

static struct compared *row_of(struct comparison *comparison, const struct place *place)
{
    const struct target target = place_target(place);
    struct compared *row = map_get_text(&comparison->by_name, target.name);
    if (!row) {
        row = *ARRAY_PUSH(&comparison->rows) = mem_zeroed(sizeof *row);
        row->target = target;
        map_put_text(&comparison->by_name, target.name, row);
    }
    return row;
}

/* Gives the length of the period that the call is part of, so far. */
static int64_t extend_period(struct compared *row, enum side side, struct busy_period period)
{
    for (size_t *count = &row->periods[side].count; *count; --*count) {
        const struct busy_period *last = &row->periods[side].items[*count - 1];
        if (last->to_ms + CLEAR_AFTER_MS < period.from_ms)
            break;
        period = (struct busy_period){min_i64(last->from_ms, period.from_ms),
                                      max_i64(last->to_ms, period.to_ms)};
    }
    *ARRAY_PUSH(&row->periods[side]) = period;
    return period.to_ms - period.from_ms;
}

static void count(struct figures *figures, const struct call_result *call, int64_t period_ms)
{
    figures->calls++;
    figures->delivered += call->outcome == OUTCOME_DELIVERED;
    figures->http_429 += call->http_429;
    figures->total_wait_ms += call->ended_ms - call->accepted_ms;
    figures->merged += call->merged;
    if (call->ended_ms - call->accepted_ms > figures->max_wait_ms) {
        figures->max_wait_ms = call->ended_ms - call->accepted_ms;
        figures->max_wait_from_ms = call->accepted_ms;
    }
    figures->drain_ms = max_i64(figures->drain_ms, period_ms);
}

bool figures_differ(const struct figures *a, const struct figures *b)
{
    return a->delivered != b->delivered || a->http_429 != b->http_429 ||
           llabs(a->max_wait_ms - b->max_wait_ms) > max_i64(ALIKE_WITHIN_MS, a->max_wait_ms / 10);
}

void comparison_add(struct comparison *comparison, enum side side, const struct call_result *call)
{
    struct compared *row = row_of(comparison, call->place);
    const int64_t period_ms =
        call->muted
            ? 0
            : extend_period(row, side, (struct busy_period){call->accepted_ms, call->ended_ms});
    count(&row->sides[side], call, period_ms);
    count(&comparison->totals[side], call, period_ms);
}

bool comparison_may_feel(const struct comparison *comparison, const struct target *target)
{
    return target_kind(target) != TARGET_SPACE || map_get_text(&comparison->by_name, target->name);
}

static int worst_first(const void *left, const void *right)
{
    const struct compared *a = *(struct compared *const *)left;
    const struct compared *b = *(struct compared *const *)right;
    int64_t more = b->sides[SIDE_RECORDED].http_429 - a->sides[SIDE_RECORDED].http_429;
    if (!more)
        more = b->sides[SIDE_SIMULATED].max_wait_ms - a->sides[SIDE_SIMULATED].max_wait_ms;
    return more ? (more > 0) - (more < 0) : strcmp(a->target.name, b->target.name);
}

void comparison_sort(struct comparison *comparison)
{
    if (comparison->rows.count)
        qsort(comparison->rows.items, comparison->rows.count, sizeof(struct compared *),
              worst_first);
}

static void free_row(void *value)
{
    struct compared *row = value;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(row->periods[side].items);
    free(row);
}

void comparison_release(struct comparison *comparison)
{
    map_clear(&comparison->by_name, free_row);
    free(comparison->rows.items);
}
