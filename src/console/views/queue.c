/* Dead and waiting calls, or their groups, with a close look at the selected one. */
#include "console/ui/widgets.h"
#include "console/views/queue_columns.h"
#include "console/views/views.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* From this width the preview is beside the list, and has a third of it. */
    WIDE_SCREEN = 150,
    /* Otherwise it is below, if that leaves the list this many lines. */
    MIN_LIST_HEIGHT = 8,
    SENDER_SHARE = 5,
    /* As long as the id that Chat gives a space. */
    NARROWEST_NAME = 11,
    WIDEST_NAME = 28,
};

static int sender_width(const struct console *console, int room)
{
    const int widest = (int)queue_of(console)->backlog.longest_sender;
    return widest ? clamp_int(widest, (int)strlen("SENDER"), room / SENDER_SHARE) : 0;
}

static int name_width(const struct console *console)
{
    const struct rows *spaces = &console->snapshot.spaces;
    int64_t widest = 0;
    for (size_t i = 0; i < spaces->list.count; i++) {
        const struct row *space = &spaces->list.items[i];
        if (space->calls[OUTCOME_WAITING] || space->calls[OUTCOME_DEAD])
            widest = max_i64(widest, (int64_t)text_width(row_title(space)));
    }
    return clamp_int((int)widest, NARROWEST_NAME, WIDEST_NAME);
}

/* What is listed and what is marked, which the keys then act on. */
static void draw_summary(struct console *console, const struct page *page, struct pen pen)
{
    const struct queue *queue = page->data;
    const struct backlog *backlog = &queue->backlog;
    const struct backlog_scope *scope = &queue_level(console)->scope;
    const size_t dead = backlog->dead.list.count, waiting = backlog->waiting.list.count;
    pen_repeat(&pen, ROLE_FAINT, "─", 1);
    if (queue->marked)
        pen_text(&pen, ROLE_ACCENT, " %" PRId64 " marked;", queue->marked);
    if (!backlog->is_read)
        pen_text(&pen, ROLE_FAINT, " reading");
    else if (page->narrowings || page->filter[0])
        pen_text(&pen, ROLE_STRONG, " %zu of %zu", backlog->selected.count, dead + waiting);
    else
        pen_text(&pen, ROLE_FAINT, " %zu dead, %zu waiting", dead, waiting);
    if (page->narrowings && scope->target.name[0] && target_kind(&scope->target) != TARGET_ALL)
        pen_text(&pen, ROLE_STRONG, " in %s", console_title(console, &scope->target));
    if (scope->has_sender)
        pen_text(&pen, ROLE_STRONG, " from %s",
                 queue_group_title(scope->sender.text, GROUP_BY_SENDER));
    if (scope->has_likeness)
        pen_text(&pen, ROLE_STRONG, " like %s",
                 queue_group_title(scope->likeness.text, GROUP_BY_TEXT));
    pen_repeat(&pen, ROLE_FAINT, " ", 1);

    const char *keys = " v text  x mark  X mark all ";
    if (pen_room(&pen) > (int)strlen(keys))
        pen_right(&pen, ROLE_FAINT, "%s", keys);
    pen_repeat(&pen, ROLE_FAINT, "─", pen_room(&pen));
}

static void draw_paragraph(struct area *area, enum role role, const char *words)
{
    if (!*words)
        return;
    struct pen pen = area_next_line(area);
    pen_take(&pen, 1);
    area_wrap(area, pen, role, words);
}

static void draw_whole_text(struct console *console, int64_t call_id, struct area *area)
{
    char *text = mem_text(queue_text(console, call_id));
    for (char *rest = text; rest && area->height;)
        draw_paragraph(area, ROLE_STRONG, strsep(&rest, "\r\n"));
    free(text);
}

static void draw_preview(struct console *console, const struct listed_call *call, bool with_text,
                         struct area area)
{
    const struct call_origin *origin = call->origin;
    const struct call_history *history = queue_history(console, call->id);
    const char *error = history->last_error.text;
    const struct sentence facts =
        sentence_of("%s from %s%s%s%s%s", origin->facts.method, origin->sender.text,
                    origin->sender.text[0] ? ", in project " : "", origin->facts.place.project,
                    error[0] ? ": " : "", error);
    /* Where lines are few, what was asked for comes first. */
    if (with_text)
        draw_whole_text(console, call->id, &area);
    draw_paragraph(&area, with_text ? ROLE_FAINT : ROLE_PLAIN, facts.text);
    if (history->merged.text[0])
        draw_paragraph(&area, ROLE_FAINT, sentence_of("merged %s", history->merged.text).text);
}

static struct area take_preview(struct area *area, bool with_text)
{
    if (area->width >= WIDE_SCREEN && with_text) {
        const struct area list = area_take_left(area, area->width * 2 / 3);
        struct area preview = *area;
        *area = list;
        area_take_left(&preview, 1);
        draw_rule(&preview, "Preview");
        return preview;
    }
    const int height = with_text ? clamp_int(area->height / 5, 3, 8) : 2;
    return area_take_bottom(area, area->height - height >= MIN_LIST_HEIGHT ? height : 0);
}

/* While an order on chosen calls is asked about, a few of those take the list's place. */
static void draw_sample(struct console *console, const struct page *page, struct area area)
{
    const struct queue *queue = page->data;
    const struct queue_level *level = queue_level(console);
    int64_t ids[ORDER_SAMPLE_SIZE];
    const size_t count = order_plan_sample(&queue->plan, ids);
    struct list sample = {.cursor = NO_ENTRY};
    for (size_t i = 0; i < count; i++) {
        const struct listed_call *call = backlog_find(&queue->backlog, ids[i]);
        if (call)
            list_add(&sample, i, call);
    }
    const bool by_text = queue_shows_text(console) || page->filter[0] ||
                         level->grouping == GROUP_BY_TEXT || level->scope.has_likeness;
    draw_rule(&area, phrase_of("Sample: %zu of the %s to %s", sample.entries.count,
                               count_of((int64_t)queue->plan.ids.list.count, "call").text,
                               order_action_name(queue->plan.order.action))
                         .text);
    table_draw(&(struct table_owner){.console = console,
                                     .list = &sample,
                                     .hotspots = &console->hotspots,
                                     .select = console_select},
               &(struct table_layout){.columns = queue_call_columns,
                                      .kind = by_text ? WITH_TEXT : WITHOUT_TEXT,
                                      .fitted_width = sender_width(console, area.width),
                                      .name_width = name_width(console),
                                      .count = sample.entries.count,
                                      .top = &(size_t){0}},
               &area);
    free(sample.entries.items);
}

static const struct listed_call *previewed_call(const struct console *console,
                                                const struct page *page)
{
    const void *item = list_selection(&page->list);
    if (!item || !queue_level(console)->grouping)
        return item;
    return backlog_find(&queue_of(console)->backlog, ((const struct call_group *)item)->first_id);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct queue *queue = page->data;
    const enum grouping grouping = queue_level(console)->grouping;
    if (console->prompt.kind && console->prompt.kind == queue->asked_by &&
        (queue->marked || grouping)) {
        draw_sample(console, page, area);
        return;
    }
    const bool with_text = queue_shows_text(console) || grouping == GROUP_BY_TEXT;
    const struct area preview = take_preview(&area, with_text);
    const struct listed_call *call = previewed_call(console, page);
    if (call && preview.height)
        draw_preview(console, call, with_text, preview);
    draw_summary(console, page, area_line(area_take_bottom(&area, area.height > 2), 0));

    const bool text_column = grouping ? grouping == GROUP_BY_TEXT : with_text;
    console_draw_table(
        console, page,
        &(struct table_layout){.columns = grouping ? queue_group_columns : queue_call_columns,
                               .kind = text_column ? WITH_TEXT : WITHOUT_TEXT,
                               .fitted_width = sender_width(console, area.width),
                               .name_width = name_width(console),
                               .count = page->list.entries.count,
                               .top = &page->top},
        &area);
    if (!page->list.entries.count)
        draw_remark(&area, !queue->backlog.is_read ? "Reading the queue..."
                           : page->filter[0]       ? "Nothing matches the filter. Esc clears it."
                           : page->narrowings ? "No such call is waiting or dead. Esc goes back."
                                              : "No call is waiting or dead.");
}

/* `r` is both resume and retry. A sender's control comes first, unless calls are marked. */
static unsigned context_of_sender(const struct console *console, const struct page *page,
                                  const struct call_group *group)
{
    bool resumes = !group->dead;
    for (size_t i = 0; i < console->snapshot.controls.list.count; i++)
        resumes |=
            control_aims_at(&console->snapshot.controls.list.items[i], &page->target, group->name);
    return CAN_CONTROL | CAN_MUTE | (resumes && !queue_of(console)->marked ? CAN_RESUME : 0);
}

static void aim(const struct console *console, struct page *page, const void *item)
{
    const struct queue_level *level = queue_level(console);
    const struct call_group *group = level->grouping ? item : NULL;
    const bool of_sender = group && level->grouping == GROUP_BY_SENDER;
    const bool is_narrowed = page->narrowings && level->scope.target.name[0];
    page->call_id = item && !group ? ((const struct listed_call *)item)->id : 0;
    page->target = is_narrowed ? level->scope.target : target_of(TARGET_ALL, "");
    page->has_sender = of_sender || level->scope.has_sender;
    page->sender = of_sender ? phrase_of("%s", group->name) : level->scope.sender;
    page->like_call_id = group && !of_sender ? group->first_id : 0;
    page->line_context = of_sender ? context_of_sender(console, page, group) : group ? CAN_MUTE : 0;
}

const struct view view_queue = {
    .name = "Queue",
    .context = CAN_FILTER | ON_CALL | IN_QUEUE,
    .data_size = sizeof(struct queue),
    .load = queue_load,
    .draw = draw,
    .aim = aim,
    .open = queue_open,
    .release = queue_release,
};
