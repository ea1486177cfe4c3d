#include "console/views/chart.h"

#include "base/timestamp.h"
#include "console/state/row_cache.h"
#include "console/ui/widgets.h"

#include <assert.h>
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

/* Of attempts that went wrong, from which they colour a sparkline. */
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

/* How high each thing is drawn at one point, in lines from the bottom; -1 for not at all. */
struct levels {
    int offered, rate_limited, failed, limit;
    int sent_eighths;
};

struct plot {
    const struct series *series;
    double quota, limit, top; /* a minute's worth; the limit is the lowest now, and 0 is none */
    int height, width;
    struct levels levels[MAX_STEPS];
};

/* Cells that are alike, to be drawn in one stroke. */
struct cells {
    enum role role;
    const char *glyph; /* NULL leaves them blank */
    int count;
};

static void cells_draw(struct pen *pen, const struct cells *cells)
{
    if (cells->glyph)
        pen_repeat(pen, cells->role, cells->glyph, cells->count);
    else
        pen_take(pen, cells->count);
}

static void cells_add(struct pen *pen, struct cells *pending, struct cells more)
{
    if (more.glyph != pending->glyph || more.role != pending->role) {
        cells_draw(pen, pending);
        *pending = more;
    } else {
        pending->count += more.count;
    }
}

/* How many of the columns show that point. */
static int columns_of_point(const struct series *series, size_t index, int width)
{
    assert(index < series->count);
    const size_t count = series->count, all = (size_t)width;
    return (int)(((index + 1) * all + count - 1) / count - (index * all + count - 1) / count);
}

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
    struct cells pending = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct point *point = &series->points[i];
        const double value = point->values[measure];
        const double wrong = measure == MEASURE_SENT
                                 ? point->values[MEASURE_429] + point->values[MEASURE_FAILED]
                                 : 0;
        struct cells cells = {wrong > 0 && wrong >= value * NOTABLE_SHARE ? ROLE_BAD
                              : value > 0                                 ? role
                                                                          : ROLE_FAINT,
                              block_glyph(1 + (int)ceil(value / full * (SPARK_LEVELS - 1) - 1e-6)),
                              columns_of_point(series, i, width)};
        if (point->coverage != COVERED)
            cells = (struct cells){ROLE_FAINT, point->coverage == GATEWAY_DOWN ? "░" : NULL,
                                   cells.count};
        cells_add(pen, &pending, cells);
    }
    cells_draw(pen, &pending);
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

/* The quota, unless a learned limit or a throttle is lower. 0 for none. */
static double limit_at(const struct plot *plot, const struct point *point)
{
    double limit = plot->quota;
    for (enum measure measure = MEASURE_LEARNED; measure <= MEASURE_THROTTLE; measure++)
        if (point->values[measure] > 0 && (limit <= 0 || point->values[measure] < limit))
            limit = point->values[measure];
    return limit;
}

static struct levels levels_of(const struct plot *plot, const struct point *point)
{
    const double *values = point->values;
    return (struct levels){
        level_of(plot, values[MEASURE_OFFERED]), level_of(plot, values[MEASURE_429]),
        level_of(plot, values[MEASURE_FAILED]), level_of(plot, limit_at(plot, point)),
        eighths_of(plot, values[MEASURE_SENT])};
}

static struct cells cells_of(const struct plot *plot, size_t index, int level)
{
    const struct levels *levels = &plot->levels[index];
    const int count = columns_of_point(plot->series, index, plot->width);
    if (plot->series->points[index].coverage == GATEWAY_DOWN)
        return (struct cells){ROLE_FAINT, "░", count};
    if (level <= levels->rate_limited || level <= levels->failed)
        return (struct cells){ROLE_BAD, level <= levels->rate_limited ? "▒" : "▓", count};
    if (level == plot->height - 1 && levels->offered > level)
        return (struct cells){ROLE_ACCENT, "▲", count};
    if (levels->sent_eighths > 8 * level)
        return (struct cells){ROLE_GOOD, block_glyph(levels->sent_eighths - 8 * level), count};
    if (level == levels->offered)
        return (struct cells){ROLE_ACCENT, "•", count};
    return (struct cells){ROLE_WARNING, level == levels->limit ? "╌" : NULL, count};
}

/* Beside the first of the marks for offers above the top line, or else over them. */
static void draw_peak(const struct plot *plot, struct pen pen)
{
    int column = 0;
    size_t first = 0;
    for (; first < plot->series->count && plot->levels[first].offered < plot->height; first++)
        column += columns_of_point(plot->series, first, plot->width);
    if (first == plot->series->count)
        return;
    const struct phrase peak =
        phrase_of(" offered up to %.0f/min ", series_peak(plot->series, MEASURE_OFFERED));
    const int width = (int)strlen(peak.text);
    pen_take(&pen, column >= width ? column - width : column + 3);
    pen_text(&pen, ROLE_ACCENT, "%s", peak.text);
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

    const struct pen start = pen;
    struct cells pending = {0};
    for (size_t i = 0; i < plot->series->count; i++)
        cells_add(&pen, &pending, cells_of(plot, i, level));
    cells_draw(&pen, &pending);
    if (level == plot->height - 1)
        draw_peak(plot, start);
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

static void draw_limit_legend(struct console *console, const struct row *row,
                              const struct plot *plot, struct pen *pen)
{
    const struct point *now = &plot->series->points[plot->series->count - 1];
    const struct quota_use *use = row_cache_fullest(console, row);
    if (plot->limit > 0 && plot->limit != plot->quota)
        pen_whole(pen, ROLE_WARNING, " ╌ %s %.*f/min ",
                  plot->limit == now->values[MEASURE_THROTTLE] ? "throttle" : "learned",
                  plot->limit < 10, plot->limit);
    else if (use && pen_whole(pen, ROLE_WARNING, " ╌ limit %s ", rate_format(use->limit).text))
        pen_whole(pen, ROLE_WARNING, "(%s) ", quota_info(use->quota)->name);
}

static void draw_legend(struct console *console, const struct row *row, const struct plot *plot,
                        struct area area)
{
    const char *what = plot->series->step_ms > MS_PER_MINUTE ? "Peak calls/min" : "Calls/min";
    const struct sentence title =
        console->open[console->depth] == VIEW_DETAIL
            ? sentence_of("%s, last %s", what, zooms[console->zoom].name)
            : sentence_of("%s of %s, last %s", what, row_heading(row), zooms[console->zoom].name);
    struct pen pen = draw_rule(&area, title.text);
    pen_whole(&pen, ROLE_ACCENT, "• offered ");
    pen_whole(&pen, ROLE_GOOD, " █ sent ");
    if (series_peak(plot->series, MEASURE_429) > 0)
        pen_whole(&pen, ROLE_BAD, " ▒ 429 ");
    if (series_peak(plot->series, MEASURE_FAILED) > 0)
        pen_whole(&pen, ROLE_BAD, " ▓ failed ");
    draw_limit_legend(console, row, plot, &pen);
    pen_whole(&pen, ROLE_CONTROL, " P pause, T throttle, U mute, M merge, R resume ");
}

void chart_draw(struct console *console, const struct row *row, struct area area)
{
    const struct area legend = area_take_top(&area, 1), axis = area_take_bottom(&area, 2);
    struct plot plot = {.height = area.height, .width = area.width - AXIS_WIDTH - 1};
    if (plot.height < 1 || plot.width < 1)
        return;

    struct steps steps = steps_within(console->snapshot.at_ms, chart_span_ms(console),
                                      clamp_int(plot.width, 1, MAX_STEPS));
    steps.overlap = (size_t)((SHORTEST_AVERAGE_MS - 1) / steps.step_ms);
    plot.series = row_cache_series(console, row, FOR_CHART, steps);
    const struct quota_use *use = row_cache_fullest(console, row);
    plot.quota = use ? rate_per_s(use->limit) * 60 : 0;
    plot.limit = limit_at(&plot, &plot.series->points[plot.series->count - 1]);
    plot.top = choose_top(&plot);
    for (size_t i = 0; i < plot.series->count; i++)
        plot.levels[i] = levels_of(&plot, &plot.series->points[i]);

    draw_legend(console, row, &plot, legend);
    for (int level = plot.height; level-- > 0;)
        draw_level(&plot, level, area_next_line(&area));
    draw_time_axis(console, row, &plot, axis);
}
