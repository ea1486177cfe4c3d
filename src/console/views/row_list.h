/* Lists of spaces and projects: what the Overview, Spaces and Projects views have in common. */
#pragma once

#include "console/views/row_columns.h"

/* The data of their pages. */
struct row_list {
    size_t project_count; /* projects come first in the list, then spaces */
    size_t project_top;
    size_t idle_projects, idle_spaces; /* how many at the end of each table need no attention */
    /* Ranks are kept for some seconds, so that rows do not trade places at every frame. */
    struct map ranks;
    int64_t ranked_ms;
    size_t ranked_sort;
};

/* `kinds` are of enum row_kind. Projects alone are followed by the totals. */
void row_list_load(struct console *console, struct page *page, unsigned kinds);
void row_list_draw(struct console *console, struct page *page, enum row_kind kind,
                   struct area *area);
/* Says why there are no rows, if so, and gives true. */
bool row_list_draw_emptiness(struct console *console, const struct page *page, struct area area);

/* For struct view. */
void row_list_aim(const struct console *console, struct page *page, const void *row);
void row_list_release(void *data);

#define ROW_LIST_VIEW                                                                              \
    .context = CAN_FILTER | ON_TARGET, .data_size = sizeof(struct row_list), .aim = row_list_aim,  \
    .open = console_open_detail, .columns = row_columns, .release = row_list_release
