#include "core/attempt.h"

#include "core/halving.h"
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
    if (call->activity->outgoing.id_slot != ID_NONE)
        return DOUBT_UNDER_ID;
    return call->engine.repeatable ? DOUBT_REPEATABLE : DOUBT_UNREPEATABLE;
}

static void forget_attempt(struct core *core, struct call *call)
{
    call->activity->attempt = NULL;
    core->attempts--;
    core->flying_calls -= (int64_t)call->activity->ids.count;
    call->activity->ids.count = 0;
}

/* The attempt never left. With a reason, the call ends; otherwise the call waits again. */
static void take_back(struct core *core, struct call *call, const char *why, enum end_reason reason)
{
    if (call->state == CALL_RECORDING) {
        struct change change = {.kind = CHANGE_REPLY, .attempt = as_stored(call)};
        change.attempt.detail = why;
        change.continues = call->engine.queued;
        call_record(core, call, &change);
    } else {
        call->engine.tries--;
    }
    engine_cancel(core->engine, call->activity->attempt, core_now(core).us);
    forget_attempt(core, call);
    if (!merging_must_stay(call))
        merging_release(core, call);
    call_record_progress(core, call, call_progress(call), NULL, DURABLE_PROMPT);

    if (call->state == CALL_RECORDING && reason == END_NONE) {
        call_wait_again(core, call);
        return;
    }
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
    /* Each must fit in a phrase after "no reply: ". */
    static const char *const causes[END_COUNT] = {
        [END_UNREADABLE] = "Not sent: the request could not be made",
        [END_NO_KEY] = "Not sent: its token's key is missing or refused",
        [END_NO_WEBHOOK] = "Not sent: its webhook is no longer in the settings",
        [END_OTHER_SPACE] = "Not sent: its webhook now names another space",
        [END_OTHER_TOKEN] = "Not sent again: an earlier token may have posted it",
    };
    struct outgoing *outgoing = &call->activity->outgoing;
    const enum end_reason reason = core->setup.driver->send(core->setup.context, outgoing);
    if (reason != END_NONE) {
        take_back(core, call, causes[reason], reason);
        return;
    }
    for (size_t i = 0; outgoing->new_token_hash && outgoing->queued && i < outgoing->id_count; i++)
        core_record(core, &(struct change){.kind = CHANGE_TOKEN,
                                           .durability = DURABLE_PROMPT,
                                           .call_id = outgoing->ids[i],
                                           .token_hash = outgoing->new_token_hash});
    if (call->state != CALL_RECORDING)
        record_send(core, call, false);
    call_move(call, CALL_IN_FLIGHT);
}

/* A stale alert must not look fresh. A merged message has a time anyway. */
static bool must_say_when(const struct core *core, const struct call *call)
{
    const struct instant now = core_now(core);
    /* The record's clock can jump, but only it tells how old a retried call is. */
    const int64_t waited_ms = call->engine.renewed ? now.ms - call->engine.accepted_ms
                                                   : (now.us - call->engine.queued_us) / US_PER_MS;
    return call->merge_kind == MERGE_MESSAGE && !call_member_count(call) &&
           merging_is_on(core, call) &&
           (waited_ms > core->setup.config->gateway.late_after_ms ||
            engine_was_overtaken(&call->engine));
}

static void describe_outgoing(struct core *core, struct call *call)
{
    struct activity *activity = call->activity;
    core->flying_calls -= (int64_t)activity->ids.count;
    activity->ids.count = 0;
    *ARRAY_PUSH(&activity->ids) = call->engine.id;
    for (size_t i = 0; call->merge_kind == MERGE_MESSAGE && i < activity->members.count; i++)
        *ARRAY_PUSH(&activity->ids) = activity->members.items[i]->engine.id;
    core->flying_calls += (int64_t)activity->ids.count;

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
        .says_when = must_say_when(core, call),
        .needs_same_token = call->doubt != DOUBT_NONE,
        .caller = activity->caller,
    };
    halving_prepare(core, activity->attempt);
}

static bool must_not_repeat(const struct call *call)
{
    return call->engine.queued && !call->engine.repeatable;
}

/* After a crash, such a message could be merged with others, and so go under another requestId. */
static bool is_new_mergeable(const struct call *call)
{
    return call->merge_kind == MERGE_MESSAGE && call->doubt == DOUBT_NONE;
}

static void record_doubt(struct core *core, const struct call *call)
{
    struct progress progress = call_progress(call);
    progress.doubt = doubt_if_unanswered(call);
    call_record_progress(core, call, progress, NULL, DURABLE_LATER);
}

/* While the database fails, only a call that must not be repeated waits for its record. */
void attempt_recorded(struct core *core, struct call *call, bool stored)
{
    if (engine_coverage(core->engine, CONTROL_PAUSE, &call->engine) != COVERED_NOT) {
        attempt_cancel(core, call, "Not sent: paused meanwhile");
        return;
    }
    if (!stored && must_not_repeat(call))
        return;
    if (!stored && is_new_mergeable(call) && call_member_count(call)) {
        merging_release(core, call);
        call->activity->attempt->cargo = CARGO_CALL;
        describe_outgoing(core, call);
        record_doubt(core, call);
    }
    hand_to_driver(core, call);
}

static void start(struct core *core, struct attempt *attempt, int64_t now_ms)
{
    struct call *call = merging_gather(core, attempt);
    struct activity *activity = call_activity(core, call);
    activity->attempt = attempt;
    activity->sent_ms = now_ms;
    core->attempts++;
    describe_outgoing(core, call);

    if (must_not_repeat(call) || is_new_mergeable(call))
        record_doubt(core, call);
    if (must_not_repeat(call) || attempt->record_first ||
        (is_new_mergeable(call) && !core->recording_fails)) {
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
    forget_attempt(core, call);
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

static bool frees_members(const struct call *carrier, enum end_reason reason)
{
    /* An edit that was not delivered has replaced nothing. */
    if (carrier->merge_kind == MERGE_EDIT)
        return reason != END_DELIVERED;
    /* The retries that ran out were the carrier's, and not those of calls that joined it later. */
    return (reason == END_NONE || reason == END_EXHAUSTED) && !merging_must_stay(carrier);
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
    const bool halves = halving_note_reply(core, call, &report->reply, end.reason);
    if (halves)
        end.reason = END_NONE;
    if (halves || frees_members(call, end.reason))
        merging_release(core, call);
    if (end.reason != END_NONE) {
        call_end(core, call, end, report->last_error);
        return;
    }
    call_record_progress(core, call, call_progress(call), report->last_error, DURABLE_PROMPT);
    call_wait_again(core, call);
}
