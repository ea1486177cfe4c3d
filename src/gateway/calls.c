/* A call's life, from being accepted to its end, and what its caller is told. */
#include "gateway/http/answer.h"
#include "gateway/state.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_EXPIRED_AT_ONCE = 20000,
    /* What a caller is told to wait for a pause with no end. */
    UNKNOWN_WAIT_US = 60 * US_PER_S,
};

static void free_exchange(struct gateway *gateway, struct call *call)
{
    struct exchange *exchange = call->exchange;
    if (!exchange)
        return;
    gateway->held.count--;
    gateway->held.bytes -= exchange->size_bytes;
    response_free(exchange->last_response);
    free(exchange->request);
    free(exchange);
    call->exchange = NULL;
}

/* The request to answer now, or NULL if nobody waits. */
static struct evhttp_request *take_caller(struct call *call)
{
    struct exchange *exchange = call->exchange;
    struct evhttp_request *request =
        exchange && exchange->caller ? caller_release(exchange->caller) : NULL;
    if (exchange)
        exchange->caller = NULL;
    return request;
}

static void free_call(struct gateway *gateway, struct call *call, const struct place *place)
{
    admission_count(&gateway->admission, place, -1, gateway->clock.latest_ms);
    free_exchange(gateway, call);
    free(call);
}

static void end_call(struct gateway *gateway, struct call *call, const struct place *place,
                     enum end_reason end_reason, int32_t status)
{
    const bool queued = call->engine.queued;
    const enum outcome outcome = outcome_of_end(end_reason, queued);
    struct entry *entry = journal_add(gateway->journal, ENTRY_END, gateway_now(gateway).ms,
                                      queued ? URGENCY_PROMPT : URGENCY_NONE);
    entry->id = call->engine.id;
    entry->end.place = *place;
    entry->end.move = (struct move){OUTCOME_WAITING, outcome, end_reason, status};
    entry->end.queued = queued;
    if (outcome == OUTCOME_DEAD)
        notice(&gateway->notices, NOTICE_DEAD,
               "call %" PRId64 " to %s is dead (%s%s); see 'chatquota queue list --dead'",
               call->engine.id, place_target(place).name, end_reason_name(end_reason),
               status ? phrase_of(", HTTP %d", (int)status).text : "");
    free_call(gateway, call, place);
}

static const struct place *leave_lane(struct gateway *gateway, struct call *call)
{
    const struct place *place = engine_place(&call->engine);
    engine_remove(gateway->engine, &call->engine, clock_steady_us());
    return place;
}

static void give_receipt(struct gateway *gateway, struct call *call)
{
    struct evhttp_request *request = take_caller(call);
    if (request)
        answer_receipt(request, call->exchange->wants_receipt ? 202 : 200, call->engine.id);
    free_exchange(gateway, call);
}

static void answer_unknown(struct evhttp_request *request, const struct exchange *exchange)
{
    answer_mark(request, "unknown");
    answer_error(request, 504, "this call may have been carried out, and was not tried again: %s",
                 exchange->last_fault ? exchange->last_fault
                                      : phrase_of("HTTP %d", (int)exchange->last_status).text);
}

static void answer_held(struct gateway *gateway, struct evhttp_request *request,
                        const struct call *call)
{
    int64_t wait_us;
    char holder[2 * TARGET_SIZE];
    const char *fault = call->exchange->last_fault;
    const struct hold hold = engine_hold(&call->engine, clock_steady_us(), &wait_us);
    hold_describe(&hold, holder, sizeof holder);
    answer_retry_after(request, wait_us == NEVER ? UNKNOWN_WAIT_US : wait_us);
    answer_error(request, 429, "this call could not go within %s, held by %s%s%s",
                 duration_exact(gateway->config->gateway.hold_ms).text, holder, fault ? ": " : "",
                 fault ? fault : "");
}

/* Tells the caller of a relayed call how it ended, as far as anyone knows. */
static void answer_relayed(struct gateway *gateway, struct call *call, enum end_reason end_reason)
{
    const struct exchange *exchange = call->exchange;
    struct evhttp_request *request = take_caller(call);
    if (!request)
        return;
    const bool in_doubt = exchange->maybe_done && end_reason != END_DELIVERED;
    if (end_reason == END_UNKNOWN || (in_doubt && !exchange->last_response)) {
        answer_unknown(request, exchange);
    } else if (exchange->last_response) {
        if (in_doubt)
            answer_mark(request, "unknown");
        answer_response(request, exchange->last_response);
    } else if (end_reason == END_EXHAUSTED) {
        answer_error(request, 502, "no try got a reply: %s", exchange->last_fault);
    } else if (gateway->phase == PHASE_SERVING) {
        answer_held(gateway, request, call);
    } else {
        answer_retry_after(request, US_PER_S);
        answer_error(request, 503, "the gateway is stopping, and did not send this call");
    }
}

/* Ends a call that is in its lane, for want of time. */
static void give_up(struct gateway *gateway, struct call *call)
{
    if (!call->engine.queued)
        answer_relayed(gateway, call, END_EXPIRED);
    end_call(gateway, call, leave_lane(gateway, call), END_EXPIRED, 0);
}

static void on_caller_event(void *context, enum caller_event event)
{
    struct call *call = context;
    struct exchange *exchange = call->exchange;
    struct gateway *gateway = exchange->gateway;
    exchange->overdue = true;
    if (event == CALLER_GONE)
        exchange->caller = NULL;
    if (!call->engine.lane) /* it is being synced */
        return;
    if (call->engine.queued) {
        give_receipt(gateway, call);
    } else if (!call->engine.in_flight) {
        give_up(gateway, call);
        dispatch(gateway);
    }
}

static void on_synced(void *context, struct entry *entry, bool stored)
{
    struct gateway *gateway = context;
    struct call *call = entry->subject;
    if (!stored) {
        struct evhttp_request *request = take_caller(call);
        meters_count_refusal(&gateway->meters, 503);
        if (request) {
            answer_retry_after(request, US_PER_S);
            answer_error(request, 503, "the database is failing, so this call was not taken");
        }
        free_call(gateway, call, &entry->accept.facts.place);
        return;
    }
    engine_add(gateway->engine, &call->engine, &entry->accept.facts, clock_steady_us());
    dispatch(gateway);
    const struct exchange *exchange = call->exchange;
    if (call->engine.in_flight && exchange->caller && !exchange->wants_receipt)
        caller_set_deadline(exchange->caller, gateway->config->gateway.reply_wait_ms);
    else
        give_receipt(gateway, call);
}

void call_accept(struct gateway *gateway, const struct arrival *arrival,
                 const struct call_facts *facts, struct request *request, bool wants_receipt)
{
    const struct instant now = gateway_now(gateway);
    struct call *call = mem_zeroed(sizeof *call);
    call->engine = (struct engine_call){
        .id = ++gateway->last_call_id, .accepted_ms = now.ms, .queued_us = now.us};
    call->exchange = mem_zeroed(sizeof *call->exchange);
    *call->exchange = (struct exchange){
        .gateway = gateway,
        .caller = caller_hold(arrival->connection, arrival->http, on_caller_event, call),
        .request = request,
        .size_bytes = (int64_t)request_size(request),
        .writes = facts->writes,
        .wants_receipt = wants_receipt,
    };
    gateway->held.count++;
    gateway->held.bytes += call->exchange->size_bytes;
    admission_count(&gateway->admission, &facts->place, 1, now.ms);

    struct entry *entry = journal_add(gateway->journal, ENTRY_ACCEPT, now.ms,
                                      facts->queued ? URGENCY_SYNCED : URGENCY_NONE);
    entry->id = call->engine.id;
    entry->accept.facts = *facts;
    if (facts->queued) {
        entry->accept.request = request;
        entry->then = on_synced;
        entry->subject = call;
        return;
    }
    caller_set_deadline(call->exchange->caller, gateway->config->gateway.hold_ms);
    engine_add(gateway->engine, &call->engine, facts, now.us);
    dispatch(gateway);
}

void call_restore(struct gateway *gateway, const struct queued_call *queued, struct instant now)
{
    struct call *call = mem_zeroed(sizeof *call);
    call->engine = (struct engine_call){
        .id = queued->call.id,
        .accepted_ms = queued->call.accepted_ms,
        .queued_us = now.us - (now.ms - queued->queued_ms) * US_PER_MS,
        .tries = queued->progress.tries,
        .retries = queued->progress.retries,
    };
    admission_count(&gateway->admission, &queued->call.facts.place, 1, now.ms);
    engine_add(gateway->engine, &call->engine, &queued->call.facts, now.us);
}

static void note_attempt(struct exchange *exchange, const struct reply *reply,
                         const struct transfer_end *end)
{
    exchange->last_fault = end->fault;
    exchange->last_status = reply->status;
    exchange->maybe_done |= exchange->writes && reply->verdict == VERDICT_UNKNOWN;
    if (end->response) {
        response_free(exchange->last_response);
        exchange->last_response = end->response;
    }
}

void call_after_attempt(struct gateway *gateway, struct call *call, const struct place *place,
                        enum end_reason end_reason, const struct reply *reply,
                        const struct transfer_end *end)
{
    struct exchange *exchange = call->exchange;
    if (call->engine.queued) {
        struct evhttp_request *request =
            end->response && end_reason != END_NONE ? take_caller(call) : NULL;
        if (request && end_reason == END_UNKNOWN)
            answer_mark(request, "unknown");
        if (request)
            answer_response(request, end->response);
        response_free(end->response);
        give_receipt(gateway, call);
    } else {
        note_attempt(exchange, reply, end);
        if (end_reason != END_NONE)
            answer_relayed(gateway, call, end_reason);
        else if (exchange->overdue || gateway->phase != PHASE_SERVING)
            give_up(gateway, call);
    }
    if (end_reason != END_NONE)
        end_call(gateway, call, place, end_reason, reply->status);
}

void call_withdraw(struct gateway *gateway, struct call *call)
{
    free_call(gateway, call, leave_lane(gateway, call));
}

struct expiry {
    struct gateway *gateway;
    int32_t left;
};

static bool expire(void *context, struct engine_call *call)
{
    struct expiry *expiry = context;
    give_up(expiry->gateway, call_of(call));
    return --expiry->left > 0;
}

void calls_expire(struct gateway *gateway)
{
    if (!journal_is_full(gateway->journal))
        engine_each_expired(gateway->engine, clock_steady_us(), expire,
                            &(struct expiry){gateway, MAX_EXPIRED_AT_ONCE});
}

static bool turn_away(void *gateway, struct engine_call *call)
{
    if (!call->queued)
        give_up(gateway, call_of(call));
    return true;
}

void calls_turn_away(struct gateway *gateway)
{
    engine_each_waiting(gateway->engine, turn_away, gateway);
}
