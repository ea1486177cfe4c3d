/* The first screen: projects and spaces, the worst first, and why they are held up. */
#include "console/chart.h"
#include "console/explanation.h"
#include "console/row_list.h"

enum {
    /* Lines to spare, from which a chart of the row in focus is added. */
    ROOM_FOR_CHART = 9,
    TALLEST_CHART = 22,
};

static void load(struct console *console, struct page *page)
{
    row_list_load(console, page, OF_PROJECTS | OF_SPACES);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    if (row_list_draw_emptiness(console, page, area))
        return;
    const struct row_list *rows = page->data;
    const int projects = (int)rows->project_count;
    const int spaces = (int)page->list.entries.count - projects;
    const int min_panel = explanation_panel_height(area);
    const int room = area.height - min_panel;
    const int project_lines =
        projects ? (int)min_i64(1 + projects, max_i64(room / 3, room - (spaces ? 1 + spaces : 0)))
                 : 0;
    const int space_lines = spaces ? clamp_int(1 + spaces, 0, room - project_lines) : 0;
    int spare = room - project_lines - space_lines;

    struct area table = area_take_top(&area, project_lines);
    row_list_draw(console, page, OF_PROJECTS, &table);
    if (projects && spaces && spare >= 2)
        spare -= area_take_top(&area, 1).height;
    table = area_take_top(&area, space_lines);
    row_list_draw(console, page, OF_SPACES, &table);
    if (spare >= 1)
        spare -= area_take_top(&area, 1).height;

    const struct row *focus = row_list_focus(page);
    if (focus && spare >= ROOM_FOR_CHART)
        chart_draw(console, focus, area_take_bottom(&area, clamp_int(spare, 0, TALLEST_CHART)));
    explanation_draw_panel(console, page, area);
}

const struct view view_overview = {.name = "Overview", .load = load, .draw = draw, ROW_LIST_VIEW};
