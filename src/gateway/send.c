#include "gateway/send.h"

#include "chat/credentials.h"
#include "chat/secrets.h"
#include "gateway/exchange.h"
#include "gateway/storage.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Folded texts take little room in a message, but the loop must still read them. */
    MAX_MERGED_READ_BYTES = 1 << 20,
};

struct send {
    struct gateway *gateway;
    struct outgoing *outgoing;
    const struct request *request;
    struct request *own_request; /* the same, unless a relayed call's exchange has it */
    struct kept_webhook webhook;
};

bool send_has_room(void *context)
{
    const struct gateway *gateway = context;
    /* Sending yields to intake, whose receipts wait behind all that sending has to record. */
    if (journal_is_behind(gateway->journal) && !storage_is_stalled(gateway->storage))
        return false;
    /* The engine holds each project to max_flying, and the quarter is for the others. */
    return gateway->flying < gateway->max_flying + gateway->max_flying / 4 &&
           gateway->flying_bytes < gateway->config->gateway.max_held_bytes &&
           !journal_is_full(gateway->journal);
}

static int64_t accepted_ms(struct store *store, int64_t call_id)
{
    struct stored_call call;
    return call_find(store, call_id, &call) ? call.accepted_ms : 0;
}

/* The key may have been put back since the gateway started. */
static enum end_reason open_call(struct gateway *gateway, int64_t id, struct kept_request *kept)
{
    const enum end_reason reason = outbox_open(gateway->reader, gateway->keyring, id, kept);
    if (reason != END_NO_KEY)
        return reason;
    struct error error;
    if (!keyring_reload(gateway->keyring, &error))
        notice(&gateway->notices, NOTICE_FAULT, "%s", error.message);
    return outbox_open(gateway->reader, gateway->keyring, id, kept);
}

/* A merged message in the making. */
struct members {
    size_t count;
    struct kept_request kept; /* their message's requestId and webhook */
    enum end_reason unopened; /* why the next could not be read, if that was what stopped them */
};

/* Adds the calls while they fit. */
static struct members add_members(struct gateway *gateway, struct merger *merger,
                                  const int64_t *ids, size_t count)
{
    struct members members = {0};
    size_t read_bytes = 0;
    for (bool fits = true; fits && members.count < count && read_bytes < MAX_MERGED_READ_BYTES;
         members.count += fits) {
        const int64_t id = ids[members.count];
        struct kept_request kept;
        members.unopened = open_call(gateway, id, &kept);
        if (!members.count)
            members.kept.webhook = kept.webhook;
        fits = kept.request && strcmp(kept.webhook.name, members.kept.webhook.name) == 0 &&
               merger_add(merger, kept.request, accepted_ms(gateway->reader, id));
        if (fits) {
            members.kept.id = creation_join_ids(members.kept.id, kept.id);
            read_bytes += kept.request->body_size;
        }
        free(kept.request);
    }
    return members;
}

size_t send_fit(void *context, const int64_t *ids, size_t count, struct message_size limits,
                struct message_size *size)
{
    struct gateway *gateway = context;
    struct merger *merger = merger_new(&limits);
    struct error unreadable; /* sending the first alone will find it again */
    store_begin_read(gateway->reader);
    count = add_members(gateway, merger, ids, count).count;
    store_end(gateway->reader, &unreadable);
    *size = merger_size(merger);
    merger_free(merger);
    return count;
}

/* A merged message is not stored: its members always give the same body and requestId. */
static enum end_reason read_outbox(struct gateway *gateway, const struct outgoing *outgoing,
                                   struct kept_request *kept)
{
    if (outgoing->id_count == 1)
        return open_call(gateway, outgoing->ids[0], kept);
    struct merger *merger = merger_new(NULL);
    const struct members members = add_members(gateway, merger, outgoing->ids, outgoing->id_count);
    *kept = members.kept;
    if (members.count == outgoing->id_count)
        kept->request = merger_request(merger);
    merger_free(merger);
    return kept->request ? END_NONE : members.unopened == END_NO_KEY ? END_NO_KEY : END_UNREADABLE;
}

/* `error` explains END_UNREADABLE. A relayed call's request stays its exchange's. */
static enum end_reason take_request(struct gateway *gateway, const struct outgoing *outgoing,
                                    struct kept_request *kept, struct error *error)
{
    struct exchange *exchange = outgoing->caller;
    if (!outgoing->queued || (exchange && exchange->kept.request && outgoing->id_count == 1)) {
        *kept = exchange->kept;
        if (outgoing->queued)
            exchange->kept.request = NULL;
        return END_NONE;
    }
    store_begin_read(gateway->reader);
    const enum end_reason reason = read_outbox(gateway, outgoing, kept);
    if (store_end(gateway->reader, error))
        error_set(error, "its row in the outbox is missing or damaged");
    return reason;
}

static void replace_request(struct send *send, struct request *request)
{
    free(send->own_request);
    send->request = send->own_request = request;
}

static enum end_reason add_token(struct send *send)
{
    struct outgoing *outgoing = send->outgoing;
    const struct webhook *webhook = webhooks_find(send->gateway->webhooks, send->webhook.name);
    if (!webhook)
        return END_NO_WEBHOOK;
    if (strcmp(webhook->space, outgoing->place->space) != 0)
        return END_OTHER_SPACE;
    if (webhook->token_hash != send->webhook.token_hash) {
        if (outgoing->needs_same_token && send->webhook.token_hash)
            return END_OTHER_TOKEN;
        outgoing->new_token_hash = webhook->token_hash;
    }
    replace_request(send, webhook_authorize(webhook, send->request));
    return END_NONE;
}

/* The one step that makes a request ready to leave. `error` explains END_UNREADABLE. */
static enum end_reason prepare(struct send *send, struct error *error)
{
    const struct outgoing *outgoing = send->outgoing;
    struct kept_request kept;
    const enum end_reason reason = take_request(send->gateway, outgoing, &kept, error);
    if (reason != END_NONE)
        return reason;
    send->request = kept.request;
    send->own_request = outgoing->queued ? kept.request : NULL;
    send->webhook = kept.webhook;
    if (send->request && outgoing->says_when)
        replace_request(send, merge_say_when(send->request, outgoing->accepted_ms,
                                             send->gateway->config->merge.max_text_bytes));
    if (send->request && outgoing->id_slot != ID_NONE)
        replace_request(send, creation_with_id(send->request, outgoing->id_slot, kept.id.text));
    if (!send->request)
        return END_UNREADABLE;
    return *kept.webhook.name ? add_token(send) : END_NONE;
}

static int64_t flying_bytes(const struct send *send)
{
    return send->outgoing->queued ? (int64_t)request_size(send->request) : 0;
}

/* Google's own words are kept only beside the request, and even there without its secrets. */
static char *describe_failure(const struct send *send, const struct reply *reply,
                              const struct transfer_end *end, char *message)
{
    if (!end->response)
        return mem_text(end->fault);
    secrets_remove(message, send->request);
    return mem_format("%d%s%s%s%s", (int)reply->status, reply->code ? " " : "",
                      reply->code ? reply->code : "", *message ? ": " : "", message);
}

/* Nobody else would see that a queued call's 200 came from a captive proxy, and not from Google. */
static struct transfer_end distrust_web_page(const struct send *send,
                                             const struct transfer_end *end)
{
    if (!send->outgoing->queued || !end->response || end->response->status / 100 != 2 ||
        !response_is_html(end->response))
        return *end;
    response_free(end->response);
    return (struct transfer_end){.fault = "A web page came in place of Google's reply",
                                 .sent = true};
}

/* Gives whether the exchange took the response. */
static bool remember_for_caller(const struct send *send, const struct transfer_end *end,
                                int32_t status)
{
    struct exchange *exchange = send->outgoing->queued ? NULL : send->outgoing->caller;
    if (!exchange)
        return false;
    exchange->last_fault = end->fault;
    exchange->last_status = status;
    if (end->response) {
        response_free(exchange->last_response);
        exchange->last_response = end->response;
    }
    return true;
}

static bool note_revocation(const struct send *send, const struct reply *reply)
{
    struct gateway *gateway = send->gateway;
    const int64_t calls = (int64_t)send->outgoing->id_count;
    const int64_t in_a_row = revocations_note(&gateway->revocations, send->request, reply, calls);
    const bool looks_revoked = in_a_row >= REVOKED_AFTER_REJECTIONS;
    const struct credential_reply seen = {
        .place = send->outgoing->place,
        .webhook = send->webhook.name,
        .sender = core_sender(send->outgoing),
        .status = reply->status,
        .rejected_in_a_row = in_a_row,
        .has_bearer = looks_revoked && credentials_have_bearer(send->request),
        .is_news = looks_revoked && in_a_row - calls < REVOKED_AFTER_REJECTIONS,
    };
    if (looks_revoked)
        lookout_note_revoked(gateway->lookout, &seen);
    else if (reply->verdict == VERDICT_DELIVERED && send->outgoing->writes)
        lookout_note_delivered(gateway->lookout, &seen);
    if (!seen.is_news)
        return looks_revoked;
    const struct target space = place_target(send->outgoing->place);
    const struct title title = notice_title(gateway->config, &space);
    if (*send->webhook.name)
        notice(&gateway->notices, NOTICE_REVOKED,
               "%s: the token of the webhook '%s' looks revoked (HTTP %d, %d in a row); put a new "
               "URL in its url_file, reload, and run 'chatquota queue retry %s'",
               title.text, send->webhook.name, (int)reply->status, (int)in_a_row, space.name);
    else if (seen.has_bearer)
        notice(&gateway->notices, NOTICE_REVOKED,
               "%s: an app's bearer token looks revoked or has run out (HTTP %d, %d in a row); "
               "give its dead calls another with 'chatquota queue retry %s --token-file FILE'",
               title.text, (int)reply->status, (int)in_a_row, space.name);
    else
        notice(&gateway->notices, NOTICE_REVOKED,
               "%s: a sender's token looks revoked (HTTP %d, %d in a row); give the sender a new "
               "one, and send a webhook's dead calls through a named webhook with 'chatquota queue "
               "retry %s --via WEBHOOK'",
               title.text, (int)reply->status, (int)in_a_row, space.name);
    return true;
}

static void send_done(void *context, const struct transfer_end *as_received)
{
    struct send *send = context;
    struct gateway *gateway = send->gateway;
    const struct outgoing *outgoing = send->outgoing;
    const struct transfer_end end = distrust_web_page(send, as_received);
    char message[REPLY_MESSAGE_SIZE];
    struct attempt_report report = {
        .reply = end.response
                     ? response_read(end.response, message)
                     : (struct reply){.verdict = end.sent ? VERDICT_UNKNOWN : VERDICT_UNAVAILABLE},
        .flight = end.flight,
        .fault = end.fault,
    };
    const bool delivered = report.reply.verdict == VERDICT_DELIVERED;
    char *last_error = outgoing->queued && !delivered
                           ? describe_failure(send, &report.reply, &end, message)
                           : NULL;
    report.last_error = last_error;
    report.looks_revoked = note_revocation(send, &report.reply);
    if (end.response && !delivered && *send->webhook.name)
        webhook_hide_secrets(send->request, end.response->body);
    if (delivered && outgoing->writes)
        report.message_name = response_message_name(end.response);
    if (outgoing->id_count > 1 && reply_blames_message(&report.reply))
        notice(&gateway->notices, NOTICE_BACKOFF,
               "%s: Google rejected a merged message of %zu with %d, so it goes again in halves",
               place_target(outgoing->place).name, outgoing->id_count, (int)report.reply.status);
    const bool response_taken = remember_for_caller(send, &end, report.reply.status);

    gateway->flying--;
    gateway->flying_bytes -= flying_bytes(send);
    gateway->ending = &end;
    core_attempt_ended(gateway->core, send->outgoing, &report);
    gateway->ending = NULL;
    if (!response_taken)
        response_free(end.response);
    free(last_error);
    free(send->own_request);
    free(send);
    gateway_advance(gateway);
}

enum end_reason send_start(void *context, struct outgoing *outgoing)
{
    struct gateway *gateway = context;
    struct send *send = mem_zeroed(sizeof *send);
    *send = (struct send){.gateway = gateway, .outgoing = outgoing};
    struct error why = {"its body is damaged"};
    const enum end_reason reason = prepare(send, &why);
    if (reason == END_UNREADABLE)
        notice(&gateway->notices, NOTICE_FAULT,
               "call %" PRId64 " cannot be read from the database: %s", outgoing->ids[0],
               why.message);
    if (reason != END_NONE) {
        free(send->own_request);
        free(send);
        return reason;
    }
    gateway->flying++;
    gateway->flying_bytes += flying_bytes(send);
    if (outgoing->is_first)
        metrics_count_wait(gateway->metrics, gateway->clock.latest_ms - outgoing->accepted_ms);
    sender_send(gateway->sender, outgoing->place, send->request, send_done, send);
    return END_NONE;
}
