/* Carrying out the engine's attempts: recording them, sending them and reading their replies. */
#include "base/loop.h"
#include "chat/secrets.h"
#include "gateway/state.h"

#include <stdlib.h>

struct sortie {
    struct gateway *gateway;
    struct attempt *attempt;
    struct request *request;     /* NULL if it could not be read from the outbox */
    struct request *own_request; /* the same, unless a relayed call's exchange has it */
    int64_t sent_ms;
};

static struct entry *add_entry(const struct sortie *sortie, enum entry_kind kind, int64_t at_ms,
                               enum urgency urgency, const struct place *place)
{
    const struct engine_call *call = sortie->attempt->call;
    struct entry *entry = journal_add(sortie->gateway->journal, kind, at_ms, urgency);
    entry->id = call->id;
    entry->attempt.place = *place;
    entry->attempt.attempt = (struct stored_attempt){
        .sent_ms = sortie->sent_ms, .number = call->tries, .quotas = sortie->attempt->quotas};
    return entry;
}

/* Google's own words are kept only beside the request, and even there without its secrets. */
static char *describe_failure(const struct sortie *sortie, const struct reply *reply,
                              const struct transfer_end *end, char *message)
{
    if (!end->response)
        return mem_text(end->fault);
    secrets_remove(message, sortie->request);
    return mem_format("%d%s%s%s%s", (int)reply->status, reply->code ? " " : "",
                      reply->code ? reply->code : "", *message ? ": " : "", message);
}

static void log_backoff(struct gateway *gateway, const struct place *place,
                        const struct reply *reply, const struct transfer_end *end,
                        struct backoff backoff)
{
    notice(&gateway->notices, NOTICE_BACKOFF, "%s: %s; backing off for %s (rest %d)",
           place_target(place).name,
           end->fault ? end->fault : phrase_of("HTTP %d", (int)reply->status).text,
           duration_brief(backoff.duration_ms).text, (int)backoff.number);
}

static void land(struct sortie *sortie, const struct transfer_end *end)
{
    struct gateway *gateway = sortie->gateway;
    struct call *call = call_of(sortie->attempt->call);
    const struct place *place = engine_place(&call->engine);
    char message[REPLY_MESSAGE_SIZE];
    const struct reply reply =
        end->response
            ? response_read(end->response, message)
            : (struct reply){.verdict = end->sent ? VERDICT_UNKNOWN : VERDICT_UNAVAILABLE};
    const bool failing = reply.verdict != VERDICT_DELIVERED;

    /* A backoff must outlast a crash. */
    const struct instant now = gateway_now(gateway);
    struct entry *entry =
        add_entry(sortie, ENTRY_REPLY, now.ms, failing ? URGENCY_PROMPT : URGENCY_NONE, place);
    const struct ruling ruling =
        engine_finish(gateway->engine, sortie->attempt, &reply, end->flight, now.us);
    struct stored_attempt *stored = &entry->attempt.attempt;
    stored->latency_ms = now.ms - sortie->sent_ms;
    stored->status = reply.status;
    stored->cause = cause_of_reply(&reply);
    stored->detail = end->fault ? end->fault : reply.code;
    stored->backoff = ruling.backoff;
    if (call->engine.queued && failing) {
        entry->attempt.in_outbox = true;
        entry->attempt.progress =
            (struct progress){call->engine.tries, call->engine.retries, false};
        entry->attempt.last_error = describe_failure(sortie, &reply, end, message);
    }

    meters_count_attempt(&gateway->meters, place->project, reply.status, stored->latency_ms);
    if (ruling.backoff.duration_ms)
        log_backoff(gateway, place, &reply, end, ruling.backoff);
    gateway->flying.count--;
    gateway->flying.bytes -= sortie->own_request ? (int64_t)request_size(sortie->own_request) : 0;
    free(sortie->own_request);
    free(sortie);
    call_after_attempt(gateway, call, place, ruling.end_reason, &reply, end);
}

static void on_transfer_end(void *context, const struct transfer_end *end)
{
    struct gateway *gateway = ((struct sortie *)context)->gateway;
    land(context, end);
    dispatch(gateway);
}

static bool must_not_repeat(const struct engine_call *call)
{
    return call->queued && !call->repeatable;
}

/* Without a record, a crash could break a quota or repeat a call. Only the repeat is worth a wait.
 */
static void on_recorded(void *context, struct entry *entry, bool stored)
{
    const struct gateway *gateway = context;
    struct sortie *sortie = entry->subject;
    const bool unsafe = !stored && must_not_repeat(sortie->attempt->call);
    if (unsafe && gateway->phase == PHASE_SERVING)
        return;
    entry->then = NULL;
    if (unsafe)
        on_transfer_end(sortie, &(struct transfer_end){.fault = "The database is failing"});
    else
        sender_send(gateway->sender, sortie->request, on_transfer_end, sortie);
}

static struct request *take_queued_request(struct gateway *gateway, struct call *call)
{
    struct request *request = call->exchange ? call->exchange->request : NULL;
    if (request) {
        call->exchange->request = NULL;
        return request;
    }
    struct error unreadable;
    store_begin_read(gateway->reader);
    request = outbox_request(gateway->reader, call->engine.id);
    store_end(gateway->reader, &unreadable);
    return request;
}

static void launch(struct gateway *gateway, struct attempt *attempt, int64_t now_ms)
{
    struct call *call = call_of(attempt->call);
    struct sortie *sortie = mem_zeroed(sizeof *sortie);
    struct request *own = call->engine.queued ? take_queued_request(gateway, call) : NULL;
    *sortie = (struct sortie){gateway, attempt, call->engine.queued ? own : call->exchange->request,
                              own, now_ms};
    gateway->flying.count++;
    gateway->flying.bytes += own ? (int64_t)request_size(own) : 0;
    if (call->engine.tries == 1)
        meters_count_wait(&gateway->meters, now_ms - call->engine.accepted_ms);

    struct entry *entry =
        add_entry(sortie, ENTRY_SEND, now_ms, attempt->record_first ? URGENCY_SYNCED : URGENCY_NONE,
                  engine_place(&call->engine));
    if (!sortie->request) {
        land(sortie, &(struct transfer_end){.fault = "The request could not be read back"});
    } else if (attempt->record_first) {
        entry->attempt.in_outbox = must_not_repeat(&call->engine);
        entry->attempt.progress = (struct progress){call->engine.tries, call->engine.retries, true};
        entry->then = on_recorded;
        entry->subject = sortie;
    } else {
        sender_send(gateway->sender, sortie->request, on_transfer_end, sortie);
    }
}

static bool has_room(const struct gateway *gateway)
{
    return gateway->phase == PHASE_SERVING && gateway->flying.count < gateway->max_flying &&
           gateway->flying.bytes < gateway->config->gateway.max_held_bytes &&
           !journal_is_full(gateway->journal);
}

/* With no room it sets no timer: a reply or a tick brings it back. */
void dispatch(struct gateway *gateway)
{
    while (has_room(gateway)) {
        const struct instant now = gateway_now(gateway);
        struct attempt *attempt = engine_next(gateway->engine, now.us);
        if (!attempt) {
            const int64_t wake_us = engine_wake_us(gateway->engine);
            if (wake_us < NEVER)
                loop_wait(gateway->wake, wake_us - now.us);
            return;
        }
        launch(gateway, attempt, now.ms);
    }
}
