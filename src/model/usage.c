#include "model/usage.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct usage_gathering {
    struct store *store;
    struct usage_report *report;
    struct map lines; /* by subject and quota */
};

static int64_t key_of(const struct usage_row *row)
{
    return row->subject_id * QUOTA_COUNT + row->quota;
}

static void add_row(void *context, const struct usage_row *row, bool rolled_up)
{
    struct usage_gathering *gathering = context;
    const int64_t key = key_of(row);
    struct usage_line *line = map_get(&gathering->lines, &key, sizeof key);
    if (!line) {
        struct target target;
        if (!usage_subject(gathering->store, row->subject_id, &target))
            return;
        line = mem_zeroed(sizeof *line);
        *line = (struct usage_line){
            .target = target, .subject_id = row->subject_id, .quota = row->quota};
        map_put(&gathering->lines, &key, sizeof key, line);
        *ARRAY_PUSH(&gathering->report->lines) = line;
    }
    usage_figures_add(&line->figures, &row->figures);
    if (!rolled_up)
        *ARRAY_PUSH(&line->unrolled_hours) = *row;
}

static void add_row_before(void *context, const struct usage_row *row, bool rolled_up)
{
    (void)rolled_up;
    const struct usage_gathering *gathering = context;
    const int64_t key = key_of(row);
    struct usage_line *line = map_get(&gathering->lines, &key, sizeof key);
    if (line)
        usage_figures_add(&line->before, &row->figures);
}

double usage_share(const struct usage_figures *figures)
{
    return figures->limit_per_min > 0 ? (double)figures->peak / (double)figures->limit_per_min : 0;
}

/* Pacing holds many at their limit, and of those the one that was offered most is worst off. */
static int closest_first(const void *left, const void *right)
{
    const struct usage_line *a = *(struct usage_line *const *)left,
                            *b = *(struct usage_line *const *)right;
    const double shares[] = {usage_share(&a->figures), usage_share(&b->figures)};
    if (shares[0] != shares[1])
        return shares[0] < shares[1] ? 1 : -1;
    if (a->figures.peak_offered != b->figures.peak_offered)
        return a->figures.peak_offered < b->figures.peak_offered ? 1 : -1;
    const int by_name = strcmp(a->target.name, b->target.name);
    return by_name ? by_name : (int)a->quota - (int)b->quota;
}

/* A period may start or end at a whole minute while that hour's history lasts, else at an hour. */
static int64_t edge_at(struct store *store, int64_t at_ms, bool rounds_up)
{
    const struct usage_extent extent = usage_extent(store);
    const int64_t history_from_ms = record_read(store).history_from_ms;
    const bool is_pruned = history_from_ms > extent.from_ms && at_ms > extent.from_ms &&
                           at_ms - at_ms % MS_PER_HOUR < history_from_ms;
    const int64_t step_ms = is_pruned ? MS_PER_HOUR : MS_PER_MINUTE;
    return (max_i64(at_ms, 0) + (rounds_up ? step_ms - 1 : 0)) / step_ms * step_ms;
}

void usage_report_read(struct model *model, int64_t from_ms, int64_t to_ms,
                       struct usage_report *report)
{
    struct store *store = model_store(model);
    const int64_t first_ms = usage_extent(store).from_ms;
    const int64_t end_ms = (model_present(model).now_ms / MS_PER_MINUTE + 1) * MS_PER_MINUTE;
    usage_report_release(report);
    report->from_ms = edge_at(store, from_ms ? from_ms : first_ms, false);
    report->to_ms = to_ms == NEVER ? end_ms : edge_at(store, to_ms, true);
    report->widened = (from_ms && from_ms - report->from_ms >= MS_PER_MINUTE) ||
                      report->to_ms - to_ms >= MS_PER_MINUTE;
    report->has_before = report->from_ms > first_ms;

    struct usage_gathering gathering = {.store = store, .report = report};
    usage_each(store, report->from_ms, report->to_ms, add_row, &gathering);
    if (report->has_before && report->lines.count)
        usage_each(store, edge_at(store, 2 * report->from_ms - report->to_ms, false),
                   report->from_ms, add_row_before, &gathering);
    map_clear(&gathering.lines, NULL);
    if (report->lines.count)
        qsort(report->lines.items, report->lines.count, sizeof(struct usage_line *), closest_first);
}

void usage_report_release(struct usage_report *report)
{
    for (size_t i = 0; i < report->lines.count; i++) {
        free(report->lines.items[i]->unrolled_hours.items);
        free(report->lines.items[i]);
    }
    free(report->lines.items);
    *report = (struct usage_report){0};
}

double usage_hour_share(struct model *model, const struct usage_line *line, int64_t hour_ms)
{
    struct usage_figures hour =
        usage_of_hour(model_store(model), line->subject_id, line->quota, hour_ms);
    for (size_t i = 0; i < line->unrolled_hours.count; i++)
        if (line->unrolled_hours.items[i].start_ms == hour_ms)
            usage_figures_add(&hour, &line->unrolled_hours.items[i].figures);
    return hour.peak ? usage_share(&hour) : -1;
}

struct phrase usage_change(const struct usage_report *report, const struct usage_line *line)
{
    if (!report->has_before || !line->before.peak)
        return phrase_of("%s", report->has_before && line->figures.peak ? "new" : "-");
    return phrase_of("%+ld%%",
                     lround((double)line->figures.peak * 100 / (double)line->before.peak) - 100);
}
