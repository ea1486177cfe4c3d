/* What happened, newest first. */
#include "model/events.h"
#include "console/ui/widgets.h"
#include "console/views/views.h"

#include <inttypes.h>
#include <stdlib.h>

static void draw_time(struct console *console, struct pen *pen, const void *item)
{
    const int64_t at_ms = ((const struct event *)item)->at_ms;
    pen_right(pen, ROLE_PLAIN, "%s", time_in_column(at_ms, console->snapshot.at_ms).text);
}

static void draw_kind(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    static const enum role roles[EVENT_KIND_COUNT] = {
        [EVENT_429] = ROLE_BAD,          [EVENT_FAULT] = ROLE_WARNING,
        [EVENT_DEAD] = ROLE_BAD,         [EVENT_FAILED] = ROLE_BAD,
        [EVENT_START] = ROLE_GOOD,       [EVENT_STOP] = ROLE_WARNING,
        [EVENT_CRASH] = ROLE_BAD,        [EVENT_PAUSE] = ROLE_CONTROL,
        [EVENT_THROTTLE] = ROLE_CONTROL, [EVENT_RESUME] = ROLE_GOOD,
        [EVENT_MERGE] = ROLE_CONTROL,    [EVENT_PLAN] = ROLE_CONTROL,
        [EVENT_RETRY] = ROLE_CONTROL,    [EVENT_DROP] = ROLE_CONTROL,
        [EVENT_PROMOTE] = ROLE_CONTROL,  [EVENT_URGENT] = ROLE_CONTROL,
        [EVENT_LATE] = ROLE_BAD,         [EVENT_RECOVERED] = ROLE_GOOD,
    };
    const enum event_kind kind = ((const struct event *)item)->kind;
    pen_text(pen, roles[kind], "%s", event_kind_name(kind));
}

static void draw_target(struct console *console, struct pen *pen, const void *item)
{
    pen_text(pen, ROLE_STRONG, "%s", console_title(console, &((const struct event *)item)->target));
}

static void draw_what(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s", ((const struct event *)item)->what.text);
}

static const struct column columns[] = {
    {"TIME", 0, 0, 0, true, draw_time, NULL, 0},
    {"EVENT", 9, 0, 0, false, draw_kind, NULL, 0},
    {"TARGET", 12, 20, 0, false, draw_target, NULL, 0},
    {"WHAT", 36, 400, 0, false, draw_what, NULL, 0},
    {NULL},
};

static void load(struct console *console, struct page *page)
{
    struct events *events = page->data;
    const struct event_query query = {.filter = page->filter,
                                      .target = target_of(TARGET_ALL, ""),
                                      .to_ms = console->snapshot.at_ms};
    events_read(console->model, &console->snapshot, &query, events);
    for (size_t i = 0; i < events->list.count; i++) {
        const struct event *event = &events->list.items[i];
        list_add(&page->list,
                 list_key_of(phrase_of("%" PRId64 " %u %" PRId64, event->at_ms, event->kind,
                                       event->source_id)
                                 .text),
                 event);
    }
    const int64_t at_ms = console->snapshot.at_ms;
    page->fitted_width = time_column_width(
        events->list.count ? events->list.items[events->list.count - 1].at_ms : at_ms, at_ms);
    list_settle(&page->list);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct event *event = list_selection(&page->list);
    const bool partial = ((const struct events *)page->data)->partial;
    draw_in_full(&area, partial ? "only the latest of each kind; replay reaches older ones" : "",
                 event ? event->what.text : "");
    console_draw_page_table(console, page, columns, &area, "Nothing has happened yet.");
}

static void aim(const struct console *console, struct page *page, const void *item)
{
    (void)console;
    const struct event *event = item;
    page->call_id = event ? event->call_id : 0;
    page->target = event ? event->target : (struct target){""};
}

static void open(struct console *console, struct page *page)
{
    (page->call_id ? console_open_call : console_open_detail)(console, page);
}

static void release(void *events)
{
    free(((struct events *)events)->list.items);
}

const struct view view_events = {
    .name = "Events",
    .context = CAN_FILTER,
    .data_size = sizeof(struct events),
    .load = load,
    .draw = draw,
    .aim = aim,
    .open = open,
    .release = release,
};
