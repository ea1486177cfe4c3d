/* Dead and waiting calls. */
#include "console/ui/widgets.h"
#include "console/views/views.h"
#include "model/backlog.h"

#include <inttypes.h>
#include <stdlib.h>

struct queue {
    struct backlog backlog;
    struct call_history history; /* of the call that was last drawn */
};

static const struct call_history *history_of(struct console *console,
                                             const struct listed_call *listed)
{
    struct call_history *history = &((struct queue *)console->pages[VIEW_QUEUE].data)->history;
    if (!history->found || history->call.id != listed->call.id)
        call_history_read(console->model, listed->call.id, console->snapshot.at_ms, history);
    return history;
}

static void draw_id(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_right(pen, ROLE_PLAIN, "%" PRId64, ((const struct listed_call *)item)->call.id);
}

static void draw_state(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct listed_call *listed = item;
    pen_text(pen, listed->dead ? ROLE_BAD : ROLE_WARNING, listed->dead ? "dead" : "waiting");
}

static void draw_age(struct console *console, struct pen *pen, const void *item)
{
    const int64_t accepted_ms = ((const struct listed_call *)item)->call.accepted_ms;
    pen_right(pen, ROLE_PLAIN, "%s", duration_brief(console->snapshot.at_ms - accepted_ms).text);
}

static void draw_tries(struct console *console, struct pen *pen, const void *item)
{
    draw_count(pen, ROLE_PLAIN, history_of(console, item)->tries);
}

static void draw_target(struct console *console, struct pen *pen, const void *item)
{
    const struct target target = call_target(&((const struct listed_call *)item)->call);
    pen_text(pen, ROLE_STRONG, "%s", console_title(console, &target));
}

static void draw_project(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s", ((const struct listed_call *)item)->call.facts.place.project);
}

static void draw_method(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct call_facts *facts = &((const struct listed_call *)item)->call.facts;
    pen_text(pen, ROLE_FAINT, "%s%s", facts->method, facts->queued ? "" : " (relayed)");
}

static void draw_error(struct console *console, struct pen *pen, const void *item)
{
    const struct listed_call *listed = item;
    const char *error = history_of(console, listed)->last_error.text;
    if (listed->dead)
        pen_text(pen, ROLE_BAD, "%s%s", end_reason_name(listed->death.end_reason),
                 error[0] ? ": " : "");
    pen_text(pen, ROLE_PLAIN, "%s", error);
}

static const struct column columns[] = {
    {"CALL", 7, 8, 0, true, draw_id, NULL, 0},
    {"STATE", 7, 0, 0, false, draw_state, NULL, 0},
    {"AGE", 6, 0, 0, true, draw_age, NULL, 0},
    {"TRIES", 5, 0, 1, true, draw_tries, NULL, 0},
    {"TO", 18, 24, 0, false, draw_target, NULL, 0},
    {"PROJECT", 12, 20, 2, false, draw_project, NULL, 0},
    {"METHOD", 32, 0, 3, false, draw_method, NULL, 0},
    {"LAST ERROR", 26, 400, 1, false, draw_error, NULL, 0},
    {NULL},
};

static void load(struct console *console, struct page *page)
{
    struct queue *queue = page->data;
    queue->history.found = false;
    backlog_read(console->model, &console->snapshot, page->filter, &queue->backlog);
    for (size_t i = 0; i < queue->backlog.list.count; i++) {
        const struct listed_call *listed = &queue->backlog.list.items[i];
        list_add(&page->list, phrase_of("%" PRId64, listed->call.id).text, listed);
    }
    list_settle(&page->list);
}

static struct sentence describe_call(struct console *console, const struct listed_call *listed)
{
    const struct call_facts *facts = &listed->call.facts;
    const char *error = history_of(console, listed)->last_error.text;
    return sentence_of("%s from %s%s%s", facts->method, facts->place.project, error[0] ? ": " : "",
                       error);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct queue *queue = page->data;
    const int64_t *calls = console->snapshot.totals.calls;
    const struct listed_call *selected = list_selection(&page->list);
    const struct sentence note = sentence_of(
        "%" PRId64 " dead, %" PRId64 " waiting%s", calls[OUTCOME_DEAD], calls[OUTCOME_WAITING],
        queue->backlog.partial ? "; for the rest, filter or use 'chatquota queue list'" : "");
    draw_in_full(&area, note.text, selected ? describe_call(console, selected).text : "");
    console_draw_page_table(console, page, columns, &area, "No call is waiting or dead.");
}

static void aim(struct page *page, const void *item)
{
    page->call_id = item ? ((const struct listed_call *)item)->call.id : 0;
}

static void release(void *data)
{
    struct queue *queue = data;
    free(queue->backlog.list.items);
    free(queue->history.steps.items);
}

const struct view view_queue = {
    .name = "Queue",
    .context = CAN_FILTER | ON_CALL,
    .data_size = sizeof(struct queue),
    .load = load,
    .draw = draw,
    .aim = aim,
    .open = console_open_call,
    .release = release,
};
