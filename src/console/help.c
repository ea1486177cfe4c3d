#include "console/help.h"

#include "console/keys.h"
#include "console/ui/widgets.h"

#include <stdlib.h>

enum {
    COLUMN_WIDTH = 40,
    LABEL_WIDTH = 10,
};

/* With no words, a heading. */
struct line {
    const char *label, *words;
    enum role role;
};

struct help {
    ARRAY(struct line) lines;
};

static const struct line glossary[] = {
    {"paced", "calls wait for a quota", ROLE_WARNING},
    {"held", "by a control set elsewhere", ROLE_WARNING},
    {"backoff", "waits after a 429 or fault", ROLE_BAD},
    {"failing", "half or more go wrong", ROLE_BAD},
    {"throttled", "slowed by an operator", ROLE_CONTROL},
    {"paused", "stopped by an operator", ROLE_CONTROL},
    {"muted", "new messages are discarded", ROLE_CONTROL},
    {"merging", "waiting messages go as one", ROLE_CONTROL},
    {"stalled", "calls wait for a gateway", ROLE_WARNING},
    {"learned", "a limit found from 429s", ROLE_WARNING},
    {"pending", "not yet taken by the gateway", ROLE_WARNING},
    {"dead", "given up; retry or drop it", ROLE_BAD},
    {"QUOTA", "use of the fullest quota", ROLE_STRONG},
    {"IN OUT", "calls, tries in the last 60 s", ROLE_STRONG},
    {"429 FAIL", "429s, lost calls in that time", ROLE_STRONG},
    {"! X D", "timeline: 429, dead, drop", ROLE_BAD},
    {"P T U M R", "the controls, and resume", ROLE_CONTROL},
    {"░", "the gateway was down", ROLE_FAINT},
    {"▲", "in a chart: off the scale", ROLE_ACCENT},
};

static void add_section(struct help *help, const char *section)
{
    *ARRAY_PUSH(&help->lines) = (struct line){.label = section};
    for (const struct binding *binding = bindings; binding->label; binding++)
        if (strcmp(binding->section, section) == 0)
            *ARRAY_PUSH(&help->lines) = (struct line){binding->label, binding->help, ROLE_ACCENT};
}

static void load(struct console *console, struct page *page)
{
    (void)console;
    struct help *help = page->data;
    help->lines.count = 0;
    for (const char *const *section = key_sections; *section; section++)
        add_section(help, *section);
    *ARRAY_PUSH(&help->lines) = (struct line){.label = "Words and marks"};
    for (size_t i = 0; i < COUNT_OF(glossary); i++)
        *ARRAY_PUSH(&help->lines) = glossary[i];

    for (size_t i = 0; i < help->lines.count; i++)
        list_add(&page->list, i, &help->lines.items[i]);
    list_settle(&page->list);
}

static void draw_line(const struct line *line, struct area *column)
{
    if (!line->words) {
        draw_rule(column, line->label);
        return;
    }
    struct pen pen = area_next_line(column), label = pen_take(&pen, LABEL_WIDTH + 1);
    pen_text(&label, line->role, " %s", line->label);
    pen_text(&pen, ROLE_PLAIN, "%s", line->words);
}

/* The lines flow through as many columns as fit, and the cursor is how far they are scrolled. */
static void draw(struct console *console, struct page *page, struct area area)
{
    (void)console;
    const struct help *help = page->data;
    const int count = (int)help->lines.count, columns = clamp_int(area.width / COLUMN_WIDTH, 1, 2);
    const int hidden = clamp_int(count - columns * area.height, 0, count);
    struct pen more = area_line(area_take_bottom(&area, hidden > 0), 0);
    const int height = hidden ? area.height : (count + columns - 1) / columns;
    const int last_top = clamp_int(count - columns * height, 0, count);
    list_select(&page->list, min_i64((int64_t)page->list.cursor, last_top));
    pen_text(&more, ROLE_FAINT, " %s for more", (int)page->list.cursor < last_top ? "↓" : "↑");

    size_t next = page->list.cursor;
    const int width = clamp_int(area.width / columns, 0, COLUMN_WIDTH + COLUMN_WIDTH / 4);
    for (int i = 0; i < columns; i++) {
        struct area column = area_take_left(&area, width);
        column = area_take_top(&column, height);
        while (column.height > 0 && next < help->lines.count) {
            const struct line *line = &help->lines.items[next];
            /* A heading goes with its first line, if scrolling on can make up for the gap. */
            if (!line->words && column.height == 1 && (int)page->list.cursor < last_top)
                break;
            draw_line(line, &column);
            next++;
        }
    }
}

static void release(void *help)
{
    free(((struct help *)help)->lines.items);
}

const struct view view_help = {
    .name = "Help",
    .data_size = sizeof(struct help),
    .load = load,
    .draw = draw,
    .release = release,
};
