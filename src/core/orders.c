#include "core/orders.h"

#include "core/attempt.h"
#include "core/merging.h"
#include "core/restore.h"

bool order_spares(const struct order *order, const struct queued_call *queued)
{
    const struct call_facts *facts = &queued->call.facts;
    if (order->has_token)
        return !queued->has_bearer;
    /* A webhook is charged to no project's quota. */
    if (order->via[0])
        return strcmp(facts->method, "spaces.messages.create") != 0 ||
               quotas_in_scope(facts->quotas, SCOPE_PROJECT);
    return queued->call.details.urgent &&
           (order->action == ORDER_PROMOTE || (order->action == ORDER_DROP && !order->with_urgent));
}

/* Google knows a repeat only by the same requestId under the same token. */
bool order_may_double(const struct order *retry, const struct queued_call *dead)
{
    const bool token_may_differ = dead->has_named_webhook || retry->via[0] || retry->has_token;
    const bool is_taken_apart = dead->call.merged_into && retry->selection.id_count;
    return dead->end_reason == END_UNKNOWN ||
           (dead->progress.doubt != DOUBT_NONE && (token_may_differ || is_taken_apart));
}

void core_discard(struct core *core, int64_t id)
{
    core_record(core, &(struct change){.kind = CHANGE_DISCARD, .call_id = id});
}

enum order_result core_drop(struct core *core, const struct stored_call *stored)
{
    struct call *call = call_find_stored(core, stored);
    if (!call)
        return ORDER_ABSENT;
    struct call *carrier = call_carrier(call);
    call->pending_end = END_DROPPED;
    if (carrier->state == CALL_RECORDING) {
        attempt_cancel(core, carrier, "Not sent: an operator changed the queue");
    } else if (carrier->state == CALL_WAITING) {
        merging_release(core, carrier);
        if (carrier == call)
            call_end_waiting(core, call, END_DROPPED);
    } else {
        call_record_progress(core, call, call_progress(call), NULL, DURABLE_SYNCED);
        return carrier->state == CALL_IN_FLIGHT ? ORDER_DEFERRED : ORDER_CHANGED;
    }
    return ORDER_CHANGED;
}

static void drop(struct core *core, const struct order *order, const struct queued_call *queued,
                 struct order_counts *counts)
{
    const enum order_result result =
        queued->call.outcome == OUTCOME_DEAD ? ORDER_ABSENT : core_drop(core, &queued->call);
    counts->calls += result == ORDER_CHANGED;
    counts->in_flight += result == ORDER_DEFERRED;
    /* A call that the database still has as waiting may have died a moment ago. */
    if (result == ORDER_ABSENT && !order->selection.waiting_only)
        core_discard(core, queued->call.id);
}

static void promote(struct core *core, const struct order *order, const struct queued_call *queued,
                    struct order_counts *counts)
{
    (void)order;
    struct call *call = call_find_stored(core, &queued->call);
    if (!call || call->engine.urgent)
        return;
    if (call->engine.lane)
        engine_promote(core->engine, &call->engine, core_now(core).us);
    else
        call->engine.urgent = true;
    call_record(core, call, &(struct change){.kind = CHANGE_PROMOTE, .durability = DURABLE_PROMPT});
    counts->calls++;
}

static void retry(struct core *core, const struct order *order, const struct queued_call *queued,
                  struct order_counts *counts)
{
    struct new_credential credential = {.token_order_id = order->has_token ? order->id : 0};
    TEXT_COPY(credential.via, order->via);
    restore_dead(core, queued, credential);
    counts->calls++;
}

static size_t count_unspared(const struct order *order, const struct queued_calls *calls)
{
    size_t count = 0;
    for (size_t i = 0; i < calls->list.count; i++)
        count += !order_spares(order, &calls->list.items[i]);
    return count;
}

/* A message that may have been carried out goes again as it was, unless the order rules that out.
 */
static bool takes_apart(const struct order *order, size_t changed,
                        const struct queued_calls *message)
{
    const struct queued_call *first = &message->list.items[0];
    if (order->action == ORDER_RETRY)
        return first->progress.doubt == DOUBT_NONE || first->call.id != first->call.merged_into ||
               order->selection.id_count;
    return order->action == ORDER_DROP && changed < message->list.count;
}

void core_obey(struct core *core, const struct order *order, const struct queued_calls *selected,
               const struct queued_calls *message, struct order_counts *counts)
{
    static void (*const actions[ORDER_ACTION_COUNT])(
        struct core *, const struct order *, const struct queued_call *, struct order_counts *) = {
        [ORDER_RETRY] = retry, [ORDER_DROP] = drop, [ORDER_PROMOTE] = promote};
    const size_t changed = count_unspared(order, selected);
    counts->spared += (int64_t)(selected->list.count - changed);
    if (!changed)
        return;

    const struct queued_call *first = message->list.count ? &message->list.items[0] : NULL;
    const bool in_doubt = first && first->progress.doubt != DOUBT_NONE;
    const bool is_split = first && takes_apart(order, changed, message);
    counts->taken_apart += is_split && in_doubt;
    /* A waiting message is taken apart by the drop of its member. */
    for (size_t i = 0; is_split && first->call.outcome == OUTCOME_DEAD && i < message->list.count;
         i++)
        core_record(core, &(struct change){.kind = CHANGE_MERGE,
                                           .call_id = message->list.items[i].call.id});

    const struct queued_calls *calls =
        in_doubt && order->action == ORDER_RETRY ? message : selected;
    for (size_t i = 0; i < calls->list.count; i++) {
        struct queued_call queued = calls->list.items[i];
        if (is_split)
            queued.call.merged_into = 0;
        if (!order_spares(order, &queued))
            actions[order->action](core, order, &queued, counts);
    }
}
