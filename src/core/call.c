#include "core/call.h"

#include <assert.h>
#include <stdlib.h>

#define TO(state) (1U << (state))

static const unsigned next_states[] = {
    [CALL_STORING] = TO(CALL_WAITING) | TO(CALL_WITHDRAWN) | TO(CALL_ENDED),
    [CALL_WITHDRAWN] = TO(CALL_ENDED),
    [CALL_WAITING] = TO(CALL_RECORDING) | TO(CALL_IN_FLIGHT) | TO(CALL_MERGED) | TO(CALL_ENDED),
    [CALL_RECORDING] = TO(CALL_IN_FLIGHT) | TO(CALL_WAITING),
    [CALL_IN_FLIGHT] = TO(CALL_WAITING) | TO(CALL_ENDED),
    [CALL_MERGED] = TO(CALL_WAITING) | TO(CALL_ENDED),
    [CALL_ENDED] = 0,
};

struct instant core_now(const struct core *core)
{
    return core->setup.driver->now(core->setup.context);
}

void call_move(struct call *call, enum call_state to)
{
    assert(next_states[call->state] & TO(to));
    call->state = to;
}

static void count(const struct core *core, const struct place *place, int64_t change)
{
    if (core->setup.driver->count)
        core->setup.driver->count(core->setup.context, place, change);
}

struct call *call_new(struct core *core, int64_t id, const struct call_facts *facts,
                      const struct call_details *details)
{
    struct call *call = mem_zeroed(sizeof *call);
    *call = (struct call){
        .engine = {.id = id,
                   .conversations = {[CONVERSATION_THREAD] = details->traits.thread,
                                     [CONVERSATION_MESSAGE] = details->traits.message},
                   .urgent = details->urgent,
                   .repeatable = facts->repeatable,
                   .queued = facts->queued,
                   .quotas = facts->quotas},
        .group = details->traits.group,
        .credential = details->traits.credential,
        .state = CALL_STORING,
        .merge_kind = details->traits.kind,
        .id_slot = details->id_slot,
        .writes = facts->writes,
        .is_notice = sender_is_gateway(details->sender.text),
    };
    count(core, &facts->place, 1);
    return call;
}

void call_begin_waiting(struct core *core, struct call *call, const struct call_facts *facts,
                        const char *sender)
{
    call_move(call, CALL_WAITING);
    engine_add(core->engine, &call->engine, facts, sender, core_now(core).us);
}

const struct place *call_place(const struct call *call)
{
    return call->engine.lane ? engine_place(&call->engine) : &call->activity->facts.place;
}

const char *core_sender(const struct outgoing *outgoing)
{
    return engine_sender(&outgoing->call->engine);
}

struct call *call_find_active(const struct core *core, int64_t id)
{
    return map_get(&core->active, &id, sizeof id);
}

struct call *call_find_stored(struct core *core, const struct stored_call *stored)
{
    struct call *call = call_find_active(core, stored->id);
    return call ? call
                : call_of(engine_find(core->engine, &stored->facts, stored->details.sender.text,
                                      stored->id));
}

struct activity *call_activity(struct core *core, struct call *call)
{
    if (!call->activity) {
        call->activity = mem_zeroed(sizeof *call->activity);
        call->activity->call = call;
        map_put(&core->active, &call->engine.id, sizeof call->engine.id, call);
    }
    return call->activity;
}

static void free_activity(struct core *core, struct call *call)
{
    struct activity *activity = call->activity;
    if (!activity)
        return;
    map_remove(&core->active, &call->engine.id, sizeof call->engine.id);
    heap_remove(&core->deadlines, &activity->deadline);
    free(activity->members.items);
    free(activity->ids.items);
    free(activity);
    call->activity = NULL;
}

void call_tidy(struct core *core, struct call *call)
{
    const struct activity *activity = call->activity;
    if (activity && call->state == CALL_WAITING && !activity->caller && !activity->members.count)
        free_activity(core, call);
}

void call_forget(struct core *core, struct call *call)
{
    count(core, call_place(call), -1);
    if (call->engine.lane)
        engine_remove(core->engine, &call->engine, core_now(core).us);
    free_activity(core, call);
    free(call);
}

void core_record(struct core *core, struct change *change)
{
    if (!change->at_ms)
        change->at_ms = core_now(core).ms;
    core->setup.driver->record(core->setup.context, change);
}

void call_record(struct core *core, const struct call *call, struct change *change)
{
    change->call_id = call->engine.id;
    change->facts.place = *call_place(call);
    change->facts.queued = call->engine.queued;
    change->urgent = call->engine.urgent;
    change->is_notice = call->is_notice;
    core_record(core, change);
}

struct progress call_progress(const struct call *call)
{
    return (struct progress){.tries = call->engine.tries,
                             .retries = call->engine.retries,
                             .doubt = call->doubt,
                             .drop_ordered = call->pending_end == END_DROPPED};
}

void call_record_progress(struct core *core, const struct call *call, struct progress progress,
                          const char *last_error, enum durability durability)
{
    if (call->engine.queued)
        call_record(core, call,
                    &(struct change){.kind = CHANGE_PROGRESS,
                                     .durability = durability,
                                     .continues = durability == DURABLE_LATER,
                                     .progress = {progress, last_error}});
}

void call_answer(struct core *core, struct call *call, struct answer answer)
{
    struct activity *activity = call->activity;
    if (!activity || !activity->caller)
        return;
    void *caller = activity->caller;
    activity->caller = activity->outgoing.caller = NULL;
    heap_remove(&core->deadlines, &activity->deadline);
    core->callers--;
    answer.call_id = call->engine.id;
    answer.in_doubt = call->doubt != DOUBT_NONE && answer.reason != END_DELIVERED;
    core->setup.driver->answer(core->setup.context, caller, &answer);
}

static void end_one(struct core *core, struct call *call, struct call_end end, bool continues)
{
    const bool by_reply = end_is_by_reply(end.reason);
    call_answer(
        core, call,
        (struct answer){.kind = by_reply ? ANSWER_REPLY : ANSWER_RECEIPT, .reason = end.reason});
    if (call->pending_end == END_DROPPED && end.reason != END_DELIVERED)
        end.reason = END_DROPPED;
    /* A dead notice is not kept, since a retry would raise a stale alarm. */
    const bool discards =
        call->is_notice && outcome_of_end(end.reason, call->engine.queued) == OUTCOME_DEAD;
    call_move(call, CALL_ENDED);
    call_record(core, call,
                &(struct change){.kind = CHANGE_END,
                                 .durability = call->engine.queued ? DURABLE_PROMPT : DURABLE_LATER,
                                 .continues = continues || discards,
                                 .end = end});
    if (discards)
        core_record(core, &(struct change){.kind = CHANGE_DISCARD,
                                           .durability = DURABLE_PROMPT,
                                           .continues = continues,
                                           .call_id = call->engine.id,
                                           .is_notice = true});
    call_forget(core, call);
}

void call_end(struct core *core, struct call *call, struct call_end end, const char *last_error)
{
    const size_t count = call_member_count(call);
    const bool dies = outcome_of_end(end.reason, call->engine.queued) == OUTCOME_DEAD;
    struct call_end shared = end;
    shared.merged_into = call->engine.id;
    for (size_t i = 0; i < count; i++) {
        /* Each dead member must tell the whole story, since it may be retried alone. */
        struct call *member = call->activity->members.items[i];
        if (dies)
            call_record_progress(core, member, call_progress(call), last_error, DURABLE_LATER);
        end_one(core, member, shared, true);
    }
    if (dies)
        call_record_progress(core, call, call_progress(call), last_error, DURABLE_LATER);
    end_one(core, call, count && call->merge_kind == MERGE_MESSAGE ? shared : end, false);
}

void call_end_waiting(struct core *core, struct call *call, enum end_reason reason)
{
    assert(call->state == CALL_WAITING);
    if (!call->engine.queued) {
        struct answer answer = {.kind = ANSWER_GAVE_UP, .reason = reason};
        answer.hold = engine_hold(&call->engine, core_now(core).us, &answer.wait_us);
        answer.behind_id = engine_blocker_id(&call->engine);
        call_answer(core, call, answer);
    }
    call_end(core, call, (struct call_end){.reason = reason}, NULL);
}

void call_wait_again(struct core *core, struct call *call)
{
    call_move(call, CALL_WAITING);
    if (call->pending_end != END_NONE) {
        call_end_waiting(core, call, call->pending_end);
    } else if (!call->engine.queued && core->stopping) {
        call_end_waiting(core, call, END_EXPIRED);
    } else if (call->activity) {
        if (call->engine.queued && (call->activity->wait != WAIT_AS_ASKED || core->stopping))
            call_answer(core, call, (struct answer){.kind = ANSWER_RECEIPT});
        call_tidy(core, call);
    }
}
