#include "console/ui/table.h"

#include "base/clock.h"

#include <string.h>

enum {
    MAX_COLUMNS = 24,
    LAST_TIER = 9,
    /* Too few to spend one on saying that there are more, so an arrow says it. */
    FEW_LINES = 3,
};

struct grid {
    int widths[MAX_COLUMNS]; /* 0 leaves the column out */
    int gaps[MAX_COLUMNS];   /* before each */
};

/* Figures that end where words begin would run together with only one space between. */
static int set_gaps(const struct column *columns, struct grid *grid)
{
    int total = 0;
    bool after_figure = false;
    for (size_t i = 0; columns[i].title; i++) {
        grid->gaps[i] = grid->widths[i] ? 1 + (after_figure && !columns[i].right) : 0;
        after_figure = grid->widths[i] ? columns[i].right : after_figure;
        total += grid->gaps[i] + grid->widths[i];
    }
    return total;
}

static struct grid choose_grid(const struct table_layout *table, int room)
{
    const struct column *columns = table->columns;
    struct grid grid = {0};
    for (int tier = 0; tier <= LAST_TIER; tier++) {
        for (size_t i = 0; columns[i].title; i++) {
            if (columns[i].tier != tier || (columns[i].only && !(columns[i].only & table->kind)))
                continue;
            grid.widths[i] = columns[i].width == FITTED_TO_NAMES ? table->name_width
                             : columns[i].width                  ? columns[i].width
                                                                 : table->fitted_width;
            if (tier > 0 && set_gaps(columns, &grid) > room)
                grid.widths[i] = 0;
        }
    }
    room -= set_gaps(columns, &grid);
    for (int before = 0; room > 0 && room != before;) {
        before = room;
        for (size_t i = 0; room > 0 && columns[i].title; i++) {
            const bool grows = grid.widths[i] && grid.widths[i] < columns[i].widest;
            grid.widths[i] += grows;
            room -= grows;
        }
    }
    return grid;
}

bool table_shows(const struct table_layout *table, int width, const char *title)
{
    const struct grid grid = choose_grid(table, width);
    for (size_t i = 0; table->columns[i].title; i++)
        if (grid.widths[i] && strcmp(table->columns[i].title, title) == 0)
            return true;
    return false;
}

int table_folded_height(size_t count, size_t idle_count)
{
    const int64_t shown = max_i64((int64_t)(count - idle_count), FEW_LINES);
    return count ? 1 + (int)min_i64((int64_t)count, shown + 1) : 0;
}

static void draw_titles(const struct table_owner *owner, const struct table_layout *table,
                        const struct grid *grid, struct pen pen)
{
    pen_fill(&pen, GROUND_BAND);
    for (size_t i = 0; table->columns[i].title; i++) {
        const struct column *column = &table->columns[i];
        if (!grid->widths[i])
            continue;
        struct pen cell = pen_take(&pen, grid->gaps[i] + grid->widths[i]);
        if (column->rank)
            *ARRAY_PUSH(&owner->hotspots->list) =
                (struct hotspot){cell, owner->sort_by, (int64_t)i + 1};
        const enum role role = owner->sort == i + 1 ? ROLE_ACCENT : ROLE_STRONG;
        const char *mark = owner->sort == i + 1 ? "▼" : "";
        if (column->right) {
            pen_right(&cell, role, "%s%s", mark, column->title);
        } else {
            pen_take(&cell, grid->gaps[i]);
            pen_text(&cell, role, "%s%s", column->title, mark);
        }
    }
}

static void draw_entry(const struct table_owner *owner, size_t index, const struct column *columns,
                       const struct grid *grid, struct pen pen)
{
    const struct list *list = owner->list;
    *ARRAY_PUSH(&owner->hotspots->list) = (struct hotspot){pen, owner->select, (int64_t)index};
    if (index == list->cursor) {
        pen_fill(&pen, GROUND_SELECTED);
        struct pen margin = pen;
        pen_text(&margin, ROLE_STRONG, ">");
    }
    for (size_t i = 0; columns[i].title; i++) {
        pen_take(&pen, grid->gaps[i]);
        struct pen cell = pen_take(&pen, grid->widths[i]);
        if (pen_room(&cell))
            columns[i].draw(owner->console, &cell, list->entries.items[index].item);
    }
}

static void scroll_to_cursor(const struct table_layout *table, size_t cursor, size_t lines)
{
    int64_t top = min_i64((int64_t)*table->top, (int64_t)(table->count - lines));
    if (cursor >= table->first && cursor < table->first + table->count) {
        const int64_t line = (int64_t)(cursor - table->first);
        top = min_i64(max_i64(top, line - (int64_t)lines + 1), line);
    }
    *table->top = (size_t)top;
}

static void draw_position(const struct table_layout *table, size_t lines, struct pen pen)
{
    const size_t top = *table->top, below = table->count - top - lines;
    if (!top && below <= table->idle_count)
        pen_text(&pen, ROLE_FAINT, " ↓ %zu more, all idle", below);
    else
        pen_text(&pen, ROLE_FAINT, " %s%s %zu-%zu of %zu", top ? "↑" : "", below ? "↓" : "",
                 top + 1, top + lines, table->count);
}

size_t table_draw(const struct table_owner *owner, const struct table_layout *table,
                  struct area *area)
{
    const struct grid grid = choose_grid(table, area->width);
    draw_titles(owner, table, &grid, area_next_line(area));

    /* The last line tells of the entries that do not fit. */
    const bool cut = table->count > (size_t)area->height && area->height > FEW_LINES;
    const size_t lines = (size_t)min_i64((int64_t)table->count, area->height - cut);
    scroll_to_cursor(table, owner->list->cursor, lines);
    if (!cut && lines > 0 && *table->top + lines < table->count) {
        struct pen margin = area_line(*area, (int)lines - 1);
        pen_text(&margin, ROLE_FAINT, "↓");
    }
    for (size_t line = 0; line < lines; line++)
        draw_entry(owner, table->first + *table->top + line, table->columns, &grid,
                   area_next_line(area));
    if (cut)
        draw_position(table, lines, area_next_line(area));
    return lines;
}
