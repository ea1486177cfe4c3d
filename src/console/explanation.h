/* The model's diagnosis of rows, set out as lines. */
#pragma once

#include "console/state.h"

/* Takes the lines that it needs from the area. */
void explanation_draw(struct console *console, const struct row *row, struct area *area);
/* Under a rule: the page's focus, then the other rows in failure while there is room. */
void explanation_draw_panel(struct console *console, const struct page *page, struct area area);
/* The least height for that panel under a table that would fill the area. */
int explanation_panel_height(struct area area);
