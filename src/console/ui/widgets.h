/* The small pictures and figures that the views share. */
#pragma once

#include "base/text.h"
#include "console/ui/paint.h"

/* "14:05:30", with the date too if that is not the day of `now_ms`. */
struct phrase time_seen_from(int64_t at_ms, int64_t now_ms);
/* The same in 12 columns, which leaves no room for the seconds of another day. */
struct phrase time_in_column(int64_t at_ms, int64_t now_ms);
int time_column_width(int64_t earliest_ms, int64_t now_ms);
/* The block that fills so many eighths of a cell, from 1 to 8. */
const char *block_glyph(int eighths);

/* At the pen's right end: faint if zero, and as "12k" or "3M" if it would not fit. */
void draw_count(struct pen *pen, enum role role, int64_t count);
/* Fills the pen with a bar and a percentage. */
void draw_gauge(struct pen *pen, double share);
/* A rule with a title in it, on the area's next line. Gives the rest of the rule to write on. */
struct pen draw_rule(struct area *area, const char *title);
/* A band across the foot of the area, as high as the words need, which it cuts off. */
void draw_banner(struct area *area, enum role role, const char *words);
/* At the foot of the area, under a rule with the note: words that a column may have cut short. */
void draw_in_full(struct area *area, const char *note, const char *words);
/* A line of words where a view has nothing to list. */
void draw_remark(struct area *area, const char *words);
