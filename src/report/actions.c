#include "report/actions.h"

#include "model/control_effect.h"
#include "model/order_plan.h"

#include <stdlib.h>

/* Something that an operator did. It points into a control or an order. */
struct report_action {
    int64_t at_ms;
    size_t number; /* keeps those of one instant in order */
    const char *by;
    struct phrase verb;
    const struct target *target;
    struct phrase terms;
    const char *reason;
    const struct order *order; /* or NULL */
    const char *sender;        /* of a control */
};

struct report_actions {
    ARRAY(struct report_action) list;
};

static void add_action(struct report_actions *actions, struct report_action action)
{
    action.number = actions->list.count;
    *ARRAY_PUSH(&actions->list) = action;
}

static void add_control(struct report_actions *actions, const struct control *control,
                        struct span span)
{
    static const struct phrase verbs[CONTROL_ACTION_COUNT][2] = {
        [CONTROL_PAUSE] = {{"paused"}, {"resumed"}},
        [CONTROL_THROTTLE] = {{"throttled"}, {"resumed"}},
        [CONTROL_MUTE] = {{"muted"}, {"unmuted"}},
        [CONTROL_MERGE] = {{"turned on merging for"}, {"turned off merging for"}},
    };
    const bool timed = control->until_ms != NEVER;
    const struct phrase terms =
        phrase_of("%s%s%s%s%s", control_exception(control), *control->rate.text ? " to " : "",
                  control->rate.text, timed ? " for " : "",
                  timed ? duration_exact(control->until_ms - control->from_ms).text : "");
    if (control->lifted_ms < control->from_ms)
        return; /* planned, and called off */
    add_action(actions, (struct report_action){control->from_ms, 0, control->by.text,
                                               verbs[control->action][0], &control->target, terms,
                                               control->reason, NULL, control->sender.text});
    if (*control->lifted_by.text && control->lifted_ms <= span.to_ms)
        add_action(actions, (struct report_action){control->lifted_ms,
                                                   0,
                                                   control->lifted_by.text,
                                                   verbs[control->action][1],
                                                   &control->target,
                                                   {""},
                                                   control->lift_reason,
                                                   NULL,
                                                   control->sender.text});
}

static void add_order(struct report_actions *actions, const struct order *order)
{
    add_action(actions,
               (struct report_action){.at_ms = order->at_ms,
                                      .by = order->by.text,
                                      .verb = phrase_of("%s", order_past_tense(order->action)),
                                      .target = &order->selection.target,
                                      .reason = order->reason,
                                      .order = order});
}

static int compare_earliest_first(const void *left, const void *right)
{
    const struct report_action *a = left, *b = right;
    const int64_t later =
        a->at_ms != b->at_ms ? a->at_ms - b->at_ms : (int64_t)a->number - (int64_t)b->number;
    return (later > 0) - (later < 0);
}

static void write_action(const struct report_page *page, const struct report_action *action)
{
    struct block *item =
        block_say(page_add(page, BLOCK_ACTION), "%s: ", report_date_and_time(action->at_ms).text);
    item->at_ms = action->at_ms;
    item->target = *action->target;
    block_text(item, action->by);
    block_say(item, " %s ", action->verb.text);
    if (action->order || *action->sender) {
        block_text(item, action->order ? order_subject(action->order).text : action->sender);
        block_say(item, " in ");
    }
    page_write_target(page, item, action->target);
    block_text(item, action->terms.text);
    block_text(item, *action->reason ? ": " : "");
    block_text(item, action->reason);
}

static bool is_among(const struct impacts *hit, const struct target *aim)
{
    for (size_t i = 0; i < hit->list.count; i++)
        if (target_equals(aim, &hit->list.items[i].target))
            return true;
    return false;
}

/* Whether what was done in other spaces has no bearing on the report. */
static bool is_confined_to_its_spaces(const struct report_page *page)
{
    const enum cause cause = page->incident->cause;
    return !page->incidents && page->incident->spaces.list.count &&
           (cause < CAUSE_PROJECT_QUOTA || cause > CAUSE_SPACE_CREATION);
}

static bool bears_on_target(const struct report_page *page, const struct target *aim)
{
    if (target_kind(aim) == TARGET_ALL || target_equals(aim, &page->target) ||
        is_among(&page->incident->projects, aim))
        return true;
    if (is_confined_to_its_spaces(page))
        return is_among(&page->incident->spaces, aim);
    return target_kind(&page->target) == TARGET_ALL ||
           map_get_text(&page->unchanged.comparison.by_name, aim->name) != NULL;
}

void report_write_actions(const struct report_page *page)
{
    struct store *store = model_store(page->model);
    struct controls controls = {0};
    struct orders orders = {0};
    struct report_actions actions = {0};
    controls_read(store, page->span.from_ms, page->span.to_ms, &controls);
    orders_read(store, page->span.from_ms, page->span.to_ms, false, &orders);
    for (size_t i = 0; i < controls.list.count; i++)
        if (bears_on_target(page, &controls.list.items[i].target))
            add_control(&actions, &controls.list.items[i], page->span);
    for (size_t i = 0; i < orders.list.count; i++)
        if (bears_on_target(page, &orders.list.items[i].selection.target))
            add_order(&actions, &orders.list.items[i]);

    page_add_heading(page, "Operators' actions");
    if (actions.list.count)
        qsort(actions.list.items, actions.list.count, sizeof(struct report_action),
              compare_earliest_first);
    else
        block_text(page_add(page, BLOCK_PARAGRAPH),
                   page->unchanged.from_logs ? "A log does not show any."
                                             : "Nobody set a control or changed the queue here.");
    for (size_t i = 0; i < actions.list.count; i++)
        write_action(page, &actions.list.items[i]);
    free(actions.list.items);
    free(controls.list.items);
    free(orders.list.items);
}
