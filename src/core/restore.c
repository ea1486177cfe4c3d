#include "core/restore.h"

#include "core/merging.h"

#include <stdlib.h>

static struct call *make_again(struct core *core, const struct queued_call *queued)
{
    const struct stored_call *stored = &queued->call;
    const struct instant now = core_now(core);
    struct call *call = call_new(core, stored->id, &stored->facts, &stored->details);
    call->engine.accepted_ms = stored->accepted_ms;
    call->engine.queued_us = now.us - (now.ms - queued->queued_ms) * US_PER_MS;
    call->engine.renewed = queued->queued_ms != stored->accepted_ms;
    call->engine.tries = queued->progress.tries;
    call->engine.retries = queued->progress.retries;
    call->doubt = queued->progress.doubt;
    return call;
}

/* A carrier keeps an activity, by which its members find it. */
static void rejoin_message(struct core *core, struct call *call, int64_t carrier_id)
{
    struct call *carrier = call_find_active(core, carrier_id);
    if (carrier_id == call->engine.id) {
        call_activity(core, call);
    } else if (carrier) {
        call_tidy(core, call);
        call->doubt = DOUBT_NONE; /* the doubt is the message's */
        merging_join(core, carrier, call);
    } else {
        call_tidy(core, call);
    }
}

void core_restore(struct core *core, const struct queued_call *waiting, bool was_withdrawn,
                  int64_t jump_ms)
{
    struct call *call = make_again(core, waiting);
    call->engine.queued_us += jump_ms * US_PER_MS;
    call_begin_waiting(core, call, &waiting->call.facts, waiting->call.details.sender.text);
    rejoin_message(core, call, waiting->call.merged_into);
    call->pending_end = waiting->progress.drop_ordered || was_withdrawn ? END_DROPPED
                        : call->doubt == DOUBT_UNREPEATABLE             ? END_UNKNOWN
                                                                        : END_NONE;
    if (call->pending_end != END_NONE)
        call_activity(core, call);
}

void core_abandon(struct core *core, const struct stored_call *relayed)
{
    core_record(core, &(struct change){.kind = CHANGE_END,
                                       .call_id = relayed->id,
                                       .facts = relayed->facts,
                                       .end.reason = END_UNKNOWN});
}

static void settle(struct core *core, struct call *carrier)
{
    if (carrier->doubt == DOUBT_UNREPEATABLE) {
        call_end(core, carrier, (struct call_end){.reason = END_UNKNOWN},
                 "the gateway stopped while this was in flight");
        return;
    }
    merging_release(core, carrier);
    call_record_progress(core, carrier, call_progress(carrier), NULL, DURABLE_PROMPT);
    if (carrier->pending_end != END_NONE)
        call_end_waiting(core, carrier, carrier->pending_end);
}

void core_settle(struct core *core)
{
    /* Ending one call can end others, so this goes by ids. */
    ARRAY(int64_t) ids = {0};
    struct call *call;
    MAP_EACH (call, &core->active)
        if (call->pending_end != END_NONE)
            *ARRAY_PUSH(&ids) = call->engine.id;
    for (size_t i = 0; i < ids.count; i++)
        if ((call = call_find_active(core, ids.items[i])))
            settle(core, call_carrier(call));
    free(ids.items);
}

void restore_dead(struct core *core, const struct queued_call *dead,
                  struct new_credential credential)
{
    struct queued_call renewed = *dead;
    renewed.queued_ms = core_now(core).ms;
    renewed.progress =
        (struct progress){.tries = dead->progress.tries, .doubt = dead->progress.doubt};
    if (renewed.progress.doubt == DOUBT_UNREPEATABLE)
        renewed.progress.doubt = DOUBT_REPEATABLE;
    struct call *call = make_again(core, &renewed);
    struct activity *activity = call_activity(core, call);
    activity->facts = dead->call.facts;
    activity->sender = dead->call.details.sender;
    activity->carrier_id = dead->call.merged_into;

    struct change change = {.kind = CHANGE_REVIVE,
                            .awaited = true,
                            .at_ms = renewed.queued_ms,
                            .revival = {renewed.progress, credential}};
    call_record(core, call, &change);
}

void restore_finish(struct core *core, struct call *call)
{
    const struct activity *activity = call->activity;
    call_begin_waiting(core, call, &activity->facts, activity->sender.text);
    rejoin_message(core, call, activity->carrier_id);
}
