#include "gateway/intake_steps.h"

#include "base/gzip.h"
#include "base/json.h"
#include "call/sender.h"
#include "chat/url.h"
#include "config/value.h"
#include "gateway/http/headers.h"

#include <inttypes.h>
#include <stdlib.h>

char *intake_take_parameter(struct intake *intake, const char *name)
{
    char *value = url_parameter(intake->query, name);
    url_remove_parameter(intake->query, name);
    return value;
}

int32_t intake_read_own_parameters(struct intake *intake)
{
    struct post *post = &intake->post;
    post->sender = arrival_sender(intake->arrival);
    if (!intake->query || !strstr(intake->query, "chatquota_"))
        return TAKEN;
    const bool names_sender = strstr(intake->query, "chatquota_sender=");
    char *urgent = intake_take_parameter(intake, "chatquota_urgent"),
         *wait = intake_take_parameter(intake, "chatquota_wait"),
         *sender = intake_take_parameter(intake, "chatquota_sender");
    int32_t status = TAKEN;
    if (urgent && !value_parse_flag(urgent, &post->urgent, &intake->error))
        status = TURN_AWAY(intake, 400, "chatquota_urgent must be true or false");
    else if (wait && !duration_parse(wait, &post->wait_ms, &intake->error))
        status = TURN_AWAY(intake, 400, "chatquota_wait must be a duration, such as 10s");
    else if (names_sender &&
             !sender_parse_name(sender ? sender : "", &post->sender, &intake->error))
        status = TURN_AWAY(intake, 400, "chatquota_sender: %s", intake->error.message);
    else if (text_after(intake->query, "chatquota_") || strstr(intake->query, "&chatquota_"))
        status = TURN_AWAY(intake, 400,
                           "the gateway's own parameters are chatquota_urgent, chatquota_wait and "
                           "chatquota_sender");
    if (!*intake->query)
        intake->query = NULL;
    free(urgent);
    free(wait);
    free(sender);
    return status;
}

int32_t intake_read_wait(struct intake *intake)
{
    struct post *post = &intake->post;
    if (!post->wait_ms)
        post->wait_ms = headers_preferred_wait_ms(intake->headers);
    post->wait_ms = min_i64(post->wait_ms, intake->gateway->config->gateway.hold_ms);
    post->wait = post->wait_ms > 0                                 ? WAIT_AS_ASKED
                 : intake->acknowledgement == ACKNOWLEDGE_WITH_202 ? WAIT_NOT
                                                                   : WAIT_IF_FIRST;
    return TAKEN;
}

/* Counting brackets first spares nearly every body a parse. */
static bool is_nested_too_deeply(const char *body, size_t size)
{
    if (size <= JSON_PARSER_MAX_DEPTH)
        return false;
    size_t brackets = 0;
    for (size_t i = 0; i < size; i++)
        brackets += body[i] == '[' || body[i] == '{';
    if (brackets <= JSON_PARSER_MAX_DEPTH)
        return false;
    json_error_t fault;
    json_t *document = json_loadb(body, size, 0, &fault);
    const bool too_deep = !document && json_error_code(&fault) == json_error_stack_overflow;
    json_decref(document);
    return too_deep;
}

/* The id is added to the body when the call leaves, so that body is kept unpacked. */
static void read_creation(struct intake *intake, const char *body, size_t size)
{
    if (!creation_read_body(&intake->route, body, size, &intake->facts) ||
        !intake->gateway->config->retry.add_request_id)
        return;
    intake->post.id_slot = ID_IN_BODY;
    intake->body = body;
    intake->body_size = size;
    evhttp_remove_header(intake->headers, "Content-Encoding");
}

/* Only a queued message is checked, since a relayed call's caller hears from Google itself. */
static int32_t check_message(struct intake *intake, const char *body, size_t size)
{
    /* Google also takes protocol buffers. */
    const char *type = headers_find(intake->headers, "Content-Type");
    const bool is_readable =
        (intake->unpacked || !headers_find(intake->headers, "Content-Encoding")) &&
        !(type && strcasestr(type, "proto"));
    if (!intake->facts.queued || !is_readable ||
        strcmp(intake->facts.method, "spaces.messages.create") != 0)
        return TAKEN;
    struct message *message = message_parse(body, size);
    const bool passes = message_check(message, body, size, &intake->error);
    message_free(message);
    return passes ? TAKEN : 400;
}

static bool is_upload(const struct intake *intake)
{
    return strcmp(intake->facts.method, "media.upload") == 0 ||
           text_after(intake->chat_path, "/upload/");
}

int32_t intake_check_body(struct intake *intake)
{
    const char *body = intake->plain;
    const size_t size = intake->plain_size;
    if (is_upload(intake))
        return TAKEN;
    if (json_is_too_large(body, size))
        return TURN_AWAY(intake, 413, "the body has too many JSON values");
    if (is_nested_too_deeply(body, size))
        return TURN_AWAY(intake, 400, "the body is nested over %d levels deep",
                         JSON_PARSER_MAX_DEPTH);
    if (intake->facts.quotas & QUOTAS_OF_SPACE_CREATION)
        read_creation(intake, body, size);
    return check_message(intake, body, size);
}

int32_t intake_read_body(struct intake *intake)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    const int64_t limit_bytes =
        is_upload(intake) ? intake->gateway->config->gateway.max_body_bytes : MAX_PLAIN_BODY_BYTES;
    intake->body_size = evbuffer_get_length(input);
    if ((int64_t)intake->body_size > limit_bytes)
        return TURN_AWAY(intake, 413, "the body is over %" PRId64 " bytes, the limit %s",
                         limit_bytes,
                         is_upload(intake) ? "in gateway.max_body" : "for all but uploads");
    intake->body = intake->body_size ? (const char *)evbuffer_pullup(input, -1) : "";
    if (is_upload(intake))
        return TAKEN;

    size_t size = intake->body_size;
    if (headers_list_has(intake->headers, "Content-Encoding", "gzip") &&
        gzip_unpack(intake->body, size, MAX_PLAIN_BODY_BYTES, &intake->unpacked, &size) ==
            GZIP_TOO_LARGE)
        return TURN_AWAY(intake, 413, "the body unpacks to over %d bytes", MAX_PLAIN_BODY_BYTES);
    intake->plain = intake->unpacked ? intake->unpacked : intake->body;
    intake->plain_size = size;
    return TAKEN;
}

int32_t intake_check_size(struct intake *intake)
{
    return (int64_t)intake->body_size > intake->gateway->config->gateway.max_held_bytes
               ? TURN_AWAY(intake, 413, "the body alone is over gateway.max_held_bytes")
               : TAKEN;
}

static void answer_muted(const struct intake *intake, int64_t call_id)
{
    struct evhttp_request *http = intake->arrival->http;
    if (intake->named.webhook)
        exchange_mark_webhook(http, intake->gateway, intake->named.webhook);
    exchange_acknowledge(http, intake->acknowledgement, call_id, intake->facts.place.space,
                         RECEIPT_MUTED);
}

int64_t intake_submit(struct intake *intake, struct request **requests, size_t count)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    evbuffer_drain(input, evbuffer_get_length(input));
    struct post post = intake->post;
    post.facts = &intake->facts;
    post.webhook = intake->named.webhook;
    post.requests = requests;
    post.count = count;
    const struct submitted first = submit_post(intake->gateway, &post, &intake->error);
    if (first.exchange)
        exchange_hold(first.exchange, intake->arrival, intake->acknowledgement);
    else if (first.id)
        answer_muted(intake, first.id);
    gateway_advance(intake->gateway);
    return first.id;
}

char *intake_target(const struct intake *intake)
{
    return mem_format("%s%s%s", intake->chat_path, intake->query ? "?" : "",
                      intake->query ? intake->query : "");
}

int32_t intake_accept_call(struct intake *intake)
{
    const struct webhook *webhook = intake->named.webhook;
    char *headers = webhook ? mem_text(webhook_route_headers(intake->arrival))
                            : headers_join_end_to_end(intake->headers, &intake->error);
    if (!headers)
        return 400;
    char *target = intake_target(intake);
    struct request *request =
        request_new(intake->verb, target, headers, intake->body, intake->body_size);
    free(target);
    free(headers);
    if (intake->route.effect == EFFECT_ADDS_BY_QUERY_ID && !intake->facts.repeatable)
        intake->post.id_slot = ID_IN_QUERY;
    return intake_submit(intake, &request, 1) ? TAKEN : 503;
}

int32_t intake_run_steps(struct intake *intake, intake_step *const *steps)
{
    int32_t status = TAKEN;
    while (status == TAKEN && *steps)
        status = (*steps++)(intake);
    return status;
}
