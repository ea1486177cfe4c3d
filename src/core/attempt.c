#include "core/attempt.h"

#include "core/merging.h"

#include <assert.h>

static struct stored_attempt as_stored(const struct call *call)
{
    const struct activity *activity = call->activity;
    return (struct stored_attempt){.sent_ms = activity->sent_ms,
                                   .number = call->engine.tries,
                                   .quotas = activity->attempt->quotas};
}

static void record_send(struct core *core, const struct call *call, bool awaited)
{
    call_record(core, call,
                &(struct change){.kind = CHANGE_SEND,
                                 .durability = awaited ? DURABLE_SYNCED : DURABLE_LATER,
                                 .awaited = awaited,
                                 .at_ms = call->activity->sent_ms,
                                 .attempt = as_stored(call)});
}

static enum doubt doubt_if_unanswered(const struct call *call)
{
    return call->activity->outgoing.id_slot != ID_NONE ? DOUBT_UNDER_ID : DOUBT_WITHOUT_ID;
}

static bool members_must_stay(const struct call *call)
{
    return call->merge_kind == MERGE_MESSAGE && call->doubt != DOUBT_NONE;
}

/* The attempt never left. With a reason, the call ends; otherwise it waits again. */
static void take_back(struct core *core, struct call *call, const char *why, enum end_reason reason)
{
    struct activity *activity = call->activity;
    const struct instant now = core_now(core);
    if (call->state == CALL_RECORDING) {
        struct change change = {.kind = CHANGE_REPLY, .attempt = as_stored(call)};
        change.attempt.detail = why;
        change.continues = call->engine.queued;
        call_record(core, call, &change);
    } else {
        call->engine.tries--;
    }
    engine_cancel(core->engine, activity->attempt, now.us);
    activity->attempt = NULL;
    core->attempts--;
    if (!members_must_stay(call))
        merging_release(core, call);
    call_record_progress(core, call, call_progress(call), NULL, DURABLE_PROMPT);

    if (reason == END_NONE) {
        call_wait_again(core, call);
        return;
    }
    engine_remove(core->engine, &call->engine, now.us);
    if (call->state == CALL_RECORDING)
        call_move(call, CALL_WAITING);
    call_end(core, call, (struct call_end){.reason = reason}, why);
}

void attempt_cancel(struct core *core, struct call *call, const char *why)
{
    assert(call->state == CALL_RECORDING);
    take_back(core, call, why, END_NONE);
}

static void hand_to_driver(struct core *core, struct call *call)
{
    static const char *const causes[END_COUNT] = {
        [END_UNREADABLE] = "Not sent: the request could not be made",
        [END_NO_WEBHOOK] = "Not sent: its webhook is no longer in the settings",
        [END_OTHER_SPACE] = "Not sent: its webhook now names another space",
        [END_OTHER_TOKEN] = "Not sent again: it may have been posted under an earlier token",
    };
    const enum end_reason reason =
        core->setup.driver->send(core->setup.context, &call->activity->outgoing);
    if (reason != END_NONE) {
        take_back(core, call, causes[reason], reason);
        return;
    }
    if (call->state != CALL_RECORDING)
        record_send(core, call, false);
    call_move(call, CALL_IN_FLIGHT);
}

/* Without a record, a crash could break a quota or repeat a call. Only the repeat is worth a wait.
 */
void attempt_recorded(struct core *core, struct call *call, bool stored)
{
    if (engine_is_under(core->engine, CONTROL_PAUSE, call_place(call)))
        attempt_cancel(core, call, "Not sent: paused meanwhile");
    else if (stored || !call->activity->must_record)
        hand_to_driver(core, call);
}

static void describe_outgoing(const struct core *core, struct call *call)
{
    struct activity *activity = call->activity;
    activity->ids.count = 0;
    *ARRAY_PUSH(&activity->ids) = call->engine.id;
    for (size_t i = 0; call->merge_kind == MERGE_MESSAGE && i < activity->members.count; i++)
        *ARRAY_PUSH(&activity->ids) = activity->members.items[i]->engine.id;

    const bool adds_id = core->setup.config->retry.add_request_id || call->doubt == DOUBT_UNDER_ID;
    if (call->id_slot != ID_NONE)
        call->engine.repeatable = adds_id;
    activity->outgoing = (struct outgoing){
        .call = call,
        .place = call_place(call),
        .ids = activity->ids.items,
        .id_count = activity->ids.count,
        .id_slot = adds_id ? call->id_slot : ID_NONE,
        .queued = call->engine.queued,
        .writes = call->writes,
        .is_first = call->engine.tries == 1,
        .accepted_ms = call->engine.accepted_ms,
        .in_doubt = call->doubt != DOUBT_NONE,
        .caller = activity->caller,
    };
}

/*
 * After a crash, a message that went unrecorded must not be merged. With merging off, a restart
 * allows for that by leaving the first few of each lane unmerged, but only if the record has the
 * lanes and the settings right.
 */
static bool could_show_twice(const struct core *core, const struct call *call, bool merging)
{
    return call->merge_kind == MERGE_MESSAGE && call->doubt == DOUBT_NONE &&
           (merging || core->recorded_edition != core->edition);
}

static void start(struct core *core, struct attempt *attempt, int64_t now_ms)
{
    struct call *call = call_of(attempt->call);
    const bool merging = merging_is_on(core, call);
    if (merging)
        call = merging_gather(core, call, attempt);
    struct activity *activity = call_activity(core, call);
    activity->attempt = attempt;
    activity->sent_ms = now_ms;
    core->attempts++;
    describe_outgoing(core, call);

    activity->must_record =
        call->engine.queued && (!call->engine.repeatable || could_show_twice(core, call, merging));
    if (activity->must_record) {
        struct progress progress = call_progress(call);
        progress.doubt = doubt_if_unanswered(call);
        progress.unsure = !call->engine.repeatable;
        call_record_progress(core, call, progress, NULL, DURABLE_LATER);
    }
    if (activity->must_record || attempt->record_first) {
        call_move(call, CALL_RECORDING);
        record_send(core, call, true);
    } else {
        hand_to_driver(core, call);
    }
}

void attempts_start(struct core *core)
{
    while (!core->stopping && core->setup.driver->has_room(core->setup.context)) {
        const struct instant now = core_now(core);
        struct attempt *attempt = engine_next(core->engine, now.us);
        if (!attempt)
            return;
        start(core, attempt, now.ms);
    }
}

/* Hands the attempt back to the engine, and records its reply. */
static enum end_reason finish(struct core *core, struct call *call,
                              const struct attempt_report *report)
{
    const struct instant now = core_now(core);
    const struct reply *reply = &report->reply;
    struct activity *activity = call->activity;
    struct change change = {.kind = CHANGE_REPLY, .at_ms = now.ms, .attempt = as_stored(call)};
    const struct attempt_end end =
        engine_finish(core->engine, activity->attempt, reply, report->flight, now.us);
    activity->attempt = NULL;
    core->attempts--;
    if (reply->verdict == VERDICT_UNKNOWN && call->writes)
        call->doubt = doubt_if_unanswered(call);

    change.attempt.latency_ms = now.ms - activity->sent_ms;
    change.attempt.status = reply->status;
    change.attempt.cause = cause_of_reply(reply);
    change.attempt.detail = report->fault ? report->fault : reply->code;
    change.attempt.backoff = end.backoff;
    /* A backoff must outlast a crash. A success, or a queued call's reply, goes with its result. */
    change.durability = reply->verdict == VERDICT_DELIVERED ? DURABLE_LATER : DURABLE_PROMPT;
    change.continues = call->engine.queued || reply->verdict == VERDICT_DELIVERED;
    call_record(core, call, &change);
    return end.end_reason;
}

void core_attempt_ended(struct core *core, struct outgoing *outgoing,
                        const struct attempt_report *report)
{
    struct call *call = outgoing->call;
    assert(call->state == CALL_IN_FLIGHT);
    struct call_end end = {.reason = finish(core, call, report),
                           .status = report->reply.status,
                           .message_name = report->message_name,
                           .looks_revoked = report->looks_revoked};
    if (merging_should_halve(core, call, &report->reply)) {
        engine_put_back(core->engine, &call->engine, &call->engine, core_now(core).us);
        end.reason = END_NONE;
    }

    /* An edit that was not delivered has replaced nothing. */
    const bool frees_members = call->merge_kind == MERGE_EDIT
                                   ? end.reason != END_DELIVERED
                                   : end.reason == END_NONE && !members_must_stay(call);
    if (frees_members)
        merging_release(core, call);
    if (end.reason != END_NONE) {
        call_end(core, call, end, report->last_error);
        return;
    }
    call_record_progress(core, call, call_progress(call), report->last_error, DURABLE_PROMPT);
    call_wait_again(core, call);
}
