/* Overview, Spaces and Projects: rows, the worst first, and why they are held up. */
#include "console/views/chart.h"
#include "console/views/panels.h"
#include "console/views/row_list.h"
#include "console/views/views.h"

enum {
    /* Lines to spare, from which a chart of the selected row is added. */
    ROOM_FOR_CHART = 9,
    /* The chart's height where idle rows are folded to make room. */
    FAIR_CHART = 14,
    TALLEST_CHART = 22,
};

struct table_heights {
    int projects, spaces;
};

static void load_overview(struct console *console, struct page *page)
{
    row_list_load(console, page, OF_PROJECTS | OF_SPACES);
}

/* Folds idle rows, the spaces first, if that makes room for the chart. */
static struct table_heights share_lines(const struct row_list *rows, size_t space_count, int room)
{
    const struct table_heights whole = {table_folded_height(rows->project_count, 0),
                                        table_folded_height(space_count, 0)};
    const struct table_heights folded = {
        table_folded_height(rows->project_count, rows->idle_projects),
        table_folded_height(space_count, rows->idle_spaces)};
    const int blank_lines = (whole.projects > 0) + (whole.spaces > 0);
    const int beside_chart = room - blank_lines - ROOM_FOR_CHART;
    if (whole.projects + whole.spaces > beside_chart &&
        folded.projects + folded.spaces <= beside_chart) {
        const int lines = room - blank_lines - FAIR_CHART;
        const int spaces = clamp_int(lines - whole.projects, folded.spaces, whole.spaces);
        return (struct table_heights){clamp_int(lines - spaces, folded.projects, whole.projects),
                                      spaces};
    }
    /* An idle space gives up its line to a project that is not idle. */
    const int least = (int)max_i64(room / 3, min_i64(folded.projects, room - folded.spaces));
    const int projects = (int)min_i64(whole.projects, max_i64(least, room - whole.spaces));
    return (struct table_heights){projects, clamp_int(whole.spaces, 0, room - projects)};
}

static void draw_overview(struct console *console, struct page *page, struct area area)
{
    if (row_list_draw_emptiness(console, page, area))
        return;
    const struct row_list *rows = page->data;
    const int projects = (int)rows->project_count;
    const int spaces = (int)page->list.entries.count - projects;
    const int room = area.height - panel_why_height(area);
    const struct table_heights heights = share_lines(rows, (size_t)spaces, room);
    int spare = room - heights.projects - heights.spaces;

    struct area table = area_take_top(&area, heights.projects);
    row_list_draw(console, page, OF_PROJECTS, &table);
    if (projects && spaces && spare >= 2)
        spare -= area_take_top(&area, 1).height;
    table = area_take_top(&area, heights.spaces);
    row_list_draw(console, page, OF_SPACES, &table);
    if (spare >= 1)
        spare -= area_take_top(&area, 1).height;

    const struct row *selected = list_selection(&page->list);
    if (selected && spare >= ROOM_FOR_CHART)
        chart_draw(console, selected, area_take_bottom(&area, clamp_int(spare, 0, TALLEST_CHART)));
    panel_draw_why(console, page, area);
}

const struct view view_overview = {
    .name = "Overview", .load = load_overview, .draw = draw_overview, ROW_LIST_VIEW};

static void load_spaces(struct console *console, struct page *page)
{
    row_list_load(console, page, OF_SPACES);
}

static void draw_spaces(struct console *console, struct page *page, struct area area)
{
    if (row_list_draw_emptiness(console, page, area))
        return;
    const struct area panel = area_take_bottom(&area, panel_why_height(area));
    row_list_draw(console, page, OF_SPACES, &area);
    panel_draw_why(console, page, panel);
}

const struct view view_spaces = {
    .name = "Spaces", .load = load_spaces, .draw = draw_spaces, ROW_LIST_VIEW};

static void load_projects(struct console *console, struct page *page)
{
    row_list_load(console, page, OF_PROJECTS);
}

static void draw_projects(struct console *console, struct page *page, struct area area)
{
    if (row_list_draw_emptiness(console, page, area))
        return;
    const struct area panel = area_take_bottom(&area, panel_why_height(area));
    struct area table = area_take_top(
        &area, (int)min_i64((int64_t)page->list.entries.count + 2, area.height * 3 / 5 + 1));
    row_list_draw(console, page, OF_PROJECTS, &table);
    const struct row *selected = list_selection(&page->list);
    if (selected && selected != &console->snapshot.totals)
        panel_draw_quotas(console, selected, &area);
    panel_draw_why(console, page, panel);
}

const struct view view_projects = {
    .name = "Projects", .load = load_projects, .draw = draw_projects, ROW_LIST_VIEW};
