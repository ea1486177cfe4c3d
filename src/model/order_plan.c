#include "model/order_plan.h"

#include "base/clock.h"
#include "core/orders.h"
#include "store/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SLICES_PER_PAUSE = 16,
    PAUSE_US = 10 * US_PER_MS, /* long enough for a checkpoint and the commit after it */
};

static int compare_ids(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void call_ids_sort(struct call_ids *ids)
{
    int64_t *items = ids->list.items;
    const size_t given = ids->list.count;
    if (!given)
        return;
    qsort(items, given, sizeof *items, compare_ids);
    ids->list.count = 1;
    for (size_t i = 1; i < given; i++)
        if (items[i] != items[i - 1])
            items[ids->list.count++] = items[i];
}

struct planning {
    struct order_plan *plan;
    struct place shared;  /* a part is empty once two calls differ in it */
    struct phrase sender; /* likewise */
    int64_t last_id;
    struct map messages; /* the touched_message of each carrier's id */
};

/* A merged message, and how many of its members a drop takes. */
struct touched_message {
    int64_t carrier_id, taken, members;
    bool in_doubt;
};

static void touch_message(struct planning *planning, int64_t carrier_id)
{
    struct touched_message *message = map_get(&planning->messages, &carrier_id, sizeof carrier_id);
    if (!message) {
        message = mem_copy(&(struct touched_message){.carrier_id = carrier_id}, sizeof *message);
        map_put(&planning->messages, &carrier_id, sizeof carrier_id, message);
    }
    message->taken++;
}

static bool count_member(void *context, const struct queued_call *member)
{
    struct touched_message *message = context;
    if (!message->members++)
        message->in_doubt = member->progress.doubt != DOUBT_NONE;
    return true;
}

static bool count_taken_apart(struct store *store, const struct planning *planning,
                              struct error *error)
{
    struct touched_message *message;
    store_begin_read(store);
    MAP_EACH (message, &planning->messages) {
        outbox_members(store, message->carrier_id, count_member, message);
        planning->plan->taken_apart += message->in_doubt && message->taken < message->members;
    }
    return store_end(store, error);
}

static bool plan_call(void *context, const struct queued_call *queued)
{
    struct planning *planning = context;
    struct order_plan *plan = planning->plan;
    const struct stored_call *call = &queued->call;
    if (!planning->last_id)
        planning->shared = call->facts.place;
    if (strcmp(planning->shared.space, call->facts.place.space) != 0)
        planning->shared.space[0] = '\0';
    if (strcmp(planning->shared.project, call->facts.place.project) != 0)
        planning->shared.project[0] = '\0';
    planning->last_id = call->id;

    if (order_spares(&plan->order, queued)) {
        plan->spared++;
        return true;
    }
    if (!plan->ids.list.count)
        planning->sender = call->details.sender;
    if (strcmp(planning->sender.text, call->details.sender.text) != 0)
        planning->sender.text[0] = '\0';
    *ARRAY_PUSH(&plan->ids.list) = call->id;
    const bool is_dead = call->outcome == OUTCOME_DEAD;
    plan->dead += is_dead;
    plan->waiting += !is_dead;
    plan->urgent += call->details.urgent;
    plan->in_doubt += is_dead && order_may_double(&plan->order, queued);
    if (plan->order.action == ORDER_DROP && call->merged_into)
        touch_message(planning, call->merged_into);
    return true;
}

/*
 * The gateway can restart its write-ahead log only while nobody reads. With no pauses the log would
 * grow all through a long plan, and a post would wait while it is cut back.
 */
static bool plan_in_slices(struct store *store, struct selection rest, struct planning *planning,
                           struct error *error)
{
    static const struct slice limit = {.rows = 2000, .bytes = 8 << 20};
    store_begin_read(store);
    rest.last_id = min_i64(rest.last_id, record_read(store).last_call_id);
    bool read = store_end(store, error);
    for (int64_t slice = 1; read && rest.first_id != NEVER; slice++) {
        if (slice % SLICES_PER_PAUSE == 0)
            usleep(PAUSE_US);
        store_begin_read(store);
        rest.first_id = outbox_slice(store, &rest, limit, plan_call, planning);
        read = store_end(store, error);
    }
    return read;
}

/* The order names its calls by id, so their one sender goes on record and narrows nothing. */
static void name_sender(struct selection *selection, const char *name)
{
    struct sender_filter sender;
    if (*name && sender_filter_parse(name, &sender, &(struct error){0}) &&
        sender_filter_matches(&sender, name))
        selection->sender = sender;
}

bool order_plan_make(struct store *store, const struct order *order, struct order_plan *plan,
                     struct error *error)
{
    *plan = (struct order_plan){.order = *order};
    struct selection *selection = &plan->order.selection;
    selection->dead_only |= order->action == ORDER_RETRY;
    selection->waiting_only |= order->action == ORDER_PROMOTE;
    struct planning planning = {.plan = plan};
    const bool read = plan_in_slices(store, *selection, &planning, error) &&
                      count_taken_apart(store, &planning, error);
    map_clear(&planning.messages, free);
    if (!read)
        return false;

    selection->last_id = planning.last_id;
    if (selection->ids && plan->ids.list.count) {
        selection->ids = plan->ids.list.items;
        selection->id_count = plan->ids.list.count;
        selection->first_id = selection->ids[0];
        selection->last_id = selection->ids[selection->id_count - 1];
        if (!selection->sender.text[0])
            name_sender(selection, planning.sender.text);
    }
    if (target_kind(&selection->target) == TARGET_ALL && planning.shared.space[0])
        selection->target = target_at(TARGET_SPACE, &planning.shared);
    else if (target_kind(&selection->target) == TARGET_ALL && planning.shared.project[0])
        selection->target = target_at(TARGET_PROJECT, &planning.shared);
    return true;
}

size_t order_plan_sample(const struct order_plan *plan, int64_t ids[ORDER_SAMPLE_SIZE])
{
    const size_t all = plan->ids.list.count;
    const size_t count = all < ORDER_SAMPLE_SIZE ? all : ORDER_SAMPLE_SIZE;
    for (size_t i = 0; i < count; i++)
        ids[i] = plan->ids.list.items[i ? i * (all - 1) / (count - 1) : 0];
    return count;
}

struct sentence order_plan_warning(const struct order_plan *plan)
{
    return plan->taken_apart ? sentence_of("This takes apart %s that may have been posted, so the "
                                           "calls that are left may show twice.",
                                           count_of(plan->taken_apart, "merged message").text)
                             : sentence_of("%s", "");
}

const char *order_past_tense(enum order_action action)
{
    static const char *const words[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = "retried", [ORDER_DROP] = "dropped", [ORDER_PROMOTE] = "promoted"};
    return words[action];
}

static void add_words(struct sentence *to, const char *first, const char *second)
{
    *to = sentence_of("%s %s%s", to->text, first, second);
}

struct sentence order_subject(const struct order *order)
{
    const struct selection *selection = &order->selection;
    if (selection->first_id == selection->last_id)
        return sentence_of("call %" PRId64, selection->first_id);
    const char *noun = selection->dead_only ? "dead call" : "call";
    struct sentence words = order->done_ms == NEVER
                                ? sentence_of("%ss", noun)
                                : sentence_of("%s", count_of(order->counts.calls, noun).text);
    if (selection->id_count && order->chosen_by == CHOSEN_BY_ID)
        add_words(&words, "chosen by id", "");
    if (order->chosen_by == CHOSEN_BY_SENDER && !selection->sender.text[0])
        add_words(&words, "chosen by sender", "");
    if (selection->before_ms != NEVER)
        add_words(&words, "older than ", duration_brief(order->at_ms - selection->before_ms).text);
    if (selection->after_ms)
        add_words(&words, "newer than ", duration_brief(order->at_ms - selection->after_ms).text);
    if (selection->sender.text[0])
        add_words(&words, "from ", selection->sender.text);
    if (selection->pattern)
        add_words(&words, "matching a pattern", "");
    if (order->chosen_by == CHOSEN_BY_LIKENESS)
        add_words(&words, "with like text", "");
    if (order->chosen_by == CHOSEN_BY_FILTER)
        add_words(&words, "matching a filter", "");
    return words;
}

static void add_remark(struct sentence *to, int64_t count, const char *noun, const char *of_one,
                       const char *of_many)
{
    if (count)
        *to = sentence_of("%s %s %s.", to->text, count_of(count, noun).text,
                          count == 1 ? of_one : of_many);
}

struct sentence order_remarks(enum order_action action, const struct order_counts *counts)
{
    struct sentence words = {""};
    add_remark(&words, counts->in_flight, "call",
               "is being sent, and is dropped if that attempt fails",
               "are being sent, and are dropped if that attempt fails");
    if (action == ORDER_PROMOTE)
        add_remark(&words, counts->spared, "call", "was urgent already", "were urgent already");
    else if (action == ORDER_RETRY)
        add_remark(&words, counts->spared, "call", "was left: it is not a webhook's new message",
                   "were left: they are not a webhook's new messages");
    else
        add_remark(&words, counts->spared, "urgent call", "was spared", "were spared");
    add_remark(&words, counts->taken_apart, "merged message",
               "may have been posted, and is now taken apart, so its calls may show twice",
               "may have been posted, and are now taken apart, so their calls may show twice");
    return words;
}
