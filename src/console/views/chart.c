#include "console/views/chart.h"

#include "base/timestamp.h"
#include "console/state/row_cache.h"
#include "console/ui/widgets.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* One short of a whole cell, so that the sparklines of neighbouring rows stay apart. */
    SPARK_LEVELS = 7,
    AXIS_WIDTH = 8,
    MAX_STEPS = 120,
    MIN_TICK_GAP = 12,
    /* A burst of offers goes off the scale rather than flatten all else. */
    MAX_OFFERED_OVER_SENT = 2,
    /* So does a limit that is this many times the traffic. */
    FARTHEST_LIMIT = 5,
    /* A single second has one call in a space or none, which would draw a bar code. */
    SHORTEST_AVERAGE_MS = 4000,
};

/* Of attempts refused, from which they colour a sparkline. */
#define NOTABLE_SHARE 0.2

static const struct {
    const char *name;
    int64_t span_ms;
    int64_t tick_ms; /* the closest that its labels come */
    const char *format;
} zooms[CHART_ZOOMS] = {
    {"1 min", MS_PER_MINUTE, 5 * MS_PER_S, "%T"},
    {"10 min", 10 * MS_PER_MINUTE, MS_PER_MINUTE, "%R"},
    {"1 h", MS_PER_HOUR, 5 * MS_PER_MINUTE, "%R"},
    {"24 h", MS_PER_DAY, 2 * MS_PER_HOUR, "%R"},
};

struct plot {
    const struct series *series;
    double limit; /* these two are a minute's worth; 0 for no limit */
    double top;
    int height, width;
};

size_t point_in_column(const struct series *series, int column, int width)
{
    return (size_t)column * series->count / (size_t)width;
}

int column_of_instant(const struct series *series, int64_t at_ms, int width)
{
    const int64_t span_ms = (int64_t)series->count * series->step_ms;
    return (int)min_i64((at_ms - series->from_ms) * width / span_ms, width - 1);
}

void draw_sparkline(struct pen *pen, enum role role, const struct series *series,
                    enum measure measure, double least_full)
{
    const double full = fmax(fmax(series_peak(series, measure), least_full), 1e-9);
    const int width = pen_room(pen);
    for (int column = 0; column < width; column++) {
        const struct point *point = &series->points[point_in_column(series, column, width)];
        const double value = point->values[measure];
        const bool refused =
            measure == MEASURE_SENT && point->values[MEASURE_429] >= value * NOTABLE_SHARE;
        if (point->coverage != COVERED)
            pen_repeat(pen, ROLE_FAINT, point->coverage == GATEWAY_DOWN ? "░" : " ", 1);
        else if (value <= 0)
            pen_repeat(pen, ROLE_FAINT, block_glyph(1), 1);
        else
            pen_repeat(pen, refused ? ROLE_BAD : role,
                       block_glyph(1 + (int)ceil(value / full * (SPARK_LEVELS - 1) - 1e-6)), 1);
    }
}

int64_t chart_span_ms(const struct console *console)
{
    return zooms[console->zoom].span_ms;
}

static double round_up_neatly(double value)
{
    static const double neat[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 10};
    const double magnitude = pow(10, floor(log10(value)));
    size_t i = 0;
    while (i + 1 < COUNT_OF(neat) && neat[i] * magnitude < value * (1 - 1e-9))
        i++;
    return neat[i] * magnitude;
}

/* Each line stands for a round amount, so that the labels are round too. */
static double choose_top(const struct plot *plot)
{
    const double offered = series_peak(plot->series, MEASURE_OFFERED);
    const double sent = series_peak(plot->series, MEASURE_SENT);
    const bool near_limit = plot->limit <= fmax(fmax(sent, offered), 12) * FARTHEST_LIMIT;
    const double least = fmax(fmax(sent, near_limit ? plot->limit * 1.1 : 0), plot->height);
    const double top = fmax(least, fmin(offered, least * MAX_OFFERED_OVER_SENT));
    return round_up_neatly(top / plot->height) * plot->height;
}

static int eighths_of(const struct plot *plot, double value)
{
    return (int)ceil(value / plot->top * plot->height * 8 - 1e-6);
}

/* The line, counted from the bottom, in which a value ends; -1 for zero. */
static int level_of(const struct plot *plot, double value)
{
    return (eighths_of(plot, value) + 7) / 8 - 1;
}

static void draw_cell(const struct plot *plot, const struct point *point, int level,
                      struct pen *pen)
{
    const double *values = point->values;
    const int sent = eighths_of(plot, values[MEASURE_SENT]) - 8 * level;
    const int offered_level = level_of(plot, values[MEASURE_OFFERED]);
    const double limit = values[MEASURE_LEARNED] > 0 ? values[MEASURE_LEARNED] : plot->limit;
    if (point->coverage == GATEWAY_DOWN)
        pen_repeat(pen, ROLE_FAINT, "░", 1);
    else if (level <= level_of(plot, values[MEASURE_429]))
        pen_repeat(pen, ROLE_BAD, "▒", 1);
    else if (level == plot->height - 1 && offered_level > level)
        pen_repeat(pen, ROLE_ACCENT, "▲", 1);
    else if (sent > 0)
        pen_repeat(pen, ROLE_GOOD, block_glyph(sent), 1);
    else if (level == offered_level)
        pen_repeat(pen, ROLE_ACCENT, "•", 1);
    else
        pen_repeat(pen, ROLE_WARNING, level == level_of(plot, limit) ? "╌" : " ", 1);
}

static void draw_level(const struct plot *plot, int level, struct pen pen)
{
    struct pen label = pen_take(&pen, AXIS_WIDTH - 1);
    const int limit_level = level_of(plot, plot->limit);
    const bool at_limit = level == limit_level;
    const bool labelled = at_limit || ((level + 1) % (plot->height < 12 ? 2 : 4) == 0 &&
                                       (limit_level < 0 || abs(level - limit_level) > 1));
    const double value = at_limit ? plot->limit : plot->top * (level + 1) / plot->height;
    if (labelled)
        pen_right(&label, at_limit ? ROLE_WARNING : ROLE_FAINT, "%.*f ", value < 10, value);
    pen_text(&pen, ROLE_FAINT, labelled ? "┤" : "│");

    for (int column = 0; column < plot->width; column++)
        draw_cell(plot, &plot->series->points[point_in_column(plot->series, column, plot->width)],
                  level, &pen);
}

void chart_draw_marks(struct console *console, struct pen pen, const struct target *target,
                      const struct series *series, int64_t to_ms)
{
    const struct marks marks = marks_read(console->model, target, series->from_ms, to_ms);
    for (size_t i = 0; i < marks.list.count; i++) {
        struct pen at = pen;
        const int column = column_of_instant(series, marks.list.items[i].at_ms, pen_room(&pen));
        pen_take(&at, column);
        pen_text(&at, ROLE_CONTROL, "%c", marks.list.items[i].letter);
    }
    free(marks.list.items);
}

static void draw_time_axis(struct console *console, const struct row *row, const struct plot *plot,
                           struct area area)
{
    struct pen axis = area_next_line(&area), labels = area_next_line(&area);
    struct pen origin = pen_take(&axis, AXIS_WIDTH);
    pen_right(&origin, ROLE_FAINT, "0 └");
    axis = pen_take(&axis, plot->width);
    struct pen line = axis;
    pen_repeat(&line, ROLE_FAINT, "─", plot->width);

    const struct series *series = plot->series;
    int64_t tick_ms = zooms[console->zoom].tick_ms;
    while (tick_ms * plot->width < chart_span_ms(console) * MIN_TICK_GAP)
        tick_ms += zooms[console->zoom].tick_ms;
    for (int64_t at_ms = (series->from_ms / tick_ms + 1) * tick_ms; at_ms < console->snapshot.at_ms;
         at_ms += tick_ms) {
        const struct phrase time = timestamp_local(at_ms, zooms[console->zoom].format);
        const int column = column_of_instant(series, at_ms, plot->width);
        struct pen tick = axis, label = labels;
        pen_take(&tick, column);
        pen_text(&tick, ROLE_FAINT, "┬");
        pen_take(&label, AXIS_WIDTH + column - (int)strlen(time.text) / 2);
        pen_whole(&label, ROLE_FAINT, "%s", time.text);
    }
    chart_draw_marks(console, axis, &row->subject.target, series, console->snapshot.at_ms);
}

static void draw_legend(struct console *console, const struct row *row, struct area *area)
{
    const struct quota_use *use = row_cache_fullest(console, row);
    const struct sentence title =
        console->open[console->depth] == VIEW_DETAIL
            ? sentence_of("Calls/min, last %s", zooms[console->zoom].name)
            : sentence_of("Calls/min of %s, last %s", row_heading(row), zooms[console->zoom].name);
    struct pen pen = draw_rule(area, title.text);
    pen_whole(&pen, ROLE_ACCENT, "• offered ");
    pen_whole(&pen, ROLE_GOOD, " █ sent ");
    pen_whole(&pen, ROLE_BAD, " ▒ refused ");
    if (row->lane_status.learned_per_hour)
        pen_whole(&pen, ROLE_WARNING, " ╌ learned %s ", row_learned_limit(row).text);
    else if (use && pen_whole(&pen, ROLE_WARNING, " ╌ limit %s ", rate_format(use->limit).text))
        pen_whole(&pen, ROLE_WARNING, "(%s) ", quota_info(use->quota)->name);
    pen_whole(&pen, ROLE_CONTROL, " P pause, T throttle, R resume ");
}

void chart_draw(struct console *console, const struct row *row, struct area area)
{
    draw_legend(console, row, &area);
    const struct area axis = area_take_bottom(&area, 2);
    struct plot plot = {.height = area.height, .width = area.width - AXIS_WIDTH - 1};
    if (plot.height < 1 || plot.width < 1)
        return;

    struct steps steps = steps_within(console->snapshot.at_ms, chart_span_ms(console),
                                      clamp_int(plot.width, 1, MAX_STEPS));
    steps.overlap = (size_t)((SHORTEST_AVERAGE_MS - 1) / steps.step_ms);
    plot.series = row_cache_series(console, row, FOR_CHART, steps);
    const struct quota_use *use = row_cache_fullest(console, row);
    plot.limit = use ? rate_per_s(use->limit) * 60 : 0;
    plot.top = choose_top(&plot);
    for (int level = plot.height; level-- > 0;)
        draw_level(&plot, level, area_next_line(&area));
    draw_time_axis(console, row, &plot, axis);
}
