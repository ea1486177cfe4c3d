#include "console/views/queue_columns.h"

#include "console/ui/widgets.h"

#include <inttypes.h>

const struct call_history *queue_history(struct console *console, int64_t call_id)
{
    struct call_history *history = &queue_of(console)->history;
    if (!history->found || history->call.id != call_id)
        call_history_read(console->model, call_id, console->snapshot.at_ms, history);
    return history;
}

/* "2m3s", "paused", "unknown"; empty for a dead call. */
static struct phrase queue_goes_in(struct console *console, const struct listed_call *call)
{
    if (call->dead)
        return (struct phrase){""};
    const struct forecast forecast = listed_call_forecast(console->model, &console->snapshot, call);
    if (forecast.outlook == OUTLOOK_STALLED)
        return phrase_of(console->snapshot.gap ? "stalled" : "paused");
    if (forecast.outlook != OUTLOOK_DRAINING)
        return phrase_of("unknown");
    return forecast.clear_in_ms < MS_PER_S
               ? phrase_of("next")
               : duration_brief(forecast.clear_in_ms / MS_PER_S * MS_PER_S);
}

const char *queue_group_title(const char *name, enum grouping grouping)
{
    return *name ? name : grouping == GROUP_BY_TEXT ? "(no text)" : "(unknown sender)";
}

static void draw_id(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct listed_call *call = item;
    pen_right(pen, call->marked ? ROLE_ACCENT : ROLE_PLAIN, "%s%" PRId64, call->marked ? "*" : "",
              call->id);
}

static void draw_state(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct listed_call *call = item;
    if (call->dead)
        pen_text(pen, ROLE_BAD, "dead");
    else
        pen_text(pen, call->urgent ? ROLE_CONTROL : ROLE_WARNING,
                 call->urgent ? "urgent" : "waiting");
}

static void draw_since(struct console *console, struct pen *pen, int64_t at_ms)
{
    pen_right(pen, ROLE_PLAIN, "%s", duration_brief(console->snapshot.at_ms - at_ms).text);
}

static void draw_age(struct console *console, struct pen *pen, const void *item)
{
    draw_since(console, pen, ((const struct listed_call *)item)->accepted_ms);
}

static void draw_goes_in(struct console *console, struct pen *pen, const void *item)
{
    pen_right(pen, ROLE_PLAIN, "%s", queue_goes_in(console, item).text);
}

static void draw_tries(struct console *console, struct pen *pen, const void *item)
{
    draw_count(pen, ROLE_PLAIN,
               queue_history(console, ((const struct listed_call *)item)->id)->tries);
}

static void draw_target(struct console *console, struct pen *pen, const void *item)
{
    const struct target *target = &((const struct listed_call *)item)->origin->target;
    const char *title = console_title(console, target);
    /* Names differ only after "spaces/", so that part is the first to go. */
    if (!pen_whole(pen, ROLE_STRONG, "%s", title))
        pen_text(pen, ROLE_STRONG, "%s", title == target->name ? target_bare_name(target) : title);
}

static void draw_sender(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s", ((const struct listed_call *)item)->origin->sender.text);
}

static void draw_project(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s",
             ((const struct listed_call *)item)->origin->facts.place.project);
}

static void draw_method(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct call_facts *facts = &((const struct listed_call *)item)->origin->facts;
    pen_text(pen, ROLE_FAINT, "%s%s", facts->method, facts->queued ? "" : " (relayed)");
}

static void draw_error(struct console *console, struct pen *pen, const void *item)
{
    const struct listed_call *call = item;
    const char *error = queue_history(console, call->id)->last_error.text;
    if (call->dead)
        pen_text(pen, ROLE_BAD, "%s%s", end_reason_name(call->end_reason), error[0] ? ": " : "");
    pen_text(pen, ROLE_PLAIN, "%s", error);
}

static void draw_text(struct console *console, struct pen *pen, const void *item)
{
    struct listed_call *call =
        backlog_find(&queue_of(console)->backlog, ((const struct listed_call *)item)->id);
    const char *line = listed_call_line(console->model, call);
    pen_text(pen, *line ? ROLE_PLAIN : ROLE_FAINT, "%s", *line ? line : "(no text)");
}

const struct column queue_call_columns[] = {
    {"CALL", 7, 8, 0, true, draw_id, NULL, 0},
    {"STATE", 7, 0, 0, false, draw_state, NULL, 0},
    {"AGE", 6, 0, 0, true, draw_age, NULL, WITHOUT_TEXT},
    {"AGE", 6, 0, 2, true, draw_age, NULL, WITH_TEXT},
    {"GOES IN", 7, 0, 0, true, draw_goes_in, NULL, 0},
    {"TRIES", 5, 0, 3, true, draw_tries, NULL, 0},
    {"TO", FITTED_TO_NAMES, 20, 0, false, draw_target, NULL, WITHOUT_TEXT},
    {"TO", 11, 20, 0, false, draw_target, NULL, WITH_TEXT},
    {"SENDER", 0, 0, 1, false, draw_sender, NULL, 0},
    {"PROJECT", 12, 0, 4, false, draw_project, NULL, WITHOUT_TEXT},
    {"METHOD", 32, 0, 5, false, draw_method, NULL, WITHOUT_TEXT},
    {"LAST ERROR", 16, 400, 2, false, draw_error, NULL, WITHOUT_TEXT},
    {"TEXT", 24, 400, 0, false, draw_text, NULL, WITH_TEXT},
    {NULL},
};

static void draw_calls(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct call_group *group = item;
    pen_right(pen, group->marked ? ROLE_ACCENT : ROLE_STRONG, "%s%" PRId64,
              group->marked ? "*" : "", group->calls);
}

COUNT_COLUMN(dead, struct call_group, dead, ROLE_BAD)
COUNT_COLUMN(urgent, struct call_group, urgent, ROLE_CONTROL)

static void draw_oldest(struct console *console, struct pen *pen, const void *item)
{
    draw_since(console, pen, ((const struct call_group *)item)->oldest_ms);
}

static void draw_name(struct console *console, struct pen *pen, const void *item)
{
    const struct call_group *group = item;
    pen_text(pen, group->name[0] ? ROLE_PLAIN : ROLE_FAINT, "%s",
             queue_group_title(group->name, queue_level(console)->grouping));
}

const struct column queue_group_columns[] = {
    {"CALLS", 8, 0, 0, true, draw_calls, NULL, 0},
    {"DEAD", 5, 0, 1, true, draw_dead, NULL, 0},
    {"URGENT", 6, 0, 1, true, draw_urgent, NULL, 0},
    {"OLDEST", 6, 0, 2, true, draw_oldest, NULL, 0},
    {"SENDER", 20, 400, 0, false, draw_name, NULL, WITHOUT_TEXT},
    {"TEXT (# is any number)", 24, 400, 0, false, draw_name, NULL, WITH_TEXT},
    {NULL},
};
