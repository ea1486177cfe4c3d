#include "console/state/state.h"

#include "console/ui/widgets.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    NOTICE_MS = 8000,
    HURRY_MS = 1200,
    LONGEST_LABEL = 128,
};

struct page *console_page(struct console *console)
{
    return &console->pages[console->open[console->depth]];
}

unsigned console_context(const struct console *console)
{
    const struct page *page = &console->pages[console->open[console->depth]];
    return page->view->context | page->line_context | (page->view->open ? CAN_OPEN : 0) |
           (page->view->columns ? CAN_SORT : 0) |
           (console->depth || page->filter[0] || page->narrowings ? CAN_GO_BACK : 0) |
           (console->playback.on ? IN_REPLAY : IN_LIVE) |
           (console->snapshot.present.record.origin == ORIGIN_GATEWAY ? HAS_LIVE : 0);
}

int64_t console_now_ms(const struct console *console)
{
    return console->playback.on
               ? playback_at_ms(&console->playback)
               : console->snapshot.present.now_ms + console->steady_ms - console->taken_ms;
}

const char *console_title(const struct console *console, const struct target *target)
{
    return snapshot_title(console->model, &console->snapshot, target);
}

struct sentence console_full_name(const struct console *console, const struct target *target)
{
    const char *title = console_title(console, target);
    return title == target->name ? sentence_of("%s", title)
                                 : sentence_of("%.*s (%s)", LONGEST_LABEL, title, target->name);
}

bool console_has_target(struct console *console)
{
    struct page *page = console_page(console);
    page->list.chosen = page->list.chosen || page->target.name[0];
    if (!page->target.name[0])
        console_notify(console, ROLE_WARNING, "No row is selected.");
    return page->target.name[0];
}

void console_expect_change(struct console *console)
{
    console->snapshot_is_due = true;
    console->hurry_until_ms = console->steady_ms + HURRY_MS;
}

struct page *console_show(struct console *console, enum view_id view)
{
    console->depth = view < TAB_COUNT ? 0 : console->depth + 1;
    assert(console->depth < COUNT_OF(console->open));
    console->open[console->depth] = view;
    console->page_is_due = true;
    struct page *page = console_page(console);
    if (console->depth) {
        list_forget_selection(&page->list);
        page->top = 0;
    }
    return page;
}

void console_open_detail(struct console *console, struct page *page)
{
    if (page->target.name[0])
        console_show(console, VIEW_DETAIL)->target = page->target;
    else
        console_notify(console, ROLE_WARNING, "This line has nothing to open.");
}

void console_open_call(struct console *console, struct page *page)
{
    if (page->call_id)
        console_show(console, VIEW_CALL)->call_id = page->call_id;
    else
        console_notify(console, ROLE_WARNING, "No call is selected.");
}

void console_select(struct console *console, int64_t index)
{
    struct list *list = &console_page(console)->list;
    list_select(list, index);
    list->chosen = list->cursor != NO_ENTRY;
}

static void console_sort_by(struct console *console, int64_t sort)
{
    struct page *page = console_page(console);
    page->sort = page->sort == (size_t)sort ? 0 : (size_t)sort;
    console->page_is_due = true;
}

struct prompt *console_prompt(struct console *console, const struct prompt_kind *kind,
                              const char *format, ...)
{
    const struct page *page = console_page(console);
    struct prompt *prompt = &console->prompt;
    *prompt = (struct prompt){.kind = kind,
                              .target = page->target,
                              .call_id = page->call_id,
                              .in_burst = console->key_followed};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prompt->question, sizeof prompt->question, format, arguments);
    va_end(arguments);
    return prompt;
}

void console_notify(struct console *console, enum role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(console->notice.words.message, sizeof console->notice.words.message, format,
              arguments);
    va_end(arguments);
    console->notice.role = role;
    console->notice.until_ms = console->steady_ms + NOTICE_MS;
}

void console_add_hotspot(struct console *console, struct pen span, console_action *act,
                         int64_t argument)
{
    *ARRAY_PUSH(&console->hotspots.list) = (struct hotspot){span, act, argument};
}

void console_draw_table(struct console *console, struct page *page,
                        const struct table_layout *table, struct area *area)
{
    const struct table_owner owner = {
        console, &page->list, page->sort, &console->hotspots, console_select, console_sort_by};
    console->page_lines = (int)max_i64((int64_t)table_draw(&owner, table, area), 1);
}

void console_draw_page_table(struct console *console, struct page *page,
                             const struct column *columns, struct area *area, const char *if_empty)
{
    const size_t count = page->list.entries.count;
    console_draw_table(console, page,
                       &(struct table_layout){.columns = columns,
                                              .fitted_width = page->fitted_width,
                                              .count = count,
                                              .top = &page->top},
                       area);
    if (!count)
        draw_remark(area,
                    page->filter[0] ? "Nothing matches the filter. Esc clears it." : if_empty);
}
