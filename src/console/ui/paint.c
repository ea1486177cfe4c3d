#include "console/ui/paint.h"

#include "base/text.h"

#include <assert.h>
#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    MAX_CHARACTERS = 1024,
    DEFAULT_COLOUR = -1,
};

static const struct {
    short basic;  /* of 8 colours */
    short middle; /* of 256: dark enough for a light background, light enough for a dark one */
    short bright; /* of 256, on our own dark grounds */
    attr_t weight;
} roles[ROLE_COUNT] = {
    [ROLE_PLAIN] = {DEFAULT_COLOUR, DEFAULT_COLOUR, 254, A_NORMAL},
    [ROLE_STRONG] = {DEFAULT_COLOUR, DEFAULT_COLOUR, 231, A_BOLD},
    [ROLE_FAINT] = {DEFAULT_COLOUR, 244, 249, A_NORMAL},
    [ROLE_GOOD] = {COLOR_GREEN, 35, 84, A_NORMAL},
    [ROLE_WARNING] = {COLOR_YELLOW, 172, 221, A_NORMAL},
    [ROLE_BAD] = {COLOR_RED, 197, 210, A_BOLD},
    [ROLE_CONTROL] = {COLOR_MAGENTA, 135, 219, A_BOLD},
    [ROLE_ACCENT] = {COLOR_CYAN, 32, 117, A_BOLD},
};

static short pair_of(enum ground ground, enum role role)
{
    return (short)(1 + ground * ROLE_COUNT + role);
}

void paint_start_colours(void)
{
    if (!has_colors() || start_color() == ERR)
        return;
    use_default_colors();
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (COLORS >= 256) {
            init_pair(pair_of(GROUND_PLAIN, role), roles[role].middle, DEFAULT_COLOUR);
            init_pair(pair_of(GROUND_SELECTED, role), roles[role].bright, 24);
            init_pair(pair_of(GROUND_BAND, role), roles[role].bright, 237);
            init_pair(pair_of(GROUND_BADGE, role), 16, roles[role].bright);
        } else {
            init_pair(pair_of(GROUND_PLAIN, role), roles[role].basic, DEFAULT_COLOUR);
            init_pair(pair_of(GROUND_SELECTED, role), COLOR_BLACK, COLOR_CYAN);
            init_pair(pair_of(GROUND_BAND, role), COLOR_WHITE, COLOR_BLUE);
            init_pair(
                pair_of(GROUND_BADGE, role), COLOR_BLACK,
                (short)(roles[role].basic == DEFAULT_COLOUR ? COLOR_WHITE : roles[role].basic));
        }
    }
}

static void begin_stroke(const struct pen *pen, enum role role)
{
    assert(pen->y >= 0 && pen->y < LINES && pen->x >= 0 && pen->end <= COLS);
    /* Among 8 colours, bold black is grey. */
    const bool black = pen->ground == GROUND_BADGE || pen->ground == GROUND_SELECTED;
    if (COLORS)
        attr_set(black && COLORS < 256 ? A_NORMAL : roles[role].weight, pair_of(pen->ground, role),
                 NULL);
    else
        attr_set(roles[role].weight | (pen->ground == GROUND_PLAIN ? A_NORMAL : A_REVERSE), 0,
                 NULL);
    move(pen->y, pen->x);
}

static wchar_t ascii_for(wchar_t character)
{
    static const wchar_t glyphs[] = L"▁▂▃▄▅▆▇█▒■·─╌│┤└┬•▲▼…←→↑↓░▓";
    static const wchar_t plain[] = L"_.-=+*##x|.--|+++o^v~<>^v/X";
    const wchar_t *found = wcschr(glyphs, character);
    return character < 0x80 ? character : found ? plain[found - glyphs] : L'?';
}

/* Terminals disagree on the width of emoji that are joined or restyled by these. */
static bool unsettles_width(wchar_t character)
{
    return character == 0x200D || character == 0xFE0E || character == 0xFE0F ||
           (character >= 0x1F3FB && character <= 0x1F3FF);
}

struct glyphs {
    wchar_t text[MAX_CHARACTERS];
    int count, width;
};

static int width_of(wchar_t character)
{
    return character < 0x80 ? 1 : wcwidth(character);
}

static void shape_any(struct glyphs *glyphs, const char *text, bool unicode)
{
    char *inert = text_inert(text);
    const size_t count = mbstowcs(glyphs->text, inert, MAX_CHARACTERS);
    free(inert);
    glyphs->count = glyphs->width = 0;
    for (size_t i = 0; count <= MAX_CHARACTERS && i < count; i++) {
        const wchar_t character = unicode ? glyphs->text[i] : ascii_for(glyphs->text[i]);
        const int width = width_of(character);
        if (!unsettles_width(character) && width >= (glyphs->count ? 0 : 1)) {
            glyphs->text[glyphs->count++] = character;
            glyphs->width += width;
        }
    }
}

/* Nearly all text is printable ASCII, which needs no decoding. */
static void shape(struct glyphs *glyphs, const char *text, bool unicode)
{
    int count = 0;
    for (; count < MAX_CHARACTERS && text[count] >= ' ' && text[count] <= '~'; count++)
        glyphs->text[count] = (unsigned char)text[count];
    glyphs->count = glyphs->width = count;
    if (text[count])
        shape_any(glyphs, text, unicode);
}

static void shape_format(struct glyphs *glyphs, const struct pen *pen, const char *format,
                         va_list arguments)
{
    char text[MAX_CHARACTERS];
    vsnprintf(text, sizeof text, format, arguments);
    shape(glyphs, text, pen->unicode);
}

static int count_that_fit(const wchar_t *text, int count, int room)
{
    int fitting = 0;
    while (fitting < count && (room -= width_of(text[fitting])) >= 0)
        fitting++;
    return fitting;
}

static void stroke(struct pen *pen, enum role role, const wchar_t *text, int count)
{
    const int room = pen_room(pen);
    if (room == 0 || count == 0)
        return;
    int width = 0;
    for (int i = 0; i < count && width <= room; i++)
        width += width_of(text[i]);
    begin_stroke(pen, role);
    addnwstr(text, width > room ? count_that_fit(text, count, room - 1) : count);
    if (width > room)
        addwstr(pen->unicode ? L"…" : L"~");
    pen_take(pen, width);
}

#define SHAPE_ARGUMENTS(glyphs, pen, format)                                                       \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        shape_format(glyphs, pen, format, arguments);                                              \
        va_end(arguments);                                                                         \
    } while (0)

void pen_text(struct pen *pen, enum role role, const char *format, ...)
{
    struct glyphs glyphs;
    SHAPE_ARGUMENTS(&glyphs, pen, format);
    stroke(pen, role, glyphs.text, glyphs.count);
}

bool pen_whole(struct pen *pen, enum role role, const char *format, ...)
{
    struct glyphs glyphs;
    SHAPE_ARGUMENTS(&glyphs, pen, format);
    if (glyphs.width > pen_room(pen))
        return false;
    stroke(pen, role, glyphs.text, glyphs.count);
    return true;
}

void pen_right(struct pen *pen, enum role role, const char *format, ...)
{
    struct glyphs glyphs;
    SHAPE_ARGUMENTS(&glyphs, pen, format);
    struct pen end = pen_take_end(pen, glyphs.width);
    stroke(&end, role, glyphs.text, glyphs.count);
}

void pen_badge(struct pen *pen, enum role role, const char *text)
{
    const enum ground ground = pen->ground;
    pen->ground = GROUND_BADGE;
    pen_text(pen, role, " %s ", text);
    pen->ground = ground;
}

void pen_repeat(struct pen *pen, enum role role, const char *glyph, int count)
{
    wchar_t character = L'?';
    mbtowc(&character, glyph, strlen(glyph));
    const struct pen span = pen_take(pen, count);
    if (pen_room(&span) == 0)
        return;
    cchar_t cell;
    setcchar(&cell, (wchar_t[]){pen->unicode ? character : ascii_for(character), 0}, A_NORMAL, 0,
             NULL);
    begin_stroke(&span, role);
    hline_set(&cell, pen_room(&span));
}

void pen_fill(struct pen *pen, enum ground ground)
{
    pen->ground = ground;
    struct pen whole = *pen;
    pen_repeat(&whole, ROLE_PLAIN, " ", pen_room(pen));
}

int pen_room(const struct pen *pen)
{
    return pen->end - pen->x;
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;
    part.end = pen->x += clamp_int(width, 0, pen_room(pen));
    return part;
}

struct pen pen_take_end(struct pen *pen, int width)
{
    struct pen part = *pen;
    part.x = pen->end -= clamp_int(width, 0, pen_room(pen));
    return part;
}

struct area area_take_top(struct area *area, int height)
{
    struct area part = *area;
    part.height = (uint16_t)clamp_int(height, 0, area->height);
    area->y += part.height;
    area->height -= part.height;
    return part;
}

struct area area_take_bottom(struct area *area, int height)
{
    struct area part = *area;
    *area = area_take_top(&part, part.height - height);
    return part;
}

struct area area_take_left(struct area *area, int width)
{
    struct area part = *area;
    part.width = (uint16_t)clamp_int(width, 0, area->width);
    area->x += part.width;
    area->width -= part.width;
    return part;
}

struct pen area_line(struct area area, int line)
{
    const int width = line >= 0 && line < area.height ? area.width : 0;
    return (struct pen){area.y + line, area.x, area.x + width, GROUND_PLAIN, area.unicode};
}

struct pen area_next_line(struct area *area)
{
    return area_line(area_take_top(area, 1), 0);
}

void area_wrap(struct area *area, struct pen pen, enum role role, const char *text)
{
    struct glyphs glyphs;
    shape(&glyphs, text, pen.unicode);
    const wchar_t *rest = glyphs.text;
    int left = glyphs.count;
    for (int count; area->height > 0 && (count = count_that_fit(rest, left, pen_room(&pen))) < left;
         rest += count, left -= count) {
        int to_space = count;
        while (to_space > 0 && rest[to_space] != L' ')
            to_space--;
        stroke(&pen, role, rest, to_space ? to_space : count);
        count = to_space ? to_space + 1 : count;
        const enum ground ground = pen.ground;
        pen = area_next_line(area);
        pen_fill(&pen, ground);
        pen_take(&pen, WRAP_INDENT);
    }
    stroke(&pen, role, rest, left);
}
