#include "console/ui/widgets.h"

#include "base/mem.h"
#include "base/timestamp.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    IN_FULL_HEIGHT = 3,
};

struct phrase time_seen_from(int64_t at_ms, int64_t now_ms)
{
    return timestamp_local(at_ms, timestamp_same_day(at_ms, now_ms) ? "%T" : "%b %d %T");
}

struct phrase time_in_column(int64_t at_ms, int64_t now_ms)
{
    return timestamp_local(at_ms, timestamp_same_day(at_ms, now_ms) ? "%T" : "%b %d %R");
}

int time_column_width(int64_t earliest_ms, int64_t now_ms)
{
    return (int)strlen(time_in_column(earliest_ms, now_ms).text);
}

const char *block_glyph(int eighths)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return blocks[clamp_int(eighths, 1, 8) - 1];
}

void draw_count(struct pen *pen, enum role role, int64_t count)
{
    static const char *const units[] = {"", "k", "M", "G", "T"};
    struct phrase spelled = phrase_of("%" PRId64, count);
    for (size_t i = 1; i < COUNT_OF(units) && (int)strlen(spelled.text) > pen_room(pen); i++)
        spelled = phrase_of("%.0f%s", (double)count / pow(1000, (double)i), units[i]);
    pen_right(pen, count ? role : ROLE_FAINT, "%s", spelled.text);
}

void draw_gauge(struct pen *pen, double share)
{
    const enum role role = share >= 0.8 ? ROLE_WARNING : ROLE_GOOD;
    pen_right(pen, share > 0 ? ROLE_PLAIN : ROLE_FAINT, "%4.0f%%", fmin(share * 100, 999));
    const int filled = (int)lround(fmin(share, 1) * pen_room(pen));
    pen_repeat(pen, role, "■", filled ? filled : share > 0);
    pen_repeat(pen, ROLE_FAINT, "·", pen_room(pen));
}

struct pen draw_rule(struct area *area, const char *title)
{
    struct pen pen = area_next_line(area), rule = pen;
    pen_repeat(&rule, ROLE_FAINT, "─", pen_room(&rule));
    pen_take(&pen, 1);
    pen_text(&pen, ROLE_STRONG, " %s ", title);
    pen_take_end(&pen, 1);
    return pen;
}

void draw_banner(struct area *area, enum role role, const char *words)
{
    /* What a line can lose to its indent and to a word that is carried over. */
    const int margin = 14, width = (int)text_width(words) + 1;
    struct area banner = area_take_bottom(
        area, width <= area->width
                  ? 1
                  : 1 + (width - margin) / clamp_int(area->width - margin, 1, width));
    for (int i = 0; i < banner.height; i++) {
        struct pen line = area_line(banner, i);
        pen_fill(&line, GROUND_BAND);
    }
    struct pen pen = area_next_line(&banner);
    pen.ground = GROUND_BAND;
    pen_take(&pen, 1);
    area_wrap(&banner, pen, role, words);
}

void draw_in_full(struct area *area, const char *note, const char *words)
{
    struct area foot =
        area_take_bottom(area, area->height > 3 * IN_FULL_HEIGHT ? IN_FULL_HEIGHT : 0);
    struct pen pen = area_next_line(&foot);
    pen_repeat(&pen, ROLE_FAINT, "─", 1);
    if (note[0])
        pen_text(&pen, ROLE_FAINT, " %s ", note);
    pen_repeat(&pen, ROLE_FAINT, "─", pen_room(&pen));
    pen = area_next_line(&foot);
    pen_take(&pen, 1);
    area_wrap(&foot, pen, ROLE_PLAIN, words);
}

void draw_remark(struct area *area, const char *words)
{
    struct pen pen = area_next_line(area);
    pen_take(&pen, 1);
    area_wrap(area, pen, ROLE_FAINT, words);
}
