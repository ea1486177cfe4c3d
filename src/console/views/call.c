/* One call's whole history. */
#include "base/timestamp.h"
#include "console/state/queue.h"
#include "console/ui/widgets.h"
#include "console/views/views.h"
#include "model/call_text.h"

#include <inttypes.h>
#include <stdlib.h>

static void draw_time(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const int64_t at_ms = ((const struct call_step *)item)->at_ms;
    pen_text(pen, ROLE_PLAIN, "%s", timestamp_local(at_ms, "%T").text);
    pen_text(pen, ROLE_FAINT, ".%03d", (int)(at_ms % MS_PER_S));
}

static void draw_age(struct console *console, struct pen *pen, const void *item)
{
    const struct call_history *history = console->pages[VIEW_CALL].data;
    const int64_t age_ms = ((const struct call_step *)item)->at_ms - history->call.accepted_ms;
    pen_right(pen, ROLE_FAINT, "%s", duration_brief(age_ms).text);
}

static void draw_what(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct call_step *step = item;
    pen_text(pen, step->went_wrong ? ROLE_WARNING : ROLE_PLAIN, "%s", step->what.text);
}

static const struct column columns[] = {
    {"TIME", 12, 0, 0, false, draw_time, NULL, 0},
    {"AGE", 6, 0, 1, true, draw_age, NULL, 0},
    {"WHAT HAPPENED", 30, 400, 0, false, draw_what, NULL, 0},
    {NULL},
};

static void load(struct console *console, struct page *page)
{
    struct call_history *history = page->data;
    call_history_read(console->model, page->call_id, console->snapshot.at_ms, history);
    for (size_t i = 0; i < history->steps.count; i++)
        list_add(&page->list, i, &history->steps.items[i]);
    list_settle(&page->list);
}

static void draw_fact(struct area *area, const char *name, const char *value)
{
    if (!*value)
        return;
    struct pen pen = area_next_line(area);
    pen_text(&pen, ROLE_FAINT, " %-11s", name);
    area_wrap(area, pen, ROLE_PLAIN, value);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct call_history *history = page->data;
    const struct stored_call *call = &history->call;
    struct pen title = draw_rule(&area, phrase_of("Call %" PRId64, page->call_id).text);
    if (!history->found) {
        draw_remark(&area, "The record has no such call at this instant.");
        return;
    }
    pen_text(&title, history->outcome == OUTCOME_DEAD ? ROLE_BAD : ROLE_ACCENT, "%s%s ",
             outcome_name(history->outcome), call->details.urgent ? ", urgent" : "");
    const struct target target = call_target(call);
    draw_fact(&area, "to", console_full_name(console, &target).text);
    draw_fact(&area, "from", target_at(TARGET_PROJECT, &call->facts.place).name);
    draw_fact(&area, "sender", call->details.sender.text);
    draw_fact(&area, "method", call->facts.method);
    draw_fact(&area, "accepted", timestamp_local(call->accepted_ms, "%F %T").text);
    draw_fact(&area, "merged", history->merged.text);
    draw_fact(&area, "replaced", history->replaced.text);
    draw_fact(&area, "message", history->name.text);
    draw_fact(&area, "last error", history->last_error.text);
    if (queue_shows_text(console)) {
        /* A long text leaves the steps half of the room. */
        char *line =
            call_text_line(queue_text(console, call->id), (size_t)area.width * (area.height / 2U));
        draw_fact(&area, "text", line);
        free(line);
    }
    area_take_top(&area, 1);

    const struct call_step *step = list_selection(&page->list);
    draw_in_full(&area, "", step ? step->what.text : "");
    console_draw_page_table(console, page, columns, &area, "");
}

static void release(void *history)
{
    free(((struct call_history *)history)->steps.items);
}

const struct view view_call = {
    .name = "Call",
    .context = ON_CALL,
    .data_size = sizeof(struct call_history),
    .load = load,
    .draw = draw,
    .release = release,
};
