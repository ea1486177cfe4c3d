/* Every incident in the record, newest first. Enter replays one. */
#include "base/timestamp.h"
#include "console/state/replay.h"
#include "console/ui/widgets.h"
#include "console/views/views.h"

#include <inttypes.h>

enum {
    PANEL_HEIGHT = 7,
    MORE_WIDTH = 12,
};

static void draw_id(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_STRONG, "%s", ((const struct incident *)item)->id.text);
}

static void draw_start(struct console *console, struct pen *pen, const void *item)
{
    const int64_t start_ms = ((const struct incident *)item)->start_ms;
    pen_right(pen, ROLE_PLAIN, "%s", time_in_column(start_ms, console->snapshot.at_ms).text);
}

static void draw_length(struct console *console, struct pen *pen, const void *item)
{
    const struct incident *incident = item;
    const int64_t at_ms = console->snapshot.at_ms;
    if (console->playback.on && incident->start_ms > at_ms)
        pen_right(pen, ROLE_FAINT, "to come");
    else if (incident->ongoing || incident->end_ms > at_ms)
        pen_right(pen, ROLE_BAD, "ongoing");
    else
        pen_right(pen, ROLE_PLAIN, "%s",
                  duration_brief(incident->end_ms - incident->start_ms).text);
}

static void draw_cause(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_WARNING, "%s", cause_name(((const struct incident *)item)->cause));
}

COUNT_COLUMN(http_429, struct incident, total.http_429, ROLE_BAD)
COUNT_COLUMN(faults, struct incident, total.faults, ROLE_WARNING)
COUNT_COLUMN(dead, struct incident, total.dead, ROLE_BAD)
COUNT_COLUMN(late, struct incident, total.late, ROLE_WARNING)
COUNT_COLUMN(failed, struct incident, total.failed, ROLE_BAD)
COUNT_COLUMN(peak, struct incident, peak_per_min, ROLE_PLAIN)

static void draw_summary(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s", ((const struct incident *)item)->summary);
}

static const struct column columns[] = {
    {"INCIDENT", 15, 0, 0, false, draw_id, NULL, 0},
    {"START", 12, 0, 0, true, draw_start, NULL, 0},
    {"LASTED", 7, 0, 0, true, draw_length, NULL, 0},
    {"CAUSE", 14, 0, 0, false, draw_cause, NULL, 0},
    {"429", 5, 0, 0, true, draw_http_429, NULL, 0},
    {"LATE", 4, 0, 1, true, draw_late, NULL, 0},
    {"FAULTS", 6, 0, 3, true, draw_faults, NULL, 0},
    {"DEAD", 4, 0, 1, true, draw_dead, NULL, 0},
    {"FAILED", 6, 0, 2, true, draw_failed, NULL, 0},
    {"PEAK/MIN", 8, 0, 5, true, draw_peak, NULL, 0},
    {"SUMMARY", 30, 400, 4, false, draw_summary, NULL, 0},
    {NULL},
};

static bool has_impact(struct console *console, const struct impacts *impacts, const char *filter)
{
    for (size_t i = 0; i < impacts->list.count; i++)
        if (target_matches(console->model, &console->snapshot, &impacts->list.items[i].target,
                           filter))
            return true;
    return false;
}

static void load(struct console *console, struct page *page)
{
    replay_find_incidents(console);
    for (size_t i = console->incidents.list.count; i-- > 0;) {
        const struct incident *incident = &console->incidents.list.items[i];
        if (strstr(incident->id.text, page->filter) ||
            strcasestr(cause_name(incident->cause), page->filter) ||
            has_impact(console, &incident->spaces, page->filter) ||
            has_impact(console, &incident->projects, page->filter))
            list_add(&page->list, list_key_of(incident->id.text), incident);
    }
    list_settle(&page->list);
}

static void draw_impacts(struct console *console, const char *name, const struct impacts *impacts,
                         struct area *area)
{
    struct pen pen = area_next_line(area);
    pen_text(&pen, ROLE_FAINT, " %-9s", name);
    struct pen more = pen_take_end(&pen, MORE_WIDTH);
    size_t shown = 0;
    for (; shown < impacts->list.count; shown++) {
        const struct impact *impact = &impacts->list.items[shown];
        if (!pen_whole(&pen, ROLE_PLAIN, "%s (%" PRId64 ")  ",
                       console_title(console, &impact->target), impact_size(impact)))
            break;
    }
    if (shown < impacts->list.count)
        pen_right(&more, ROLE_FAINT, "+%zu more ", impacts->list.count - shown);
}

static void draw_panel(struct console *console, const struct incident *incident, struct area area)
{
    const char *id = incident->id.text;
    struct pen pen = draw_rule(&area, id);
    pen_text(&pen, ROLE_FAINT, "%s to %s ", timestamp_local(incident->start_ms, "%F %T").text,
             time_seen_from(incident->end_ms, incident->start_ms).text);
    pen = area_next_line(&area);
    pen_take(&pen, 1);
    area_wrap(&area, pen, ROLE_PLAIN, incident->summary);
    draw_impacts(console, "spaces", &incident->spaces, &area);
    draw_impacts(console, "projects", &incident->projects, &area);
    draw_remark(&area, sentence_of("Enter replays it. In a shell: chatquota report %s", id).text);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct incident *selected = list_selection(&page->list);
    if (selected)
        draw_panel(console, selected,
                   area_take_bottom(&area, (int)min_i64(PANEL_HEIGHT, area.height / 2)));
    console_draw_page_table(console, page, columns, &area,
                            "No incidents: no call was late, rate-limited or lost.");
}

static void open(struct console *console, struct page *page)
{
    const struct incident *incident = list_selection(&page->list);
    if (incident) {
        replay_go_to_start_of(console, incident);
        list_forget_selection(&console_show(console, VIEW_OVERVIEW)->list);
    }
}

const struct view view_incidents = {
    .name = "Incidents",
    .context = CAN_FILTER,
    .load = load,
    .draw = draw,
    .open = open,
};
