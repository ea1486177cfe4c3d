#include "console/orders.h"

#include "actions/orders.h"
#include "console/state/queue.h"
#include "model/control_effect.h"

#include <inttypes.h>
#include <stdlib.h>

/* "call 7" or "12 marked calls" */
static struct phrase calls_of(const struct order_plan *plan, bool marked)
{
    const char *noun = marked ? "marked call" : "call";
    const size_t count = plan->ids.list.count;
    return count == 1 ? phrase_of("%s %" PRId64, noun, plan->ids.list.items[0])
                      : count_of((int64_t)count, noun);
}

/* Only a drop's prompt takes text, so any other gives an empty reason. */
static bool read_reason(const struct prompt *prompt, struct order *order, struct error *error)
{
    static const struct flag flags[] = {REASON_FLAG, {0}};
    static const struct prompt_syntax syntax = {.flags = flags, .rest_flag = "reason"};
    struct prompt_words words;
    const bool read = prompt_words_read(prompt->typed, &syntax, &words, error) &&
                      action_check_reason(words.rest, error);
    TEXT_COPY(order->reason, words.rest);
    free(words.flags.items);
    return read;
}

static bool preview_drop(struct console *console, const struct prompt *prompt, struct error *words)
{
    struct order order;
    if (!read_reason(prompt, &order, words))
        return false;
    error_set(words, "Enter will drop %s%s%s", calls_of(&queue_of(console)->plan, false).text,
              order.reason[0] ? ". Reason: " : ".", order.reason);
    return true;
}

static bool give_order(struct console *console, const struct prompt *prompt, struct error *error)
{
    struct queue *queue = queue_of(console);
    struct order order = queue->plan.order;
    if (!read_reason(prompt, &order, error))
        return false;
    if (!action_order(console->model, &order, error))
        return false;
    queue->awaited_order = queue->plan.order.id = order.id;
    console_notify(console, ROLE_CONTROL, "Asked the gateway to %s %s.",
                   order_action_name(order.action), calls_of(&queue->plan, false).text);
    if (console_context(console) & IN_QUEUE)
        queue_clear_marks(console);
    console_expect_change(console);
    return true;
}

static bool explain_one(struct store *store, int64_t call_id, const struct order_plan *plan,
                        struct error *error)
{
    struct stored_call call;
    if (!call_find(store, call_id, &call))
        return FAIL(error, "No call is selected.");
    if (!call.facts.queued)
        return FAIL(error, "Call %" PRId64 " is relayed: only its caller can end or repeat it.",
                    call_id);
    return FAIL(error, "Call %" PRId64 " is %s, so there is nothing to %s.", call_id,
                plan->spared ? "urgent" : outcome_name(call.outcome),
                order_action_name(plan->order.action));
}

static bool explain_several(const struct order_plan *plan, struct error *error)
{
    static const char *const needs[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = "Only a dead call can be retried.",
        [ORDER_DROP] = "A drop spares urgent and relayed calls. To drop an urgent one, select it "
                       "alone, with no marks.",
        [ORDER_PROMOTE] = "Only a queued call that waits and is not urgent can be promoted.",
    };
    return FAIL(error, "There is nothing to %s. %s", order_action_name(plan->order.action),
                needs[plan->order.action]);
}

/* Goes by the calls as they are now, which the screen may be a moment behind. */
static bool make_plan(struct console *console, enum order_action action, struct error *error)
{
    struct queue *queue = queue_of(console);
    const bool is_one = !(console_context(console) & IN_QUEUE) ||
                        (!queue->marked && !queue_level(console)->grouping);
    struct call_ids ids = {0};
    if (is_one)
        *ARRAY_PUSH(&ids.list) = console_page(console)->call_id;
    else
        queue_chosen_calls(console, &ids);
    if (!ids.list.count)
        return FAIL(error, "No call is selected.");

    struct order order = {.action = action, .selection = selection_of_all(), .with_urgent = is_one};
    order.chosen_by = is_one ? CHOSEN_BY_ID : queue_chosen_by(console);
    order.selection.ids = ids.list.items;
    order.selection.id_count = ids.list.count;
    struct store *store = model_store(console->model);
    free(queue->plan.ids.list.items);
    bool planned = order_plan_make(store, &order, &queue->plan, error);
    store_begin_read(store);
    if (planned && !queue->plan.ids.list.count)
        planned = is_one ? explain_one(store, ids.list.items[0], &queue->plan, error)
                         : explain_several(&queue->plan, error);
    free(ids.list.items);
    return store_end(store, error) && planned;
}

static struct sentence warnings_of(const struct order_plan *plan)
{
    const bool is_one = plan->ids.list.count == 1;
    if (plan->order.action == ORDER_RETRY && plan->in_doubt)
        return is_one ? sentence_of(" It may have been carried out, so this may double it.")
                      : sentence_of(" %" PRId64 " may have been carried out, and would be doubled.",
                                    plan->in_doubt);
    if (plan->order.action == ORDER_PROMOTE)
        return sentence_of(" %s ahead of the rest.", is_one ? "It goes" : "They go");
    if (plan->order.action != ORDER_DROP)
        return (struct sentence){""};
    return sentence_of(
        "%s%s%s %s erased for good.%s", plan->taken_apart ? " " : "", order_plan_warning(plan).text,
        plan->urgent ? " It is urgent." : "", is_one ? "Its request is" : "They are",
        plan->spared
            ? phrase_of(" This spares %s.", count_of(plan->spared, "urgent call").text).text
            : "");
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* Marks outlast a filter, so an order may take calls that the list leaves out. */
static struct phrase remark_on_hidden(const struct queue *queue)
{
    const struct call_ids *ids = &queue->plan.ids;
    size_t hidden = ids->list.count;
    for (size_t i = 0; i < queue->backlog.selected.count; i++)
        if (bsearch(&queue->backlog.selected.items[i]->id, ids->list.items, ids->list.count,
                    sizeof *ids->list.items, compare_ids))
            hidden--;
    if (!hidden)
        return (struct phrase){""};
    return ids->list.count == 1
               ? phrase_of(" It is not shown.")
               : phrase_of(" %zu of them %s not shown.", hidden, hidden == 1 ? "is" : "are");
}

static void ask(struct console *console, enum order_action action, const struct prompt_kind *kind)
{
    static const char *const verbs[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = "Retry", [ORDER_DROP] = "Drop", [ORDER_PROMOTE] = "Promote"};
    struct error error;
    if (!make_plan(console, action, &error)) {
        console_notify(console, ROLE_WARNING, "%s", error.message);
        return;
    }
    struct queue *queue = queue_of(console);
    const struct target *target = &queue->plan.order.selection.target;
    const bool is_one_place =
        target_kind(target) == TARGET_SPACE || queue->plan.ids.list.count == 1;
    const bool marked = (console_context(console) & IN_QUEUE) && queue->marked;
    queue->asked_by = kind;
    console_prompt(console, kind, "%s %s to %s?%s%s", verbs[action],
                   calls_of(&queue->plan, marked).text,
                   is_one_place ? console_title(console, target) : "several spaces",
                   marked ? remark_on_hidden(queue).text : "", warnings_of(&queue->plan).text);
}

void orders_ask(struct console *console, int64_t action)
{
    static const struct prompt_kind kinds[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = {.label = "y retries, any other key cancels:",
                         .yes_or_no = true,
                         .accept = give_order},
        [ORDER_DROP] = {.label = "y drops, any other key cancels:",
                        .yes_or_no = true,
                        .accept = give_order},
        [ORDER_PROMOTE] = {.label = "y promotes, any other key cancels:",
                           .yes_or_no = true,
                           .accept = give_order},
    };
    ask(console, (enum order_action)action, &kinds[action]);
}

void orders_ask_reason(struct console *console, int64_t unused)
{
    (void)unused;
    static const struct prompt_kind kind = {.label = "Enter drops, Esc cancels. reason:",
                                            .preview = preview_drop,
                                            .accept = give_order};
    ask(console, ORDER_DROP, &kind);
}

void orders_offer_drop(struct console *console, const struct control *mute)
{
    static const struct prompt_kind kind = {
        .label = "y drops, any other key keeps them:", .yes_or_no = true, .accept = give_order};
    struct queue *queue = queue_of(console);
    TEXT_COPY(queue->muted_pattern, mute->pattern);
    struct order order = {.action = ORDER_DROP, .selection = selection_of_all()};
    order.selection.target = mute->target;
    order.selection.sender = mute->sender;
    order.selection.pattern = mute->has_pattern ? queue->muted_pattern : NULL;
    order.selection.waiting_only = true;
    struct error error;
    free(queue->plan.ids.list.items);
    queue->asked_by = NULL;
    if (!order_plan_make(model_store(console->model), &order, &queue->plan, &error))
        console_notify(console, ROLE_BAD, "The mute is set, but %s", error.message);
    else if (queue->plan.ids.list.count)
        console_prompt(console, &kind, "%s Drop the %s too?%s",
                       control_news(mute, console_title(console, &mute->target)).text,
                       count_of((int64_t)queue->plan.ids.list.count, "waiting call").text,
                       warnings_of(&queue->plan).text);
}
