#include "journal/orders.h"

#include "base/clock.h"
#include "journal/recovery.h"
#include "store/gaps.h"
#include "store/record.h"

#include <stdlib.h>

/* The loop reads a slice in a few milliseconds, and a post waits behind its commit. */
static const struct slice slice_limit = {.rows = 500, .bytes = 512 << 10};

struct queued_calls {
    ARRAY(struct queued_call) list;
};

struct order_work {
    struct store *store;
    struct core *core;
    struct journal *journal;
    const struct order *order;
    struct order_step step;
    struct map messages; /* the merged ones that this slice has dealt with */
};

static bool collect(void *calls, const struct queued_call *queued)
{
    struct queued_call *copy = ARRAY_PUSH(&((struct queued_calls *)calls)->list);
    *copy = *queued;
    copy->last_error = "";
    return true;
}

static void count_result(struct order_work *work, enum order_result result)
{
    work->step.counts.calls += result == ORDER_CHANGED;
    work->step.counts.in_flight += result == ORDER_DEFERRED;
    work->step.counts.whole += result == ORDER_WHOLE;
}

static bool is_spared(const struct order_work *work, const struct queued_call *queued)
{
    /* A webhook is charged to no project's quota. */
    const struct call_facts *facts = &queued->call.facts;
    if (work->order->via[0])
        return strcmp(facts->method, "spaces.messages.create") != 0 ||
               quotas_in_scope(facts->quotas, SCOPE_PROJECT);
    return work->order->action == ORDER_DROP && queued->call.details.urgent &&
           !work->order->with_urgent;
}

/* `whole` says that the order covers all of the call's merged message, if it is in one. */
static void drop(struct order_work *work, const struct queued_call *queued, bool whole)
{
    const struct stored_call *call = &queued->call;
    const bool is_dead = call->outcome == OUTCOME_DEAD;
    const enum order_result result = !is_dead ? core_drop(work->core, &call->facts, call->id, whole)
                                     : whole || !call->merged_into || !queued->progress.doubt
                                         ? ORDER_ABSENT
                                         : ORDER_WHOLE;
    count_result(work, result);
    /* One that the database still has as waiting may have died a moment ago. */
    if (result == ORDER_ABSENT && !work->order->selection.waiting_only)
        *ARRAY_PUSH(&work->step.to_drop.list) = call->id;
}

static void promote(struct order_work *work, const struct queued_call *queued, bool whole)
{
    if (queued->call.outcome == OUTCOME_WAITING)
        count_result(work, core_promote(work->core, &queued->call.facts, queued->call.id, whole));
}

static void retry(struct order_work *work, const struct queued_call *queued, bool whole)
{
    (void)whole;
    const struct saved_call saved = recovery_saved_call(queued);
    core_revive(work->core, &saved, work->order->via);
    work->step.counts.calls++;
}

static void (*const actions[ORDER_ACTION_COUNT])(struct order_work *, const struct queued_call *,
                                                 bool) = {
    [ORDER_RETRY] = retry,
    [ORDER_DROP] = drop,
    [ORDER_PROMOTE] = promote,
};

static void take_apart(struct order_work *work, struct queued_calls *members)
{
    for (size_t i = 0; i < members->list.count; i++) {
        struct stored_call *call = &members->list.items[i].call;
        call->merged_into = 0;
        journal_add_change(work->journal,
                           &(struct change){.kind = CHANGE_MERGE, .call_id = call->id});
    }
}

/* A message that may have been carried out goes again as it was, unless an id asks otherwise. */
static void retry_message(struct order_work *work, struct queued_calls *members,
                          const struct queued_calls *selected)
{
    const bool in_doubt = members->list.items[0].progress.doubt != DOUBT_NONE;
    const bool is_complete =
        members->list.items[0].call.id == members->list.items[0].call.merged_into;
    if (!in_doubt || !is_complete || work->order->selection.id_count) {
        take_apart(work, members);
        work->step.counts.taken_apart += in_doubt;
    }
    const struct queued_calls *retried = in_doubt ? members : selected;
    for (size_t i = 0; i < retried->list.count; i++) {
        struct queued_call queued = retried->list.items[i];
        queued.call.merged_into = members->list.items[0].call.merged_into;
        retry(work, &queued, true);
    }
}

/* It deals with all that the order selects of the message when it comes to the first of them. */
static void act_on_message(struct order_work *work, const struct queued_call *queued)
{
    const int64_t *key = &queued->call.merged_into;
    if (map_get(&work->messages, key, sizeof *key))
        return;
    map_put(&work->messages, key, sizeof *key, work);
    struct queued_calls members = {0}, selected = {0};
    outbox_members(work->store, *key, collect, &members);
    outbox_selected_members(work->store, *key, &work->order->selection, collect, &selected);

    const size_t count = selected.list.count;
    if (count && members.list.count && selected.list.items[0].call.id == queued->call.id) {
        if (work->order->action == ORDER_RETRY)
            retry_message(work, &members, &selected);
        for (size_t i = count; work->order->action != ORDER_RETRY && i-- > 0;)
            actions[work->order->action](work, &selected.list.items[i],
                                         count == members.list.count);
    }
    free(members.list.items);
    free(selected.list.items);
}

static void act_on_calls(struct order_work *work, const struct queued_calls *calls)
{
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct queued_call *queued = &calls->list.items[i];
        if (is_spared(work, queued))
            work->step.counts.spared++;
        else if (queued->call.merged_into)
            act_on_message(work, queued);
        else
            actions[work->order->action](work, queued, false);
    }
    map_clear(&work->messages, NULL);
}

void orders_step(struct store *store, struct core *core, struct journal *journal,
                 int64_t dead_before_ms, struct order *finished)
{
    finished->id = 0;
    if (journal_has_order_step(journal) || journal_status(journal)->health != JOURNAL_WORKING)
        return;
    struct error unreadable; /* the next step tries again */
    struct queued_calls calls = {0};
    store_begin_read(store);
    struct order *order = order_next(store);
    struct order_work work = {store, core, journal, .order = order};
    store_begin_read(store);
    if (order) {
        order->selection.dead_only |= order->action == ORDER_RETRY;
        struct selection rest = order->selection;
        rest.first_id = max_i64(rest.first_id, order->next_id);
        work.step.order_id = order->id;
        work.step.next_id = outbox_slice(store, &rest, slice_limit, collect, &calls);
    } else if (core_now(core).ms - record_read(store).history_to_ms < MIN_GAP_MS) {
        /* Not across a gap that has yet to be recorded. */
        work.step.dead_before_ms = gaps_discount(store, dead_before_ms);
        orders_find_long_dead(store, work.step.dead_before_ms, slice_limit, &work.step.to_drop);
    }

    if (store_end(store, &unreadable) && (order || work.step.to_drop.list.count)) {
        journal_begin_order_step(journal);
        act_on_calls(&work, &calls);
        journal_add_order_step(journal, &work.step, core_now(core).ms);
        if (order && work.step.next_id == NEVER)
            order_find(store, order->id, finished);
    } else {
        free(work.step.to_drop.list.items);
    }
    store_end(store, &unreadable);
    free(calls.list.items);
    free(order);
}
