/* How close the last thirty days came to each quota, with a heat map. Enter replays the peak. */
#include "model/usage.h"

#include "base/timestamp.h"
#include "console/state/replay.h"
#include "console/ui/widgets.h"
#include "console/views/views.h"

#include <inttypes.h>
#include <math.h>

enum {
    DAYS = 30,
    HOURS = 24,
    RELOAD_MS = 2000,
    /* A file with no rollup can be slow to count, and is then counted less often. */
    IDLE_PER_RELOAD = 20,
    MIN_TABLE_HEIGHT = 5,
    MAP_FRAME_HEIGHT = 3, /* the rule, the dates and the legend */
    HOUR_LABEL_WIDTH = 7,
};

struct usage_page {
    struct usage_report report;
    int64_t counted_to_ms; /* the end of the history then */
    int64_t reload_ms;     /* by the steady clock */
    const struct usage_line *mapped;
    double shares[DAYS][HOURS]; /* of that line, by local day and hour; -1 for no attempt */
    int64_t first_day;          /* counted from the epoch, in the local zone */
};

static const struct usage_report *report_of(const struct console *console)
{
    return &((const struct usage_page *)console->pages[VIEW_USAGE].data)->report;
}

static enum role role_of(double share)
{
    return share > 1 ? ROLE_BAD : share > 0.8 ? ROLE_WARNING : ROLE_GOOD;
}

static void draw_target(struct console *console, struct pen *pen, const void *item)
{
    pen_text(pen, ROLE_STRONG, "%s",
             console_title(console, &((const struct usage_line *)item)->target));
}

/* The target says whether it is a space's or a project's. */
static void draw_quota(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const char *name = quota_info(((const struct usage_line *)item)->quota)->name;
    pen_text(pen, ROLE_PLAIN, "%s", strchr(name, '_') + 1);
}

static void draw_used(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const double share = usage_share(&((const struct usage_line *)item)->figures);
    pen_right(pen, role_of(share), "%.0f%%", fmin(share * 100, 9999));
}

static void draw_peak_at(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct usage_figures *figures = &((const struct usage_line *)item)->figures;
    pen_right(pen, ROLE_PLAIN, "%s",
              figures->peak ? timestamp_local(figures->peak_ms, "%m-%d %R").text : "-");
}

static void draw_change(struct console *console, struct pen *pen, const void *item)
{
    pen_right(pen, ROLE_PLAIN, "%s", usage_change(report_of(console), item).text);
}

COUNT_COLUMN(limit, struct usage_line, figures.limit_per_min, ROLE_PLAIN)
COUNT_COLUMN(peak, struct usage_line, figures.peak, ROLE_PLAIN)
COUNT_COLUMN(offered, struct usage_line, figures.peak_offered, ROLE_PLAIN)
COUNT_COLUMN(over_80, struct usage_line, figures.minutes_over_80, ROLE_WARNING)
COUNT_COLUMN(http_429, struct usage_line, figures.http_429, ROLE_BAD)
COUNT_COLUMN(attempts, struct usage_line, figures.attempts, ROLE_PLAIN)

static const struct column columns[] = {
    {"TARGET", 16, 40, 0, false, draw_target, NULL, 0},
    {"QUOTA", 14, 22, 0, false, draw_quota, NULL, 0},
    {"USED", 5, 0, 0, true, draw_used, NULL, 0},
    {"PEAK", 4, 7, 0, true, draw_peak, NULL, 0},
    {"LIMIT", 5, 7, 3, true, draw_limit, NULL, 0},
    {"PEAK AT", 11, 0, 1, true, draw_peak_at, NULL, 0},
    {"OFFER", 5, 7, 1, true, draw_offered, NULL, 0},
    {">80%", 4, 6, 2, true, draw_over_80, NULL, 0},
    {"429", 4, 6, 1, true, draw_http_429, NULL, 0},
    {"CHANGE", 6, 0, 2, true, draw_change, NULL, 0},
    {"ATTEMPTS", 8, 0, 4, true, draw_attempts, NULL, 0},
    {NULL},
};

static int64_t local_ms(int64_t at_ms)
{
    return at_ms + timestamp_zone_offset_ms(at_ms);
}

/* It starts at the whole hour of UTC in which its first local day does, so the rollup suffices. */
static void reload(struct console *console, struct usage_page *usage)
{
    const struct present *present = &console->snapshot.present;
    const int64_t began_us = clock_steady_us();
    usage->first_day = local_ms(present->now_ms) / MS_PER_DAY - (DAYS - 1);
    const struct written_time midnight = {.shown_ms = usage->first_day * MS_PER_DAY};
    const int64_t from_ms = timestamp_instant(&(struct time_reader){0}, &midnight);
    usage_report_read(console->model, from_ms - from_ms % MS_PER_HOUR, NEVER, &usage->report);
    usage->mapped = NULL;
    usage->counted_to_ms = present->record.history_to_ms;
    usage->reload_ms = console->steady_ms + max_i64(RELOAD_MS, (clock_steady_us() - began_us) /
                                                                   US_PER_MS * IDLE_PER_RELOAD);
}

static void load(struct console *console, struct page *page)
{
    struct usage_page *usage = page->data;
    if (!usage->reload_ms ||
        (console->steady_ms >= usage->reload_ms &&
         console->snapshot.present.record.history_to_ms != usage->counted_to_ms))
        reload(console, usage);
    for (size_t i = 0; i < usage->report.lines.count; i++) {
        const struct usage_line *line = usage->report.lines.items[i];
        if (target_matches(console->model, &console->snapshot, &line->target, page->filter) ||
            strcasestr(quota_info(line->quota)->name, page->filter))
            list_add(&page->list,
                     list_key_of(phrase_of("%" PRId64 " %d", line->subject_id, line->quota).text),
                     line);
    }
    list_settle(&page->list);
}

static void fill_map(struct console *console, struct usage_page *usage,
                     const struct usage_line *line)
{
    usage->mapped = line;
    for (int i = 0; i < DAYS * HOURS; i++)
        usage->shares[i / HOURS][i % HOURS] = -1;
    for (int64_t hour_ms = usage->report.from_ms; hour_ms < usage->report.to_ms;
         hour_ms += MS_PER_HOUR) {
        const double share = usage_hour_share(console->model, line, hour_ms);
        const int64_t hour = local_ms(hour_ms) / MS_PER_HOUR - usage->first_day * HOURS;
        const int cell = clamp_int((int)hour, 0, DAYS * HOURS - 1);
        double *shown = &usage->shares[cell / HOURS][cell % HOURS];
        *shown = fmax(*shown, share);
    }
}

static void draw_cell(struct pen *pen, double share, int width)
{
    const char *glyph = share > 1     ? "!"
                        : share > 0.8 ? "@"
                        : share > 0.5 ? block_glyph(6)
                        : share > 0.2 ? block_glyph(4)
                                      : block_glyph(1);
    struct pen cell = pen_take(pen, width);
    if (share < 0)
        pen_text(&cell, ROLE_FAINT, "·");
    else
        pen_repeat(&cell, role_of(share), glyph, width > 2 ? width - 1 : width);
}

static void draw_legend(struct pen pen)
{
    static const struct {
        double share;
        const char *words;
    } steps[] = {{-1, "none"},    {0.2, "to 20%"}, {0.5, "to 50%"},
                 {0.8, "to 80%"}, {1, "to 100%"},  {2, "over"}};
    pen_text(&pen, ROLE_FAINT, " busiest minute: ");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        draw_cell(&pen, steps[i].share, 1);
        pen_text(&pen, ROLE_FAINT, " %s  ", steps[i].words);
    }
}

/* A column for each day, and a line for so many hours. Where room is short, the latest days. */
static void draw_map(struct console *console, const struct usage_page *usage, int hours_per_line,
                     struct area area)
{
    const struct usage_line *line = usage->mapped;
    const int room = area.width - HOUR_LABEL_WIDTH, width = clamp_int(room / DAYS, 1, 6);
    const int first = clamp_int(DAYS - room, 0, DAYS);
    struct pen pen = draw_rule(&area, console_title(console, &line->target));
    pen_text(&pen, ROLE_FAINT, "%s, limit %" PRId64 "/min ", quota_info(line->quota)->name,
             line->figures.limit_per_min);

    pen = area_next_line(&area);
    pen_take(&pen, HOUR_LABEL_WIDTH);
    const int days_per_date = (int)(sizeof "03-01" + (size_t)width - 1) / width;
    for (int day = first; day < DAYS; day += days_per_date) {
        struct pen date = pen_take(&pen, days_per_date * width);
        const struct phrase midnight = timestamp_utc((usage->first_day + day) * MS_PER_DAY);
        pen_whole(&date, ROLE_FAINT, "%.5s", midnight.text + strlen("2026-"));
    }
    for (int hour = 0; hour < HOURS; hour += hours_per_line) {
        pen = area_next_line(&area);
        pen_text(&pen, ROLE_FAINT, " %02d:00 ", hour);
        for (int day = first; day < DAYS; day++) {
            double share = -1;
            for (int i = hour; i < hour + hours_per_line; i++)
                share = fmax(share, usage->shares[day][i]);
            draw_cell(&pen, share, width);
        }
    }
    draw_legend(area_next_line(&area));
}

static void draw(struct console *console, struct page *page, struct area area)
{
    struct usage_page *usage = page->data;
    const struct usage_line *selected = list_selection(&page->list);
    int hours_per_line = 1;
    while (hours_per_line <= HOURS &&
           (HOURS % hours_per_line ||
            HOURS / hours_per_line + MAP_FRAME_HEIGHT + MIN_TABLE_HEIGHT > area.height))
        hours_per_line++;
    if (selected && hours_per_line <= HOURS) {
        if (usage->mapped != selected)
            fill_map(console, usage, selected);
        draw_map(console, usage, hours_per_line,
                 area_take_bottom(&area, HOURS / hours_per_line + MAP_FRAME_HEIGHT));
    }
    console_draw_page_table(console, page, columns, &area,
                            "No use of any quota in the last 30 days.");
}

/* At the end of that minute, when the rates and the chart show all of it. */
static void open(struct console *console, struct page *page)
{
    const struct usage_line *line = list_selection(&page->list);
    const struct present *present = &console->snapshot.present;
    if (!line || !line->figures.peak)
        return;
    const struct phrase when = timestamp_local(line->figures.peak_ms, "%F %R");
    const int64_t end_ms = line->figures.peak_ms + MS_PER_MINUTE - SAMPLE_STEP_MS;
    if (end_ms < present->record.history_from_ms) {
        console_notify(console, ROLE_WARNING,
                       "The peak at %s cannot be replayed: it is older than history.keep.",
                       when.text);
        return;
    }
    replay_go_to(console, min_i64(end_ms, present->at_ms));
    page->target = line->target;
    console_open_detail(console, page);
    page->target = (struct target){""};
    console_notify(console, ROLE_PLAIN, "The end of its busiest minute, %s.", when.text);
}

static void release(void *data)
{
    usage_report_release(&((struct usage_page *)data)->report);
}

const struct view view_usage = {
    .name = "Usage",
    .context = CAN_FILTER,
    .data_size = sizeof(struct usage_page),
    .load = load,
    .draw = draw,
    .open = open,
    .release = release,
};
