#include "console/views/timeline.h"

#include "base/timestamp.h"
#include "console/state/replay.h"
#include "console/state/row_cache.h"
#include "console/ui/widgets.h"
#include "console/views/chart.h"
#include "store/traffic.h"

#include <math.h>

enum {
    MIN_HEIGHT = 8,
    MIN_HEIGHT_WITH_BACKLOG = 14,
    LABEL_WIDTH = 10,
    MIN_FULL_BACKLOG = 10, /* so that a call or two in flight do not fill the line */
    /* It shows all of the history or, if that is longer, what plays in this time. */
    PLAYING_TIME_MS = MS_PER_HOUR,
};

static struct steps choose_steps(const struct console *console, int width)
{
    const struct present *present = &console->snapshot.present;
    const int64_t from_ms = present->record.history_from_ms, to_ms = present->at_ms;
    const double speed = console->playback.speed > 1 ? console->playback.speed : 1;
    const int64_t span_ms = min_i64(to_ms - from_ms, (int64_t)(speed * PLAYING_TIME_MS));
    const int64_t step_ms = (span_ms / (width - 1) / SAMPLE_STEP_MS + 1) * SAMPLE_STEP_MS;

    /* It turns by half pages, which keeps the instant away from both ends. */
    const int64_t half_ms = width / 2 * step_ms, first_ms = from_ms / step_ms * step_ms;
    const int64_t page_ms = (console->snapshot.at_ms - half_ms / 2) / half_ms * half_ms;
    const int64_t end_ms = min_i64(max_i64(page_ms, first_ms) + width * step_ms, to_ms);
    const int64_t count = min_i64((end_ms - first_ms + step_ms - 1) / step_ms, width);
    return (struct steps){end_ms, step_ms, (size_t)max_i64(count, 1), 0};
}

static void draw_ends(struct pen *pen, const char *format, const struct series *series,
                      int64_t end_ms, int64_t start_ms)
{
    struct pen start = pen_take(pen, LABEL_WIDTH), end = pen_take_end(pen, LABEL_WIDTH);
    pen_right(&start, ROLE_FAINT, "%s ",
              timestamp_local(max_i64(series->from_ms, start_ms), format).text);
    pen_text(&end, ROLE_FAINT, " %s", timestamp_local(end_ms, format).text);
}

static void draw_backlog(struct pen pen, const struct series *series)
{
    pen_fill(&pen, GROUND_BAND);
    struct pen start = pen_take(&pen, LABEL_WIDTH), end = pen_take_end(&pen, LABEL_WIDTH);
    pen_right(&start, ROLE_FAINT, "waiting ");
    pen_text(&end, ROLE_FAINT, " max ");
    struct pen peak = pen_take(&end, LABEL_WIDTH / 2 - 1);
    draw_count(&peak, ROLE_FAINT, llround(series_peak(series, MEASURE_WAITING)));
    draw_sparkline(&pen, ROLE_WARNING, series, MEASURE_WAITING, MIN_FULL_BACKLOG);
}

static int64_t dropped_by_order(const struct tally *tally)
{
    return tally->calls[OUTCOME_DROPPED] - tally->muted;
}

/* Losses matter more than the marks of controls, and so are drawn over them. */
static void draw_losses(struct store *store, struct pen line, const struct subject *all,
                        const struct series *series, int64_t end_ms)
{
    const int width = pen_room(&line);
    struct tally before, after;
    tally_at(store, all, series->from_ms, &before);
    for (size_t i = 0; i < series->count; i++, before = after) {
        const int64_t from_ms = series->from_ms + (int64_t)i * series->step_ms;
        const int64_t to_ms = min_i64(from_ms + series->step_ms, end_ms);
        tally_at(store, all, to_ms, &after);
        const bool died = traffic_has_death(store, from_ms, to_ms);
        if (!died && dropped_by_order(&after) == dropped_by_order(&before))
            continue;
        struct pen cell = line;
        pen_take(&cell, column_of_instant(series, from_ms + series->step_ms / 2, width));
        pen_text(&cell, ROLE_BAD, died ? "X" : "D");
    }
}

void timeline_draw(struct console *console, struct area *area)
{
    const int width = area->width - 2 * LABEL_WIDTH;
    if (area->height < MIN_HEIGHT || width < 2)
        return;
    const struct snapshot *snapshot = &console->snapshot;
    const struct steps steps = choose_steps(console, width);
    /* Before the first call, the snapshot's totals are of no subject yet. */
    const struct row all = {.subject = subject_find(model_store(console->model),
                                                    &snapshot->totals.subject.target, NULL)};
    const struct series *series = row_cache_series(console, &all, FOR_TIMELINE, steps);

    const bool shows_backlog =
        !snapshot->present.record.from_logs && area->height >= MIN_HEIGHT_WITH_BACKLOG;
    struct area lines = area_take_bottom(area, shows_backlog ? 3 : 2);
    if (shows_backlog)
        draw_backlog(area_next_line(&lines), series);
    struct pen traffic = area_next_line(&lines), marks = area_next_line(&lines);
    pen_fill(&traffic, GROUND_BAND);
    pen_fill(&marks, GROUND_BAND);
    const int64_t start_ms = snapshot->present.record.history_from_ms;
    draw_ends(&traffic, "%b %d", series, steps.end_ms, start_ms);
    draw_ends(&marks, "%T", series, steps.end_ms, start_ms);
    struct pen spark = traffic, line = marks;
    draw_sparkline(&spark, ROLE_GOOD, series, MEASURE_SENT, 0);
    for (int column = 0; column < width; column++) {
        const size_t i = point_in_column(series, column, width);
        const int64_t at_ms = series->from_ms + (int64_t)i * series->step_ms;
        const bool rate_limited = series->points[i].values[MEASURE_429] > 0;
        struct pen cell = pen_take(&line, 1);
        console_add_hotspot(console, cell, replay_go_to, at_ms);
        console_add_hotspot(console, pen_take(&traffic, 1), replay_go_to, at_ms);
        pen_text(&cell, rate_limited ? ROLE_BAD : ROLE_FAINT, rate_limited ? "!" : "─");
    }
    chart_draw_marks(console, marks, &all.subject.target, series, steps.end_ms);
    draw_losses(model_store(console->model), marks, &all.subject, series, steps.end_ms);

    pen_take(&marks, column_of_instant(series, snapshot->at_ms, width));
    marks.ground = GROUND_BADGE;
    pen_text(&marks, ROLE_WARNING, "▲");
}
