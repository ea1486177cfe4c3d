/* Queued calls that come back from the outbox, and what operators order done with them. */
#include "core/attempt.h"
#include "core/merging.h"

#include <stdlib.h>

static struct call *find(struct core *core, const struct call_facts *facts, int64_t id)
{
    struct call *call = map_get(&core->active, &id, sizeof id);
    return call ? call : call_of(engine_find(core->engine, facts, id));
}

static struct call *bring_back(struct core *core, const struct saved_call *saved,
                               struct instant now)
{
    struct call *call = call_new(core, saved->id, saved->facts, saved->details);
    call->engine.accepted_ms = saved->accepted_ms;
    call->engine.queued_us = now.us - (now.ms - saved->queued_ms) * US_PER_MS;
    call->engine.renewed = saved->queued_ms != saved->accepted_ms;
    call->engine.tries = saved->progress.tries;
    call->engine.retries = saved->progress.retries;
    call->doubt = saved->progress.doubt;
    call->drop_wanted = saved->progress.drop_wanted;

    struct call *carrier = saved->merged_into && saved->merged_into != saved->id
                               ? find(core, saved->facts, saved->merged_into)
                               : NULL;
    if (carrier)
        merging_join(core, carrier, call);
    return call;
}

bool core_is_waiting(struct core *core, const struct call_facts *facts, int64_t id)
{
    const struct call *call = find(core, facts, id);
    return call && !call->drop_wanted;
}

void core_restore(struct core *core, const struct saved_call *saved)
{
    const struct instant now = core_now(core);
    struct call *call = bring_back(core, saved, now);
    if (call->state == CALL_STORING) {
        call_move(call, CALL_WAITING);
        engine_add(core->engine, &call->engine, saved->facts, now.us);
    }
    if (saved->progress.unsure || saved->progress.drop_wanted)
        call_activity(core, call)->unsure = saved->progress.unsure;
}

void core_revive(struct core *core, const struct saved_call *saved, const char *via)
{
    const struct instant now = core_now(core);
    core->edition++;
    struct saved_call renewed = *saved;
    renewed.queued_ms = now.ms;
    renewed.progress =
        (struct progress){saved->progress.tries, 0, saved->progress.doubt, false, false};
    struct call *call = bring_back(core, &renewed, now);
    call_activity(core, call)->facts = *saved->facts;
    struct change change = {
        .kind = CHANGE_REVIVE, .awaited = call->state == CALL_STORING, .at_ms = now.ms};
    TEXT_COPY(change.webhook.name, via);
    call_record(core, call, &change);
}

void core_settle(struct core *core)
{
    /* Members end with their carrier, which would upset a walk of the map. */
    ARRAY(struct call *) unsettled = {0};
    struct call *call;
    MAP_EACH (call, &core->active)
        if (call->state == CALL_WAITING && (call->activity->unsure || call->drop_wanted))
            *ARRAY_PUSH(&unsettled) = call;
    for (size_t i = 0; i < unsettled.count; i++) {
        call = unsettled.items[i];
        engine_remove(core->engine, &call->engine, core_now(core).us);
        call_end(core, call,
                 (struct call_end){.reason = call->drop_wanted ? END_DROPPED : END_UNKNOWN},
                 "the gateway stopped while this was in flight");
    }
    free(unsettled.items);
}

static struct call *carrier_of(struct call *call)
{
    return call->state == CALL_MERGED ? call->activity->carrier : call;
}

static bool is_in_message(struct call *call)
{
    return call->merge_kind == MERGE_MESSAGE && call_member_count(carrier_of(call));
}

/* An attempt that has not left is called off first, which frees members that can be freed. */
static struct call *find_for_order(struct core *core, const struct call_facts *facts, int64_t id)
{
    core->edition++;
    struct call *call = find(core, facts, id);
    if (!call || carrier_of(call)->state != CALL_RECORDING)
        return call;
    attempt_cancel(core, carrier_of(call), "Not sent: an operator changed the queue");
    return find(core, facts, id);
}

static void drop_member(struct core *core, struct call *member)
{
    struct activity *carrier = member->activity->carrier->activity;
    size_t kept = 0;
    for (size_t i = 0; i < carrier->members.count; i++)
        if (carrier->members.items[i] != member)
            carrier->members.items[kept++] = carrier->members.items[i];
    carrier->members.count = kept;
    call_end(core, member, (struct call_end){.reason = END_DROPPED}, NULL);
}

enum order_result core_drop(struct core *core, const struct call_facts *facts, int64_t id,
                            bool whole)
{
    struct call *call = find_for_order(core, facts, id);
    if (!call)
        return ORDER_ABSENT;
    if (is_in_message(call) && !whole)
        return ORDER_WHOLE;
    if (carrier_of(call)->state != CALL_WAITING) {
        call->drop_wanted = true;
        call_record_progress(core, call, call_progress(call), NULL, DURABLE_SYNCED);
        return call->state == CALL_STORING ? ORDER_CHANGED : ORDER_DEFERRED;
    }
    if (call->state == CALL_MERGED)
        drop_member(core, call);
    else
        call_end_waiting(core, call, END_DROPPED);
    return ORDER_CHANGED;
}

enum order_result core_promote(struct core *core, const struct call_facts *facts, int64_t id,
                               bool whole)
{
    struct call *call = find_for_order(core, facts, id);
    if (!call)
        return ORDER_ABSENT;
    if (call->engine.urgent)
        return ORDER_UNCHANGED;
    if (is_in_message(call) && !whole)
        return ORDER_WHOLE;
    if (call->state == CALL_WAITING || call->state == CALL_IN_FLIGHT)
        engine_promote(core->engine, &call->engine, core_now(core).us);
    else
        call->engine.urgent = true;
    call_record(core, call, &(struct change){.kind = CHANGE_PROMOTE, .durability = DURABLE_PROMPT});
    return ORDER_CHANGED;
}
