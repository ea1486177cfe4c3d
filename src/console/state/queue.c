#include "console/state/queue.h"

#include "model/call_text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A live backlog is read again only after this many times as long as reading it took. */
    READ_SPACING = 10,
    MIN_PART_CALLS = 20000,
    /* A longer backlog has larger parts, since the list is made again after each. */
    MAX_PARTS = 8,
};

struct queue *queue_of(const struct console *console)
{
    return console->pages[VIEW_QUEUE].data;
}

struct queue_level *queue_level(const struct console *console)
{
    return &queue_of(console)->levels[console->pages[VIEW_QUEUE].narrowings];
}

bool queue_shows_text(const struct console *console)
{
    return model_local_config(console->model)->console.show_text != queue_of(console)->text_toggled;
}

const char *queue_text(struct console *console, int64_t call_id)
{
    struct queue *queue = queue_of(console);
    if (!queue->text || queue->text_id != call_id) {
        free(queue->text);
        queue->text = call_text_read(model_store(console->model), call_id);
        queue->text_id = call_id;
    }
    return queue->text;
}

void queue_follow_order(struct console *console)
{
    static const char *const results[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = "Retrying", [ORDER_DROP] = "Dropped", [ORDER_PROMOTE] = "Promoted"};
    struct queue *queue = queue_of(console);
    struct order order;
    if (!queue->awaited_order ||
        !order_find(model_store(console->model), queue->awaited_order, &order) ||
        order.done_ms == NEVER)
        return;
    queue->awaited_order = 0;
    if (queue->plan.order.id == order.id)
        order.counts.spared = max_i64(order.counts.spared, queue->plan.spared);
    const struct sentence remarks = order_remarks(order.action, &order.counts);
    const bool is_one = order.selection.id_count == 1;
    if (is_one && !order.counts.calls && !remarks.text[0])
        console_notify(console, ROLE_WARNING, "Call %" PRId64 " had already moved on.",
                       order.selection.first_id);
    else
        console_notify(console, ROLE_CONTROL, "%s %s.%s", results[order.action],
                       is_one && order.counts.calls == 1
                           ? order_subject(&order).text
                           : count_of(order.counts.calls, "call").text,
                       remarks.text);
}

/* A long live backlog is read over several frames, so that keys are answered meanwhile. */
static void read_if_due(struct console *console, struct queue *queue)
{
    struct backlog *backlog = &queue->backlog;
    const bool is_live = !console->playback.on;
    const bool may_begin =
        !is_live || (!backlog_is_being_read(backlog) && console->steady_ms >= queue->next_read_ms);
    if (may_begin && (!backlog->is_read || backlog->reading.at_ms != console->snapshot.at_ms)) {
        backlog_begin_reading(backlog, &console->snapshot);
        queue->next_read_ms = is_live ? console->steady_ms : 0;
    }
    if (!backlog_is_being_read(backlog))
        return;
    const int64_t start_us = clock_steady_us();
    const int64_t *calls = console->snapshot.totals.calls;
    const int64_t part_calls =
        max_i64(MIN_PART_CALLS, (calls[OUTCOME_DEAD] + calls[OUTCOME_WAITING]) / MAX_PARTS);
    backlog_read_part(console->model, backlog, is_live ? part_calls : INT64_MAX);
    if (is_live)
        queue->next_read_ms += READ_SPACING * (clock_steady_us() - start_us) / US_PER_MS;
    console->page_is_due = backlog_is_being_read(backlog);
}

static int64_t count_marked(const struct listed_calls *calls)
{
    int64_t marked = 0;
    for (size_t i = 0; i < calls->list.count; i++)
        marked += calls->list.items[i].marked;
    return marked;
}

void queue_load(struct console *console, struct page *page)
{
    struct queue *queue = page->data;
    struct backlog *backlog = &queue->backlog;
    const struct queue_level *level = queue_level(console);
    queue->history.found = false;
    read_if_due(console, queue);
    queue->marked = count_marked(&backlog->dead) + count_marked(&backlog->waiting);
    backlog_select(console->model, &console->snapshot, backlog, &level->scope, page->filter);
    backlog_group(console->model, backlog, level->grouping, &queue->groups);

    for (size_t i = 0; i < queue->groups.list.count; i++)
        list_add(&page->list, list_key_of(queue->groups.list.items[i]->name),
                 queue->groups.list.items[i]);
    for (size_t i = 0; !level->grouping && i < backlog->selected.count; i++)
        list_add(&page->list, (uint64_t)backlog->selected.items[i]->id, backlog->selected.items[i]);
    if (page->list.at_end && !level->grouping)
        list_select(&page->list, NEVER);
    else
        list_settle(&page->list);
}

static void start_at_top(struct console *console)
{
    list_forget_selection(&console->pages[VIEW_QUEUE].list);
    console->page_is_due = true;
}

void queue_show_target(struct console *console, int64_t unused)
{
    (void)unused;
    if (!console_has_target(console))
        return;
    const struct page *from = console_page(console);
    const struct backlog_scope scope = {
        .target = from->target, .has_sender = from->has_sender, .sender = from->sender};
    struct page *page = console_show(console, VIEW_QUEUE);
    page->filter[0] = '\0';
    page->narrowings = scope.has_sender || target_kind(&scope.target) != TARGET_ALL;
    *queue_level(console) = (struct queue_level){.scope = scope};
    queue_clear_marks(console);
    start_at_top(console);
}

void queue_toggle_text(struct console *console, int64_t unused)
{
    (void)unused;
    queue_of(console)->text_toggled ^= true;
}

/* A grouping that the list is narrowed by already would give one group, so it is passed over. */
void queue_group_by_next(struct console *console, int64_t unused)
{
    (void)unused;
    struct queue_level *level = queue_level(console);
    do
        level->grouping = (level->grouping + 1) % GROUPING_COUNT;
    while ((level->grouping == GROUP_BY_SENDER && level->scope.has_sender) ||
           (level->grouping == GROUP_BY_TEXT && level->scope.has_likeness));
    start_at_top(console);
}

void queue_open(struct console *console, struct page *page)
{
    const struct queue_level outer = *queue_level(console);
    if (!outer.grouping) {
        console_open_call(console, page);
        return;
    }
    const struct call_group *group = list_selection(&page->list);
    if (!group)
        return;
    page->narrowings++;
    assert(page->narrowings < QUEUE_LEVELS);
    *queue_level(console) = (struct queue_level){.scope = outer.scope};
    struct backlog_scope *scope = &queue_level(console)->scope;
    if (outer.grouping == GROUP_BY_SENDER) {
        scope->has_sender = true;
        TEXT_COPY(scope->sender.text, group->name);
    } else {
        scope->has_likeness = true;
        TEXT_COPY(scope->likeness.text, group->name);
    }
    start_at_top(console);
}

/* Whether a listed call is the selected line, or is in the group that is. */
static bool is_on_selected_line(struct console *console, struct listed_call *call)
{
    const enum grouping grouping = queue_level(console)->grouping;
    const void *item = list_selection(&console->pages[VIEW_QUEUE].list);
    if (!item || !grouping)
        return item == call;
    return strcmp(listed_call_group(console->model, call, grouping),
                  ((const struct call_group *)item)->name) == 0;
}

/* Marks the listed calls, or only the selected line's. Gives whether they all had a mark. */
static bool set_marks(struct console *console, bool of_line, bool marked)
{
    const struct backlog *backlog = &queue_of(console)->backlog;
    bool all_were = true;
    for (size_t i = 0; i < backlog->selected.count; i++) {
        struct listed_call *call = backlog->selected.items[i];
        if (!of_line || is_on_selected_line(console, call)) {
            all_were = all_were && call->marked;
            call->marked = marked;
        }
    }
    console->page_is_due = true;
    return all_were;
}

/* What decides which calls are on the selected line, or else in the whole list. */
static enum chosen_by choice_of(const struct console *console, bool of_line)
{
    const struct queue_level *level = queue_level(console);
    const enum grouping grouping = of_line ? level->grouping : GROUP_BY_NONE;
    if (of_line && !grouping)
        return CHOSEN_BY_ID;
    if (console->pages[VIEW_QUEUE].filter[0])
        return CHOSEN_BY_FILTER;
    if (grouping == GROUP_BY_TEXT || level->scope.has_likeness)
        return CHOSEN_BY_LIKENESS;
    return grouping == GROUP_BY_SENDER || level->scope.has_sender ? CHOSEN_BY_SENDER
                                                                  : CHOSEN_BY_LIST;
}

enum chosen_by queue_chosen_by(const struct console *console)
{
    const struct queue *queue = queue_of(console);
    return queue->marked ? queue->marked_by : choice_of(console, true);
}

static bool has_lines_to_mark(struct console *console)
{
    const bool has_lines = console_page(console)->list.entries.count;
    if (!has_lines)
        console_notify(console, ROLE_WARNING, "There is no call to mark.");
    return has_lines;
}

void queue_mark(struct console *console, int64_t unused)
{
    (void)unused;
    if (!has_lines_to_mark(console))
        return;
    struct queue *queue = queue_of(console);
    const enum chosen_by choice = choice_of(console, true);
    queue->marked_by = !queue->marked || queue->marked_by == choice ? choice : CHOSEN_BY_ID;
    if (set_marks(console, true, true))
        set_marks(console, true, false);
    const size_t cursor = console_page(console)->list.cursor;
    if (cursor != NO_ENTRY)
        console_select(console, (int64_t)cursor + 1);
}

/* The marks become just the listed calls, or none if those had them already. */
void queue_mark_all(struct console *console, int64_t unused)
{
    (void)unused;
    if (!queue_of(console)->marked && !has_lines_to_mark(console))
        return;
    const bool were_marked = set_marks(console, false, true);
    queue_clear_marks(console);
    set_marks(console, false, !were_marked);
    queue_of(console)->marked_by = choice_of(console, false);
}

void queue_clear_marks(struct console *console)
{
    struct backlog *backlog = &queue_of(console)->backlog;
    for (size_t i = 0; i < backlog->dead.list.count; i++)
        backlog->dead.list.items[i].marked = false;
    for (size_t i = 0; i < backlog->waiting.list.count; i++)
        backlog->waiting.list.items[i].marked = false;
    console->page_is_due = true;
}

static void add_marked(const struct listed_calls *calls, struct call_ids *ids)
{
    for (size_t i = 0; i < calls->list.count; i++)
        if (calls->list.items[i].marked)
            *ARRAY_PUSH(&ids->list) = calls->list.items[i].id;
}

void queue_chosen_calls(struct console *console, struct call_ids *ids)
{
    const struct queue *queue = queue_of(console);
    const struct backlog *backlog = &queue->backlog;
    add_marked(&backlog->dead, ids);
    add_marked(&backlog->waiting, ids);
    for (size_t i = 0; !queue->marked && i < backlog->selected.count; i++)
        if (is_on_selected_line(console, backlog->selected.items[i]))
            *ARRAY_PUSH(&ids->list) = backlog->selected.items[i]->id;
    call_ids_sort(ids);
}

void queue_release(void *data)
{
    struct queue *queue = data;
    backlog_release(&queue->backlog);
    call_groups_clear(&queue->groups);
    free(queue->plan.ids.list.items);
    free(queue->history.steps.items);
    free(queue->text);
}
