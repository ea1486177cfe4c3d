/* Taking calls in, and what time and callers do to them. */
#include "core/attempt.h"
#include "core/halving.h"
#include "core/merging.h"
#include "core/restore.h"

#include <stdlib.h>

static struct engine_settings engine_settings_of(const struct core_setup *setup)
{
    return (struct engine_settings){
        .limits = setup->config->limits,
        .max_backoff_ms = setup->config->retry.max_backoff_ms,
        .max_retries = setup->config->retry.max_retries,
        .max_project_attempts = setup->max_project_attempts,
        .adaptive = setup->config->retry.adaptive,
    };
}

struct core *core_new(const struct core_setup *setup)
{
    const struct engine_settings settings = engine_settings_of(setup);
    struct core *core = mem_zeroed(sizeof *core);
    core->setup = *setup;
    core->engine = engine_new(&settings, setup->seed);
    return core;
}

struct call_pointers {
    ARRAY(struct call *) list;
};

static bool collect_call(void *calls, struct engine_call *call)
{
    *ARRAY_PUSH(&((struct call_pointers *)calls)->list) = call_of(call);
    return true;
}

void core_free(struct core *core)
{
    if (!core)
        return;
    struct call *call;
    MAP_EACH (call, &core->active) {
        if (call->activity->attempt)
            engine_cancel(core->engine, call->activity->attempt, core_now(core).us);
        else if (!call->engine.lane)
            call_forget(core, call);
    }
    struct call_pointers waiting = {0};
    engine_each_waiting(core->engine, collect_call, &waiting);
    for (size_t i = 0; i < waiting.list.count; i++)
        call_forget(core, waiting.list.items[i]);
    free(waiting.list.items);
    engine_free(core->engine);
    heap_release(&core->deadlines);
    map_clear(&core->storms, free);
    map_clear(&core->halvings, free);
    free(core);
}

void core_configure(struct core *core, const struct config *config)
{
    core->setup.config = config;
    const struct engine_settings settings = engine_settings_of(&core->setup);
    engine_configure(core->engine, &settings, core_now(core).us);
}

struct engine *core_engine(const struct core *core)
{
    return core->engine;
}

void core_skip_ids(struct core *core, int64_t last_id)
{
    core->last_id = max_i64(core->last_id, last_id);
}

int64_t core_call_id(const struct call *call)
{
    return call->engine.id;
}

static void set_deadline(struct core *core, struct call *call, int64_t from_us, int64_t wait_ms)
{
    heap_set(&core->deadlines, &call->activity->deadline, from_us + wait_ms * US_PER_MS);
}

struct call *core_submit(struct core *core, const struct submission *submission)
{
    const struct call_facts *facts = submission->facts;
    const struct instant now = core_now(core);
    struct call *call = call_new(core, ++core->last_id, facts, &submission->details);
    call->engine.accepted_ms = now.ms;
    call->engine.queued_us = now.us;
    struct activity *activity = call_activity(core, call);
    activity->facts = *facts;
    activity->sender = submission->details.sender;
    activity->caller = submission->caller;
    activity->wait = submission->wait;
    activity->wait_ms = submission->wait_ms;
    core->callers++;

    struct change change = {.kind = CHANGE_ACCEPT,
                            .durability = facts->queued ? DURABLE_SYNCED : DURABLE_LATER,
                            .continues = submission->stored_with_next,
                            .awaited = facts->queued,
                            .at_ms = now.ms,
                            .facts = *facts,
                            .accept = {submission->details, submission->request}};
    change.facts.repeatable |= call->id_slot != ID_NONE && core->setup.config->retry.add_request_id;
    call_record(core, call, &change);
    if (!facts->queued) {
        call_begin_waiting(core, call, facts, activity->sender.text);
        set_deadline(core, call, now.us, core->setup.config->gateway.hold_ms);
    }
    return call;
}

int64_t core_mute(struct core *core, const struct call_facts *facts,
                  const struct call_details *details)
{
    struct call *call = call_new(core, ++core->last_id, facts, details);
    call_activity(core, call)->facts = *facts;
    call_record(
        core, call,
        &(struct change){
            .kind = CHANGE_ACCEPT, .continues = true, .facts = *facts, .accept.details = *details});
    call_end(core, call, (struct call_end){.reason = END_MUTED}, NULL);
    return core->last_id;
}

static void give_receipt(struct core *core, struct call *call)
{
    call_answer(core, call, (struct answer){.kind = ANSWER_RECEIPT});
    call_tidy(core, call);
}

bool core_is_storing(const struct core *core, int64_t id)
{
    const struct call *call = call_find_active(core, id);
    return call && !call->engine.lane;
}

enum prospect core_prospect(struct core *core, const struct stored_call *stored)
{
    const struct call *call = call_find_stored(core, stored);
    if (!call)
        return PROSPECT_ENDED;
    return call->state == CALL_WITHDRAWN || call->pending_end != END_NONE ? PROSPECT_DOOMED
                                                                          : PROSPECT_WAITS;
}

static void finish_storing(struct core *core, struct call *call)
{
    const int64_t id = call->engine.id;
    call_begin_waiting(core, call, &call->activity->facts, call->activity->sender.text);
    attempts_start(core);

    /* The call has ended by now if its request could not be made. */
    call = call_find_active(core, id);
    if (!call)
        return;
    const struct activity *activity = call->activity;
    const bool went_alone = activity->attempt && !activity->members.count;
    const enum caller_wait wait = core->stopping ? WAIT_NOT : activity->wait;
    if (wait == WAIT_AS_ASKED)
        set_deadline(core, call, call->engine.queued_us, activity->wait_ms);
    else if (wait == WAIT_IF_FIRST && went_alone)
        set_deadline(core, call, core_now(core).us, core->setup.config->gateway.reply_wait_ms);
    else
        give_receipt(core, call);
}

void core_recorded(struct core *core, const struct change *change, bool stored)
{
    struct call *call = call_find_active(core, change->call_id);
    core->recording_fails |= !stored;
    if (change->kind == CHANGE_SEND) {
        if (call && call->state == CALL_RECORDING && call->engine.tries == change->attempt.number)
            attempt_recorded(core, call, stored);
    } else if (!stored) {
        call_answer(core, call, (struct answer){.kind = ANSWER_NOT_STORED});
        call_forget(core, call);
    } else if (call->state == CALL_WITHDRAWN || call->pending_end != END_NONE) {
        call_end(core, call, (struct call_end){.reason = END_DROPPED}, NULL);
    } else if (change->kind == CHANGE_REVIVE) {
        restore_finish(core, call);
    } else {
        finish_storing(core, call);
    }
}

void core_recording_works(struct core *core)
{
    core->recording_fails = false;
}

void core_withdraw_storing(struct core *core,
                           void (*visit)(void *context, void *caller, int64_t call_id),
                           void *context)
{
    struct call *call;
    MAP_EACH (call, &core->active) {
        if (call->state == CALL_STORING && call->activity->caller) {
            call_move(call, CALL_WITHDRAWN);
            visit(context, call->activity->caller, call->engine.id);
        }
    }
}

/* The caller will wait no longer. An attempt in flight is never cut short. */
static void give_up(struct core *core, struct call *call, enum end_reason reason)
{
    heap_remove(&core->deadlines, &call->activity->deadline);
    if (call->engine.queued) {
        call->activity->wait = WAIT_NOT;
        if (call->engine.lane)
            give_receipt(core, call);
        return;
    }
    call->pending_end = reason;
    if (call->state == CALL_RECORDING)
        attempt_cancel(core, call, "Not sent: its caller stopped waiting");
    else if (call->state == CALL_WAITING)
        call_end_waiting(core, call, reason);
}

void core_hang_up(struct core *core, struct call *call)
{
    give_up(core, call, END_HUNG_UP);
}

void core_advance(struct core *core)
{
    for (struct heap_node *due;
         (due = heap_first(&core->deadlines)) && due->key <= core_now(core).us;)
        give_up(core, OWNER_OF(due, struct activity, deadline)->call, END_EXPIRED);
    attempts_start(core);
}

int64_t core_wake_us(const struct core *core)
{
    const struct heap_node *due = heap_first(&core->deadlines);
    const bool may_send = !core->stopping && core->setup.driver->has_room(core->setup.context);
    return min_i64(due ? due->key : NEVER, may_send ? engine_wake_us(core->engine) : NEVER);
}

struct expiry_slice {
    struct core *core;
    int64_t room;
    struct call_pointers due;
};

static int64_t allowed_us(void *context, const struct place *place)
{
    const struct expiry_slice *slice = context;
    return config_at(slice->core->setup.config, place).expire_after_ms * US_PER_MS;
}

static const struct call *youngest_in(const struct call *carrier)
{
    const struct call *youngest = carrier;
    for (size_t i = 0; i < call_member_count(carrier); i++)
        if (carrier->activity->members.items[i]->engine.queued_us >= youngest->engine.queued_us)
            youngest = carrier->activity->members.items[i];
    return youngest;
}

/* A message in doubt stays whole, so it lasts as long as its youngest member may. */
static bool note_expired(void *context, struct engine_call *expired)
{
    struct expiry_slice *slice = context;
    struct call *carrier = call_carrier(call_of(expired));
    if (carrier->state == CALL_WAITING && youngest_in(carrier) == call_of(expired)) {
        *ARRAY_PUSH(&slice->due.list) = carrier;
        slice->room -= 1 + (int64_t)call_member_count(carrier);
    }
    return slice->room > 0;
}

bool core_expire(struct core *core, int32_t max_calls)
{
    struct expiry_slice slice = {.core = core, .room = max_calls};
    merging_sweep(core);
    halving_sweep(core);
    engine_each_expired(core->engine, core_now(core).us, allowed_us, note_expired, &slice);
    for (size_t i = 0; i < slice.due.list.count; i++)
        call_end_waiting(core, slice.due.list.items[i], END_EXPIRED);
    free(slice.due.list.items);
    return slice.room <= 0;
}

void core_stop(struct core *core)
{
    core->stopping = true;
    /* Ending one call can end others, so this goes by ids. */
    ARRAY(int64_t) ids = {0};
    struct call *call;
    MAP_EACH (call, &core->active)
        *ARRAY_PUSH(&ids) = call->engine.id;
    for (size_t i = 0; i < ids.count; i++) {
        call = call_find_active(core, ids.items[i]);
        if (call && call->state == CALL_RECORDING)
            attempt_cancel(core, call, "Not sent: the gateway was stopping");
        else if (call && call->state == CALL_WAITING)
            give_up(core, call, END_EXPIRED);
    }
    free(ids.items);
}

bool core_is_busy(const struct core *core)
{
    return core->callers || core->attempts;
}
