/* Who sends, the busiest first: to every space, or to one space or project. */
#include "console/state/queue.h"
#include "console/state/sender_list.h"
#include "console/ui/widgets.h"
#include "console/views/chart.h"
#include "console/views/row_columns.h"
#include "console/views/views.h"
#include "model/control_effect.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_LISTED = 1000,
    NARROWEST_NAME = 10,
    /* What the columns that always show need beside the name. */
    BESIDE_NAME = 55,
    /* The selected sender's controls are told below the table, if that leaves it this many lines.
     */
    MIN_TABLE_HEIGHT = 8,
};

/* The kinds of table: at 80 columns, only a short sparkline fits. */
enum {
    NARROW = 1 << 0,
    ROOMY = 1 << 1,
    ROOMY_WIDTH = 100,
};

static const char *title_of(const struct sender_row *sender)
{
    return sender->name.text[0] ? sender->name.text : "(unknown sender)";
}

static void draw_name(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct sender_row *sender = item;
    pen_text(pen, sender->waiting ? ROLE_STRONG : ROLE_PLAIN, "%s", title_of(sender));
}

RANKED_COLUMN(offered, struct sender_row, offered_per_min, ROLE_PLAIN)
RANKED_COLUMN(sent, struct sender_row, attempts_per_min, ROLE_PLAIN)
RANKED_COLUMN(429, struct sender_row, http_429_per_min, ROLE_BAD)
RANKED_COLUMN(waiting, struct sender_row, waiting, ROLE_WARNING)
RANKED_COLUMN(muted, struct sender_row, muted_per_min, ROLE_CONTROL)

static int64_t rank_oldest(const void *sender)
{
    return NEVER - ((const struct sender_row *)sender)->oldest_ms;
}

static void draw_oldest(struct console *console, struct pen *pen, const void *item)
{
    const struct sender_row *sender = item;
    if (sender->waiting)
        pen_right(pen, ROLE_PLAIN, "%s",
                  duration_brief(console->snapshot.at_ms - sender->oldest_ms).text);
    else
        pen_right(pen, ROLE_FAINT, "-");
}

static void draw_state(struct console *console, struct pen *pen, const void *item)
{
    const struct sender_row *sender = item;
    const struct control *control = sender_control(sender);
    const bool is_held = control && control->action != CONTROL_MERGE && !control->has_pattern;
    draw_urgent_count(pen, is_held ? sender->urgent_waiting : 0);
    pen_text(pen,
             is_held           ? ROLE_CONTROL
             : sender->waiting ? ROLE_WARNING
                               : ROLE_PLAIN,
             "%s", sender_state_word(&console->snapshot, sender));
    if (!control)
        return;
    const struct target listed = sender_list_target(console);
    if (is_held)
        draw_control_terms(console, pen, control, &listed);
    else
        pen_whole(pen, ROLE_CONTROL, control->has_pattern ? ", text mute" : ", merging");
}

static void draw_last_minute(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct sender_row *sender = item;
    struct point points[SENDER_STEPS] = {0};
    const size_t count = pen_room(pen) < SENDER_STEPS ? SENDER_STEPS / 2 : SENDER_STEPS;
    for (size_t i = 0; i < SENDER_STEPS; i++) {
        double *values = points[i * count / SENDER_STEPS].values;
        values[MEASURE_SENT] += sender->steps[i].attempts;
        values[MEASURE_429] += sender->steps[i].http_429;
    }
    draw_sparkline(pen, ROLE_GOOD, &(struct series){.points = points, .count = count}, MEASURE_SENT,
                   0);
}

static const struct column columns[] = {
    {"SENDER", 0, 0, 0, false, draw_name, NULL, 0},
    {"IN/m", 4, 6, 0, true, draw_offered, rank_offered, 0},
    {"OUT/m", 5, 6, 0, true, draw_sent, rank_sent, 0},
    {"429", 3, 5, 0, true, draw_429, rank_429, 0},
    {"MUTED", 5, 6, 0, true, draw_muted, rank_muted, 0},
    {"WAIT", 4, 6, 0, true, draw_waiting, rank_waiting, 0},
    {"OLDEST", 6, 7, 1, true, draw_oldest, rank_oldest, 0},
    {"STATE", 16, 48, 0, false, draw_state, NULL, 0},
    {"LAST 60s", 8, 24, 2, false, draw_last_minute, NULL, ROOMY},
    {"60s", 6, 0, 2, false, draw_last_minute, NULL, NARROW},
    {NULL},
};

/* Equal ranks stay the busiest first. */
static int compare_entries(const void *a, const void *b)
{
    const struct list_entry *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank > second->rank ? -1 : 1;
    return (first->item > second->item) - (first->item < second->item);
}

/* The sender that the Why panel named, else the first. */
static void select_first(struct console *console, struct page *page, const struct target *target)
{
    const struct row *row = snapshot_find(&console->snapshot, target);
    const struct backlog_share share =
        row ? senders_main_share(console->model, &console->snapshot, &console->census, row)
            : (struct backlog_share){0};
    page->list.selected = list_key_of(share.sender.text);
    page->list.has_selection = share.sender.text[0];
    if (!list_find_selection(&page->list))
        list_select(&page->list, 0);
}

static void load(struct console *console, struct page *page)
{
    struct senders *senders = &((struct sender_list *)page->data)->senders;
    const struct senders_query query = {sender_list_target(console), page->filter, MAX_LISTED};
    senders_read(console->model, &console->snapshot, &console->census, &query, senders);
    struct list *list = &page->list;
    page->fitted_width = 0;
    for (size_t i = 0; i < senders->list.count; i++) {
        const struct sender_row *sender = &senders->list.items[i];
        list_add(list, list_key_of(sender->name.text), sender)->rank =
            page->sort ? columns[page->sort - 1].rank(sender) : 0;
        page->fitted_width = (int)max_i64(page->fitted_width, (int64_t)strlen(title_of(sender)));
    }
    if (list->entries.count)
        qsort(list->entries.items, list->entries.count, sizeof(struct list_entry), compare_entries);
    /* If a chosen sender has gone, none takes its place: the next key would hit the wrong one. */
    if (!list_find_selection(list) && !list->chosen)
        select_first(console, page, &query.target);
}

static void draw_summary(struct console *console, const struct page *page, struct area *area)
{
    const struct senders *senders = &((const struct sender_list *)page->data)->senders;
    const struct target target = sender_list_target(console);
    const struct phrase count = count_of((int64_t)senders->list.count, "sender");
    struct pen pen = draw_rule(area, sentence_of("%s%s in %s", senders->cut ? "The busiest " : "",
                                                 count.text, console_title(console, &target))
                                         .text);
    if (senders->estimated)
        pen_right(&pen, ROLE_WARNING, " estimated from a sample ");
}

static void draw_selected(struct console *console, const struct sender_row *sender,
                          struct area area)
{
    if (!sender_control(sender))
        draw_remark(&area, sentence_of("%s has no control.", title_of(sender)).text);
    for (enum control_action action = 0; action < CONTROL_ACTION_COUNT; action++) {
        const struct control *control = sender->controls[action];
        if (!control)
            continue;
        const struct sentence words =
            sentence_of("%s %s, by %s%s%s", control_state_name(action),
                        control_scope(control, console_title(console, &control->target)).text,
                        control->by.text, control->reason[0] ? ": " : "", control->reason);
        struct pen pen = area_next_line(&area);
        pen_take(&pen, 1);
        area_wrap(&area, pen, ROLE_PLAIN, words.text);
    }
}

static void draw(struct console *console, struct page *page, struct area area)
{
    struct area below =
        area_take_bottom(&area, clamp_int(area.height - MIN_TABLE_HEIGHT, area.height > 2, 4));
    draw_summary(console, page, &below);
    const struct sender_row *selected = list_selection(&page->list);
    if (selected)
        draw_selected(console, selected, below);
    console_draw_table(
        console, page,
        &(struct table_layout){
            .columns = columns,
            .kind = area.width < ROOMY_WIDTH ? NARROW : ROOMY,
            .fitted_width = clamp_int(page->fitted_width, NARROWEST_NAME, area.width - BESIDE_NAME),
            .count = page->list.entries.count,
            .top = &page->top},
        &area);
    if (!page->list.entries.count)
        draw_remark(&area, page->filter[0] ? "Nothing matches the filter. Esc clears it."
                                           : "No call came in the last minute, and none waits.");
}

static void aim(const struct console *console, struct page *page, const void *item)
{
    const struct sender_row *sender = item;
    page->target = sender ? sender_list_target(console) : (struct target){""};
    page->has_sender = sender;
    page->sender = sender ? sender->name : (struct phrase){""};
}

static void open(struct console *console, struct page *page)
{
    (void)page;
    queue_show_target(console, 0);
}

static void release(void *list)
{
    free(((struct sender_list *)list)->senders.list.items);
}

const struct view view_senders = {
    .name = "Senders",
    .context = CAN_FILTER | ON_ANY_ROW,
    .data_size = sizeof(struct sender_list),
    .columns = columns,
    .load = load,
    .draw = draw,
    .aim = aim,
    .open = open,
    .release = release,
};
