#include "journal/orders.h"

#include "base/clock.h"
#include "core/orders.h"
#include "store/gaps.h"
#include "store/record.h"

#include <stdlib.h>

/* The loop reads a slice in a few milliseconds, and a post waits behind its commit. */
static const struct slice slice_limit = {.rows = 500, .bytes = 512 << 10};

struct order_work {
    struct store *store;
    struct core *core;
    const struct order *order;
    struct order_step step;
    struct map messages; /* the merged messages that this slice has dealt with */
};

static bool collect(void *calls, const struct queued_call *queued)
{
    struct queued_call *copy = ARRAY_PUSH(&((struct queued_calls *)calls)->list);
    *copy = *queued;
    copy->last_error = "";
    return true;
}

/* A merged message is handed to the core whole, when the order comes to its first selected call. */
static void act_on_message(struct order_work *work, const struct queued_call *queued)
{
    const int64_t *key = &queued->call.merged_into;
    if (map_get(&work->messages, key, sizeof *key))
        return;
    map_put(&work->messages, key, sizeof *key, work);
    struct queued_calls members = {0}, selected = {0};
    outbox_members(work->store, *key, collect, &members);
    outbox_selected_members(work->store, *key, &work->order->selection, collect, &selected);
    if (selected.list.count && selected.list.items[0].call.id == queued->call.id)
        core_obey(work->core, work->order, &selected, &members, &work->step.counts);
    free(members.list.items);
    free(selected.list.items);
}

static void act_on_calls(struct order_work *work, const struct queued_calls *calls)
{
    for (size_t i = 0; i < calls->list.count; i++) {
        struct queued_call *queued = &calls->list.items[i];
        if (queued->call.merged_into)
            act_on_message(work, queued);
        else
            core_obey(work->core, work->order, &(struct queued_calls){{queued, 1, 1}},
                      &(struct queued_calls){0}, &work->step.counts);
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
    struct call_ids long_dead = {0};
    store_begin_read(store);
    struct order *order = order_next(store);
    struct order_work work = {store, core, .order = order};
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
        orders_find_long_dead(store, work.step.dead_before_ms, slice_limit, &long_dead);
    }

    if (store_end(store, &unreadable) && (order || long_dead.list.count)) {
        journal_begin_order_step(journal);
        act_on_calls(&work, &calls);
        for (size_t i = 0; i < long_dead.list.count; i++)
            core_discard(core, long_dead.list.items[i]);
        journal_add_order_step(journal, &work.step, core_now(core).ms);
        if (order && work.step.next_id == NEVER)
            order_find(store, order->id, finished);
    }
    store_end(store, &unreadable);
    free(calls.list.items);
    free(long_dead.list.items);
    free(order);
}
