/*
 * Drawing. Nothing is written outside a pen's span, all text comes out inert, and a terminal
 * without Unicode gets ASCII in place of each glyph, so no caller has to think of these.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WRAP_INDENT = 3,
};

/* What a piece of text means, which decides its colour. */
enum role {
    ROLE_PLAIN,
    ROLE_STRONG,
    ROLE_FAINT,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_BAD,
    ROLE_CONTROL,
    ROLE_ACCENT,
    ROLE_COUNT,
};

/* What it is written on. */
enum ground {
    GROUND_PLAIN,
    GROUND_SELECTED,
    GROUND_BAND,
    GROUND_BADGE, /* the role's own colour */
    GROUND_COUNT,
};

/* A rectangle of the screen. It may be empty, and gets smaller only by having parts cut off. */
struct area {
    uint16_t y, x, height, width;
    bool unicode;
};

/* Writes along one line, from `x` up to `end`. */
struct pen {
    int y, x, end;
    enum ground ground;
    bool unicode;
};

/* Without this, roles and grounds differ only in weight and reverse video. */
void paint_start_colours(void);

/* These cut a part off `area` and give it. The part is smaller if there is not enough. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);
struct area area_take_left(struct area *area, int width);
/* Cuts off the top line and gives its pen, which has no room if there was no line. */
struct pen area_next_line(struct area *area);
struct pen area_line(struct area area, int line);
/* Takes as many lines as the text needs. Those after the first are indented. */
void area_wrap(struct area *area, struct pen pen, enum role role, const char *text);

int pen_room(const struct pen *pen);
/* Cuts a span off the pen's start, or its end, and gives a pen for that. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_end(struct pen *pen, int width);
/* Clears the span to a ground, on which the pen then writes. */
void pen_fill(struct pen *pen, enum ground ground);

#define PEN_FORMAT __attribute__((format(printf, 3, 4)))
/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum role role, const char *format, ...) PEN_FORMAT;
/* Writes all of it or, giving false, none. */
bool pen_whole(struct pen *pen, enum role role, const char *format, ...) PEN_FORMAT;
/* At the end of the span, which it shortens. */
void pen_right(struct pen *pen, enum role role, const char *format, ...) PEN_FORMAT;
void pen_badge(struct pen *pen, enum role role, const char *text);
void pen_repeat(struct pen *pen, enum role role, const char *glyph, int count);

/* If the bounds cross, `least` holds. */
static inline int clamp_int(int value, int least, int most)
{
    const int capped = value > most ? most : value;
    return capped < least ? least : capped;
}
