/* A row's calls offered, sent, rate-limited and failed over time, against its limit. */
#pragma once

#include "console/state/state.h"
#include "model/series.h"

enum {
    CHART_ZOOMS = 4,
};

/* The time that the chart covers at the console's zoom. */
int64_t chart_span_ms(const struct console *console);
/* Fills the area. */
void chart_draw(struct console *console, const struct row *row, struct area area);
/* Writes the letter of each control that bears on the target at its place along the pen. */
void chart_draw_marks(struct console *console, struct pen pen, const struct target *target,
                      const struct series *series, int64_t to_ms);

/* These two are for a series that is stretched over `width` columns. */
size_t point_in_column(const struct series *series, int column, int width);
int column_of_instant(const struct series *series, int64_t at_ms, int width);
/* Fills the pen. A full cell stands for the peak, or for `least_full` if that is more. */
void draw_sparkline(struct pen *pen, enum role role, const struct series *series,
                    enum measure measure, double least_full);
