/* An attempt from its start to its end, and the backoff that it may begin. */
#include "base/clock.h"
#include "engine/state.h"

#include <stdlib.h>

enum {
    LARGEST_EXPONENT = 30,
    /* About half a minute of them. */
    THREAD_GOES_ON_AFTER_500S = 6,
};

/* An attempt keeps its own list of gates, because the lane's may change during the flight. */
struct flying_attempt {
    struct attempt attempt;
    struct gate_list gates;
    bool others_got_through;     /* since its lane last failed */
    bool neighbours_got_through; /* likewise, in its own space */
    bool is_trial;               /* its call went ahead of a suspect */
};

static void mark_flying(struct engine_call *call)
{
    lane_extract(call);
    call_list_insert(&call->lane->lists[LIST_FLYING], &call->in_lane);
    call->lane->urgent_count += call->urgent;
    call->in_flight = true;
    call->tries++;
}

static void mark_waiting(struct engine_call *call, int64_t now_us)
{
    lane_extract(call);
    lane_insert(call->lane, call, now_us);
}

struct attempt *attempt_start(struct engine *engine, struct lane *lane, int64_t now_us)
{
    struct engine_call *call = lane->head;
    struct flying_attempt *flying = mem_zeroed(sizeof *flying);
    *flying = (struct flying_attempt){
        .attempt = {call, now_us, lane->charged, gates_need_record(&lane->gates), CARGO_CALL},
        .others_got_through = call->has_failed && engine->delivered_sent_us > lane->failed_us,
        .neighbours_got_through =
            call->has_failed && lane->space->delivered_sent_us > lane->failed_us,
        .is_trial = !lane->key.aside && call != lane_first(lane, list_of(call)),
    };
    turn_take(engine, lane, now_us);
    mark_flying(call);
    lane->trial_due = false;
    if (call->urgent)
        lane->last_urgent_id = max_i64(lane->last_urgent_id, call->id);
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        struct gate *gate = lane->gates.list.items[i];
        *ARRAY_PUSH(&flying->gates.list) = gate;
        gate->users++;
        gate->window.in_flight++;
        if (gate->backoff.number)
            gate->backoff.probe = flying;
        gate_pass(gate, now_us);
        gate_reschedule(engine, gate, now_us);
    }
    lane_requeue(engine, lane, now_us);
    return &flying->attempt;
}

static struct backoff start_backoff(struct engine *engine, struct gate *gate, bool was_probe,
                                    const struct reply *reply, int64_t now_us)
{
    struct backoff_state *backoff = &gate->backoff;
    int64_t backoff_ms = 0;
    /* Attempts that were already in flight when the gate began to back off fail for the same
     * reason. */
    if (!backoff->number || was_probe) {
        backoff_ms = ((int64_t)MS_PER_S << min_i64(backoff->number++, LARGEST_EXPONENT)) +
                     random_between(&engine->random, 0, MAX_JITTER_MS);
        backoff_ms = min_i64(backoff_ms, engine->settings.max_backoff_ms);
    }
    backoff_ms = max_i64(backoff_ms, reply->retry_after_ms);
    backoff->until_us = max_i64(backoff->until_us, now_us + backoff_ms * US_PER_MS);
    backoff->until_ms = 0;
    return (struct backoff){max_i64((backoff->until_us - now_us) / US_PER_MS, 1), backoff->number,
                            gate->hold.quota};
}

static bool got_through(const struct reply *reply)
{
    return reply->verdict == VERDICT_DELIVERED || reply->verdict == VERDICT_REJECTED;
}

static bool is_own_fault(const struct engine_call *call, const struct reply *reply)
{
    return call->lane->key.aside && reply->status == 500;
}

/* Rejections and reads come back sooner than writes, and would spoil the writes' best round trip.
 */
static int64_t slot_start_us(struct engine *engine, const struct attempt *attempt,
                             const struct reply *reply, struct flight flight, int64_t now_us)
{
    if (!flight.replied_us)
        return now_us;
    if (reply->verdict != VERDICT_DELIVERED)
        return flight.replied_us;
    struct round_trips *trips =
        attempt->call->lane->key.ordered ? &engine->write_trips : &engine->other_trips;
    return round_trips_add(trips, flight.left_us, flight.replied_us);
}

/* The gate that is to back off, or NULL. */
static struct gate *gate_to_blame(const struct flying_attempt *flying, const struct reply *reply)
{
    if (got_through(reply) || (flying->attempt.cargo == CARGO_PART && reply->status == 500))
        return NULL;
    struct gate *shared = gates_to_back_off(&flying->gates, reply->named_scope);
    const struct engine_call *call = flying->attempt.call;
    struct gate *own = gates_find(&flying->gates, QUOTA_NONE);
    if (!own || reply->status != 500 || !(engine_is_suspect(call) || call->lane->key.aside))
        return shared;
    /* A suspect carries on up the same ladder alone, so that no other call waits for its backoff.
     */
    if (!own->backoff.number && shared->backoff.number)
        own->backoff = (struct backoff_state){.number = shared->backoff.number, .probe = flying};
    return own;
}

static struct backoff leave_gates(struct engine *engine, struct flying_attempt *flying,
                                  const struct reply *reply, struct flight flight, int64_t now_us)
{
    const int64_t start_us = slot_start_us(engine, &flying->attempt, reply, flight, now_us);
    const struct gate *blamed = gate_to_blame(flying, reply);
    struct backoff backoff = {.quota = QUOTA_NONE};

    for (size_t i = 0; i < flying->gates.list.count; i++) {
        struct gate *gate = flying->gates.list.items[i];
        gate->window.in_flight--;
        window_start_slot(&gate->window, start_us, now_us);

        const bool was_probe = gate->backoff.probe == flying;
        const bool rate_limited = gate == blamed && reply->verdict == VERDICT_RATE_LIMITED;
        if (engine->settings.adaptive && gate->hold.kind == HOLD_QUOTA &&
            quota_info(gate->hold.quota)->scope == SCOPE_SPACE &&
            (was_probe || !gate->backoff.number) && (rate_limited || !blamed))
            learner_note(&gate->learner, rate_limited, flying->attempt.sent_us,
                         gate_quota_per_s(gate));

        if (was_probe)
            gate->backoff.probe = NULL;
        if (gate == blamed)
            backoff = start_backoff(engine, gate, was_probe, reply, now_us);
        else if (was_probe && !blamed)
            gate->backoff.number = 0;
        gate_reschedule(engine, gate, now_us);
    }
    return backoff;
}

static enum end_reason decide_end(const struct engine *engine, const struct flying_attempt *flying,
                                  const struct reply *reply)
{
    struct engine_call *call = flying->attempt.call;
    if (got_through(reply))
        return reply->verdict == VERDICT_DELIVERED ? END_DELIVERED : END_REJECTED;
    if (reply->verdict == VERDICT_UNKNOWN && !call->repeatable)
        return END_UNKNOWN;

    /* In an outage a queued call keeps its retries: a fault is its own only if others get through.
     * That shows no sooner than its first retry, which is then counted too. */
    const bool is_about_call = reply->status == 409 || reply->status == 499;
    if (call->queued && reply->verdict != VERDICT_RATE_LIMITED && !is_about_call) {
        if (!flying->others_got_through && !is_own_fault(call, reply))
            return END_NONE;
        call->retries += !call->retries;
    }
    return call->retries++ < engine->settings.max_retries ? END_NONE : END_EXHAUSTED;
}

/*
 * A suspect is set aside once another call of its space gets through. Its thread waits for more
 * evidence than that, so that a short fault at Google cannot change the thread's order.
 */
static void count_500(struct engine *engine, const struct flying_attempt *flying, int64_t now_us)
{
    struct engine_call *call = flying->attempt.call;
    /* One 500 is enough for a call on trial, or each bad call would cost several backoffs. */
    const int64_t count = max_i64(call->http_500 + 1, flying->is_trial ? SUSPECT_AFTER_500S : 0);
    call->http_500 = (uint8_t)min_i64(count, THREAD_GOES_ON_AFTER_500S);
    if (flying->attempt.cargo != CARGO_CALL || !engine_is_suspect(call))
        return;
    if (flying->neighbours_got_through || call->lane->key.aside) {
        engine_set_aside(engine, call, now_us);
        return;
    }
    call->lane->trial_due = true;
    if (call->http_500 == THREAD_GOES_ON_AFTER_500S)
        conversation_release_thread(engine, call, now_us);
}

static void set_suspects_aside(struct engine *engine, const struct engine_call *passer,
                               int64_t now_us)
{
    struct engine_call *first;
    while ((first = lane_first(passer->lane, list_of(passer))) && engine_is_suspect(first))
        conversations_move_aside(engine, first, now_us);
}

struct attempt_end engine_finish(struct engine *engine, struct attempt *attempt,
                                 const struct reply *reply, struct flight flight, int64_t now_us)
{
    struct flying_attempt *flying = OWNER_OF(attempt, struct flying_attempt, attempt);
    struct engine_call *call = attempt->call;
    struct lane *lane = call->lane;
    const struct backoff backoff = leave_gates(engine, flying, reply, flight, now_us);
    const enum end_reason end_reason = decide_end(engine, flying, reply);

    if (flying->is_trial && got_through(reply))
        set_suspects_aside(engine, call, now_us);
    mark_waiting(call, now_us);
    if (end_reason == END_DELIVERED) {
        engine->delivered_sent_us = max_i64(engine->delivered_sent_us, attempt->sent_us);
        lane->space->delivered_sent_us = max_i64(lane->space->delivered_sent_us, attempt->sent_us);
    } else if (end_reason == END_NONE) {
        call->has_failed = true;
        lane->failed_us = now_us;
        if (reply->status == 500)
            count_500(engine, flying, now_us);
    }
    lane_requeue(engine, lane, now_us);
    gates_release(&flying->gates);
    free(flying);
    return (struct attempt_end){end_reason, backoff};
}

void engine_cancel(struct engine *engine, struct attempt *attempt, int64_t now_us)
{
    struct flying_attempt *flying = OWNER_OF(attempt, struct flying_attempt, attempt);
    for (size_t i = 0; i < flying->gates.list.count; i++) {
        struct gate *gate = flying->gates.list.items[i];
        gate->window.in_flight--;
        if (gate->backoff.probe == flying)
            gate->backoff.probe = NULL;
        gate_reschedule(engine, gate, now_us);
    }
    struct engine_call *call = attempt->call;
    mark_waiting(call, now_us);
    lane_requeue(engine, call->lane, now_us);
    gates_release(&flying->gates);
    free(flying);
}

void engine_substitute(struct engine *engine, struct attempt *attempt, struct engine_call *later,
                       int64_t now_us)
{
    attempt->call->tries--;
    mark_waiting(attempt->call, now_us);
    mark_flying(later);
    attempt->call = later;
    lane_requeue(engine, later->lane, now_us);
}

void engine_restore(struct engine *engine, const struct call_facts *facts, const char *sender,
                    const struct past_attempt *past, int64_t now_us)
{
    struct lane *lane = lanes_choose(engine, facts, sender);
    lane_find_gates(engine, lane, (struct passage){.quotas = facts->quotas}, now_us);
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        struct gate *gate = lane->gates.list.items[i];
        gate_pass(gate, past->sent_us);
        /* Attempts from before a throttle or a lower quota are no debt to be paid off. */
        if (gate->spacing_us)
            gate->next_us =
                min_i64(gate->next_us, past->sent_us + gate->spacing_us + gate->burst_us);
        window_start_slot(&gate->window, past->ended_us, now_us);
        if (past->got_through && past->sent_us >= gate->backoff.until_us - US_PER_MS * 2)
            gate->backoff.number = 0;
    }
    struct gate *backed_off = gates_find(&lane->gates, past->backoff.quota);
    const int64_t until_us = past->ended_us + past->backoff.duration_ms * US_PER_MS;
    if (backed_off && past->backoff.duration_ms && now_us < until_us + BACKOFF_MEMORY_US)
        backed_off->backoff =
            (struct backoff_state){.number = past->backoff.number, .until_us = until_us};
}
