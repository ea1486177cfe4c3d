#include "gateway/exchange.h"

#include "gateway/http/caller.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* What a caller is told to wait for a pause with no end. */
    UNKNOWN_WAIT_US = 60 * US_PER_S,
};

static void count_held(const struct exchange *exchange, int64_t sign)
{
    struct gateway *gateway = exchange->gateway;
    const struct amounts change = {
        {[RESOURCE_HELD] = sign, [RESOURCE_HELD_BYTES] = sign * exchange->size_bytes}};
    admission_count(&gateway->admission, &exchange->place, change, gateway->clock.latest_ms);
}

static void on_caller_gone(void *context, enum caller_event event)
{
    (void)event;
    struct exchange *exchange = context;
    struct gateway *gateway = exchange->gateway;
    exchange->caller = NULL;
    core_hang_up(gateway->core, exchange->call);
    gateway_advance(gateway);
}

struct exchange *exchange_new(struct gateway *gateway, const struct call_facts *facts,
                              struct kept_request kept)
{
    struct exchange *exchange = mem_zeroed(sizeof *exchange);
    *exchange = (struct exchange){
        .gateway = gateway,
        .place = facts->place,
        .kept = kept,
        .size_bytes = (int64_t)request_size(kept.request),
        .queued = facts->queued,
    };
    count_held(exchange, 1);
    return exchange;
}

void exchange_hold(struct exchange *exchange, const struct arrival *arrival,
                   enum acknowledgement acknowledgement)
{
    exchange->caller = caller_hold(arrival->connection, arrival->http, on_caller_gone, exchange);
    exchange->acknowledgement = acknowledgement;
}

void exchange_acknowledge(struct evhttp_request *request, enum acknowledgement acknowledgement,
                          int64_t call_id, const char *space, enum receipt kind)
{
    if (acknowledgement == ACKNOWLEDGE_AS_SLACK)
        answer_text(request, 200, "text/plain", "ok");
    else
        answer_receipt(request, acknowledgement == ACKNOWLEDGE_WITH_202 ? 202 : 200, call_id, space,
                       kind);
}

void exchange_mark_webhook(struct evhttp_request *request, const struct gateway *gateway,
                           const struct webhook *webhook)
{
    struct request *bare = request_new("POST", webhook->path, "", "", 0);
    struct request *authorized = webhook_authorize(webhook, bare);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Chatquota-Webhook",
                      revocations_cover(&gateway->revocations, authorized) ? "looks-revoked"
                                                                           : "ok");
    free(authorized);
    free(bare);
}

static void answer_queued(struct evhttp_request *request, const struct exchange *exchange,
                          const struct answer *answer)
{
    const struct webhook *webhook =
        webhooks_find(exchange->gateway->webhooks, exchange->kept.webhook.name);
    if (webhook)
        exchange_mark_webhook(request, exchange->gateway, webhook);
    struct response *response =
        answer->kind == ANSWER_REPLY ? exchange->gateway->ending->response : NULL;
    /* Google's reply to the first message made from a body would say nothing of the others. */
    const bool is_converted =
        exchange->kept.alert.group || exchange->acknowledgement == ACKNOWLEDGE_AS_SLACK;
    if (!response || (is_converted && answer->reason == END_DELIVERED)) {
        exchange_acknowledge(request, exchange->acknowledgement, answer->call_id,
                             exchange->place.space, RECEIPT_QUEUED);
        return;
    }
    if (answer->reason == END_UNKNOWN)
        answer_mark(request, "unknown");
    answer_with_copy(request, response);
}

static void answer_unknown(struct evhttp_request *request, const struct exchange *exchange)
{
    answer_mark(request, "unknown");
    answer_error(request, 504, "this call may have been carried out, and was not tried again: %s",
                 exchange->last_fault ? exchange->last_fault
                                      : phrase_of("HTTP %d", (int)exchange->last_status).text);
}

static void answer_held(struct evhttp_request *request, const struct exchange *exchange,
                        const struct answer *answer)
{
    char holder[2 * TARGET_SIZE];
    const char *fault = exchange->last_fault;
    hold_describe(&answer->hold, holder, sizeof holder);
    answer_retry_after(request, answer->wait_us == NEVER ? UNKNOWN_WAIT_US : answer->wait_us);
    const struct phrase behind =
        answer->behind_id
            ? phrase_of(" behind call %" PRId64 " of a conversation,", answer->behind_id)
            : (struct phrase){""};
    answer_error(request, 429, "this call could not go within %s,%s held by %s%s%s",
                 duration_exact(exchange->gateway->config->gateway.hold_ms).text, behind.text,
                 holder, fault ? ": " : "", fault ? fault : "");
}

/* Tells the caller of a relayed call how it ended, as far as anyone knows. */
static void answer_relayed(struct evhttp_request *request, const struct exchange *exchange,
                           const struct answer *answer)
{
    const struct gateway *gateway = exchange->gateway;
    if (answer->reason == END_DELIVERED && exchange->last_response != gateway->ending->response) {
        answer_with_copy(request, gateway->ending->response);
    } else if (answer->reason == END_UNKNOWN || (answer->in_doubt && !exchange->last_response)) {
        answer_unknown(request, exchange);
    } else if (exchange->last_response) {
        if (answer->in_doubt)
            answer_mark(request, "unknown");
        answer_response(request, exchange->last_response);
    } else if (answer->reason == END_EXHAUSTED) {
        answer_error(request, 502, "no try got a reply: %s", exchange->last_fault);
    } else if (gateway->phase == PHASE_SERVING) {
        answer_held(request, exchange, answer);
    } else {
        answer_retry_after(request, US_PER_S);
        answer_error(request, 503, "the gateway is stopping, and did not send this call");
    }
}

void exchange_turn_away(struct exchange *exchange, const char *why)
{
    if (!exchange->caller)
        return;
    struct evhttp_request *request = caller_release(exchange->caller);
    exchange->caller = NULL;
    metrics_count_turned_away(exchange->gateway->metrics, 503);
    answer_retry_after(request, US_PER_S);
    answer_error(request, 503, "%s, so this call was not taken", why);
}

void exchange_answer(void *gateway, void *context, const struct answer *answer)
{
    (void)gateway;
    struct exchange *exchange = context;
    if (answer->kind == ANSWER_NOT_STORED)
        exchange_turn_away(exchange, "the database is failing");
    else if (exchange->caller)
        (exchange->queued ? answer_queued : answer_relayed)(caller_release(exchange->caller),
                                                            exchange, answer);
    count_held(exchange, -1);
    response_free(exchange->last_response);
    free(exchange->kept.request);
    free(exchange);
}
