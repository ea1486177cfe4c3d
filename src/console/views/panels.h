/* The panels under a table of rows: why they are held up, and how full their quotas are. */
#pragma once

#include "console/state/state.h"

/* Takes the lines that it needs from the area. */
void panel_draw_findings(struct console *console, const struct row *row, struct area *area);
/* Under a rule: the selected row, then the other rows in failure while there is room. */
void panel_draw_why(struct console *console, const struct page *page, struct area area);
/* The least height for that panel under a table that would fill the area. */
int panel_why_height(struct area area);

/* Each quota that the row has used. Takes a line for each from the area, and one for a rule. */
void panel_draw_quotas(struct console *console, const struct row *row, struct area *area);
