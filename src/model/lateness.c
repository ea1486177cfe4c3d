#include "model/lateness.h"

#include "base/clock.h"

#include <stdlib.h>

struct threshold {
    int64_t from_ms, late_after_ms;
};

struct late_search {
    int64_t from_ms, to_ms;
    struct controls pauses;
    ARRAY(struct threshold) thresholds; /* newest first */
    late_visitor *visit;
    void *context;
};

static int compare_by_start(const void *left, const void *right)
{
    const struct control *a = left, *b = right;
    return (a->from_ms > b->from_ms) - (a->from_ms < b->from_ms);
}

void lateness_read_pauses(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct controls *pauses)
{
    controls_read(store, from_ms, to_ms, pauses);
    size_t kept = 0;
    for (size_t i = 0; i < pauses->list.count; i++) {
        const struct control *control = &pauses->list.items[i];
        if (control->action == CONTROL_PAUSE && control->from_ms < control_end_ms(control))
            pauses->list.items[kept++] = *control;
    }
    pauses->list.count = kept;
    if (kept)
        qsort(pauses->list.items, kept, sizeof(struct control), compare_by_start);
}

int64_t lateness_begins_ms(const struct controls *pauses, const struct place *place,
                           const char *sender, int64_t from_ms, int64_t late_after_ms)
{
    int64_t at_ms = from_ms, left_ms = late_after_ms;
    for (size_t i = 0; i < pauses->list.count; i++) {
        const struct control *pause = &pauses->list.items[i];
        if (pause->from_ms >= at_ms + left_ms)
            break;
        if (control_end_ms(pause) > at_ms && control_covers(pause, place, sender)) {
            left_ms -= max_i64(pause->from_ms - at_ms, 0);
            at_ms = control_end_ms(pause);
        }
    }
    return at_ms + left_ms;
}

/* Gives the shortest that was in force in the range. */
static int64_t read_thresholds(struct model *model, struct late_search *search)
{
    int64_t shortest_ms = NEVER;
    for (int64_t at_ms = search->to_ms;;) {
        const int64_t version = settings_version(model_store(model), at_ms);
        const int64_t late_after_ms = model_late_after_ms(model, model_config_at(model, at_ms));
        *ARRAY_PUSH(&search->thresholds) = (struct threshold){version, late_after_ms};
        shortest_ms = min_i64(shortest_ms, late_after_ms);
        if (version <= search->from_ms || version > at_ms)
            return shortest_ms;
        at_ms = version - 1;
    }
}

/* A wait is judged by the setting at its end, as the gateway's log judges it. */
static void judge_wait(void *context, const struct call_wait *wait)
{
    const struct late_search *search = context;
    size_t i = 0;
    while (i + 1 < search->thresholds.count && search->thresholds.items[i].from_ms > wait->to_ms)
        i++;
    const int64_t after_ms = search->thresholds.items[i].late_after_ms;
    const int64_t late_ms = wait->urgent
                                ? wait->from_ms + after_ms
                                : lateness_begins_ms(&search->pauses, &wait->place,
                                                     wait->sender.text, wait->from_ms, after_ms);
    if (late_ms < wait->to_ms && late_ms <= search->to_ms && wait->to_ms >= search->from_ms)
        search->visit(search->context, wait, late_ms);
}

void lateness_scan(struct model *model, int64_t from_ms, int64_t to_ms, late_visitor *visit,
                   void *context)
{
    struct store *store = model_store(model);
    struct late_search search = {
        .from_ms = from_ms, .to_ms = to_ms, .visit = visit, .context = context};
    if (record_read(store).from_logs)
        return;
    const int64_t shortest_ms = read_thresholds(model, &search);
    lateness_read_pauses(store, 0, to_ms, &search.pauses);
    failures_scan_waits(store, from_ms, to_ms, shortest_ms, judge_wait, &search);
    free(search.thresholds.items);
    free(search.pauses.list.items);
}
