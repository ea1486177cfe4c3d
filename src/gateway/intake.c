#include "gateway/intake.h"

#include "base/gzip.h"
#include "base/json.h"
#include "call/sender.h"
#include "chat/url.h"
#include "config/value.h"
#include "gateway/exchange.h"
#include "gateway/http/answer.h"
#include "gateway/http/headers.h"
#include "gateway/storage.h"
#include "gateway/submit.h"
#include "gateway/webhooks/alerts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    TAKEN = 0,
    /* Sorting and sending headers takes time by the square of their number. */
    MAX_HEADERS = 200,
    /* Alertmanager sends a whole group at once: this is some 15,000 alerts. */
    MAX_NOTIFICATION_BYTES = 8 << 20,
    RETRY_AFTER_US = 5 * US_PER_S,
};

/* A request on its way to becoming a call. Each step gives TAKEN, or the status to answer with. */
struct intake {
    struct gateway *gateway;
    const struct arrival *arrival;
    struct evkeyvalq *headers;
    const char *verb;
    char *path;  /* ours, with the query cut off */
    char *query; /* or NULL */
    const char *chat_path;
    struct route route;
    struct webhook_route named; /* if it came to a named webhook */
    struct call_facts facts;
    const char *body;
    size_t body_size;
    char *unpacked; /* the body, if it came packed */

    struct post post;
    bool wants_receipt;
    struct error error;
};

#define TURN_AWAY(intake, status, ...) (error_set(&(intake)->error, __VA_ARGS__), status)

static const struct {
    enum evhttp_cmd_type type;
    const char *name;
} verbs[] = {
    {EVHTTP_REQ_POST, "POST"}, {EVHTTP_REQ_GET, "GET"},       {EVHTTP_REQ_PATCH, "PATCH"},
    {EVHTTP_REQ_PUT, "PUT"},   {EVHTTP_REQ_DELETE, "DELETE"}, {EVHTTP_REQ_HEAD, "HEAD"},
};

static int32_t check_peer(struct intake *intake)
{
    return arrival_is_allowed(intake->arrival, intake->gateway->config, &intake->error) ? TAKEN
                                                                                        : 403;
}

static int32_t read_request_line(struct intake *intake)
{
    intake->path = mem_text(evhttp_request_get_uri(intake->arrival->http));
    if (intake->path[0] != '/')
        return TURN_AWAY(intake, 400, "this is not a proxy; use it in place of the API's address");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].type == evhttp_request_get_command(intake->arrival->http))
            intake->verb = verbs[i].name;
    if (!intake->verb)
        return TURN_AWAY(intake, 501, "the Chat API has no method with this verb");

    for (const char *letter = intake->path; *letter; letter++)
        if ((unsigned char)*letter <= ' ' || *letter == '#' || *letter == '\x7f')
            return TURN_AWAY(intake, 400, "percent-encode the URL's spaces, '#' and control codes");
    char *mark = strchr(intake->path, '?');
    if (mark) {
        *mark = '\0';
        intake->query = mark + 1;
    }
    return TAKEN;
}

static int32_t check_headers(struct intake *intake)
{
    if (headers_count(intake->headers) > MAX_HEADERS)
        return TURN_AWAY(intake, 431, "the request has over %d headers", MAX_HEADERS);
    /* evhttp would take the body to be empty. */
    const char *coding = headers_find(intake->headers, "Transfer-Encoding");
    return !coding || strcasecmp(coding, "chunked") == 0
               ? TAKEN
               : TURN_AWAY(intake, 400, "the only Transfer-Encoding that is understood is chunked");
}

static int32_t check_serving(struct intake *intake)
{
    return intake->gateway->phase == PHASE_SERVING
               ? TAKEN
               : TURN_AWAY(intake, 503, "the gateway is stopping");
}

/* Some clients send other verbs as POST. It is forwarded so, and counted as what it means. */
static const char *meant_verb(const struct intake *intake)
{
    const char *override = headers_find(intake->headers, "X-HTTP-Method-Override");
    for (size_t i = 0; override && i < COUNT_OF(verbs); i++)
        if (strcasecmp(override, verbs[i].name) == 0 && strcmp(intake->verb, "POST") == 0)
            return verbs[i].name;
    return intake->verb;
}

static int32_t classify(struct intake *intake)
{
    const char *project = intake->arrival->project;
    const char *named = headers_find(intake->headers, "X-Goog-User-Project");
    const struct call_request request = {
        .verb = meant_verb(intake),
        .path = intake->path,
        .query = intake->query,
        .authorization = headers_find(intake->headers, "Authorization"),
        .project = project           ? project
                   : named && *named ? named
                                     : NULL,
    };
    const enum route_result result =
        call_classify(&request, &intake->facts, &intake->route, &intake->chat_path, &intake->error);
    if (result == ROUTE_NOT_CHAT && text_after(intake->chat_path, "/batch"))
        return TURN_AWAY(intake, 400, "batch requests cannot be paced; send each call by itself");
    if (result != ROUTE_FOUND)
        return result == ROUTE_NOT_CHAT ? 404 : 400;

    intake->wants_receipt =
        intake->facts.writes && headers_list_has(intake->headers, "Prefer", "respond-async");
    intake->facts.queued |= intake->wants_receipt;
    return TAKEN;
}

static int32_t find_webhook(struct intake *intake)
{
    return webhook_route_find(intake->gateway->webhooks, intake->gateway->config, intake->arrival,
                              text_after(intake->path, WEBHOOK_ROUTE), intake->query,
                              &intake->named, &intake->error);
}

/* Takes it out of the query. NULL if it is not there. */
static char *take_parameter(struct intake *intake, const char *name)
{
    char *value = url_parameter(intake->query, name);
    url_remove_parameter(intake->query, name);
    return value;
}

/* `selftest` asks for a relayed call, so that what Google rejects is not left dead. */
static int32_t classify_named(struct intake *intake)
{
    char *relay = intake->query ? take_parameter(intake, "chatquota_relay") : NULL;
    intake->facts =
        webhook_route_facts(&intake->named, intake->arrival, intake->query, &intake->route);
    intake->facts.queued = intake->named.for_alertmanager || !relay || strcmp(relay, "true") != 0;
    intake->wants_receipt =
        intake->facts.queued && headers_list_has(intake->headers, "Prefer", "respond-async");
    intake->chat_path = intake->named.webhook->path;
    free(relay);
    return TAKEN;
}

static int32_t check_named_query(struct intake *intake)
{
    if (!intake->named.for_alertmanager)
        return webhook_route_check_query(intake->query, &intake->error) ? TAKEN : 400;
    return intake->query && *intake->query
               ? TURN_AWAY(
                     intake, 400,
                     "Alertmanager's route takes only key, chatquota_urgent and chatquota_sender")
               : TAKEN;
}

static int32_t read_own_parameters(struct intake *intake)
{
    struct post *post = &intake->post;
    post->sender = arrival_sender(intake->arrival);
    if (!intake->query || !strstr(intake->query, "chatquota_"))
        return TAKEN;
    const bool names_sender = strstr(intake->query, "chatquota_sender=");
    char *urgent = take_parameter(intake, "chatquota_urgent"),
         *wait = take_parameter(intake, "chatquota_wait"),
         *sender = take_parameter(intake, "chatquota_sender");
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

static int32_t read_wait(struct intake *intake)
{
    struct post *post = &intake->post;
    if (!post->wait_ms)
        post->wait_ms = headers_preferred_wait_ms(intake->headers);
    post->wait_ms = min_i64(post->wait_ms, intake->gateway->config->gateway.hold_ms);
    post->wait = post->wait_ms > 0       ? WAIT_AS_ASKED
                 : intake->wants_receipt ? WAIT_NOT
                                         : WAIT_IF_FIRST;
    return TAKEN;
}

/* Its later parts would go to an address of Google's choosing, past the gateway. */
static int32_t check_not_resumable(struct intake *intake)
{
    char *type = url_parameter(intake->query, "uploadType");
    const bool resumable = text_after(intake->chat_path, "/resumable/") ||
                           (type && strcmp(type, "resumable") == 0) ||
                           headers_list_has(intake->headers, "X-Goog-Upload-Protocol", "resumable");
    free(type);
    return resumable ? TURN_AWAY(intake, 400,
                                 "resumable uploads cannot be paced; use uploadType=multipart")
                     : TAKEN;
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

static int32_t read_json(struct intake *intake, const char *body, size_t size)
{
    if (json_is_too_large(body, size))
        return TURN_AWAY(intake, 413, "the body has too many JSON values");
    if (is_nested_too_deeply(body, size))
        return TURN_AWAY(intake, 400, "the body is nested over %d levels deep",
                         JSON_PARSER_MAX_DEPTH);
    if (intake->facts.quotas & QUOTAS_OF_SPACE_CREATION)
        read_creation(intake, body, size);
    return check_message(intake, body, size);
}

static int32_t read_body(struct intake *intake)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    const bool is_upload = strcmp(intake->facts.method, "media.upload") == 0 ||
                           text_after(intake->chat_path, "/upload/");
    const int64_t limit_bytes =
        is_upload ? intake->gateway->config->gateway.max_body_bytes : MAX_PLAIN_BODY_BYTES;
    intake->body_size = evbuffer_get_length(input);
    if ((int64_t)intake->body_size > limit_bytes)
        return TURN_AWAY(intake, 413, "the body is over %" PRId64 " bytes, the limit %s",
                         limit_bytes, is_upload ? "in gateway.max_body" : "for all but uploads");
    intake->body = intake->body_size ? (const char *)evbuffer_pullup(input, -1) : "";
    if (is_upload)
        return TAKEN;

    size_t size = intake->body_size;
    if (headers_list_has(intake->headers, "Content-Encoding", "gzip") &&
        gzip_unpack(intake->body, size, MAX_PLAIN_BODY_BYTES, &intake->unpacked, &size) ==
            GZIP_TOO_LARGE)
        return TURN_AWAY(intake, 413, "the body unpacks to over %d bytes", MAX_PLAIN_BODY_BYTES);
    return read_json(intake, intake->unpacked ? intake->unpacked : intake->body, size);
}

static int32_t check_size(struct intake *intake)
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
    answer_receipt(http, intake->wants_receipt ? 202 : 200, call_id, intake->facts.place.space,
                   RECEIPT_MUTED);
}

/* Takes the requests. Gives the first call's id, or 0 if there is no room. */
static int64_t submit(struct intake *intake, struct request **requests, size_t count)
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
        exchange_hold(first.exchange, intake->arrival, intake->wants_receipt);
    else if (first.id)
        answer_muted(intake, first.id);
    gateway_advance(intake->gateway);
    return first.id;
}

static int32_t accept_call(struct intake *intake)
{
    const struct webhook *webhook = intake->named.webhook;
    char *headers = webhook ? mem_text(webhook_route_headers(intake->arrival))
                            : headers_join_end_to_end(intake->headers, &intake->error);
    if (!headers)
        return 400;
    char *target = mem_format("%s%s%s", intake->chat_path, intake->query ? "?" : "",
                              intake->query ? intake->query : "");
    struct request *request =
        request_new(intake->verb, target, headers, intake->body, intake->body_size);
    free(target);
    free(headers);
    if (intake->route.effect == EFFECT_ADDS_BY_QUERY_ID && !intake->facts.repeatable)
        intake->post.id_slot = ID_IN_QUERY;
    return submit(intake, &request, 1) ? TAKEN : 503;
}

static int32_t read_notification(struct intake *intake)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    intake->body_size = evbuffer_get_length(input);
    if (intake->body_size > MAX_NOTIFICATION_BYTES)
        return TURN_AWAY(
            intake, 413,
            "the body is over %d bytes; set max_alerts in Alertmanager, or group by more labels",
            MAX_NOTIFICATION_BYTES);
    intake->body = intake->body_size ? (const char *)evbuffer_pullup(input, -1) : "";
    return TAKEN;
}

static int32_t accept_notification(struct intake *intake)
{
    struct alerts *alerts = intake->gateway->alerts;
    const struct alert_post post = {intake->arrival, &intake->named, &intake->facts.place,
                                    intake->body, intake->body_size};
    struct alert_messages messages;
    if (!alerts_read(alerts, &post, &messages, &intake->error))
        return 400;
    if (!messages.requests.count)
        return TAKEN;
    intake->wants_receipt = false;
    intake->post.urgent |= messages.urgent;
    intake->post.id_slot = ID_IN_QUERY;
    intake->post.alert = messages.hashes;
    intake->post.wait = WAIT_IF_FIRST;
    const int64_t id = submit(intake, messages.requests.items, messages.requests.count);
    free(messages.requests.items);
    if (id)
        alerts_note_call(alerts, &messages, id);
    return id ? TAKEN : 503;
}

static void serve_health(struct gateway *gateway, struct evhttp_request *http)
{
    struct error problem = {"the database is not keeping up"};
    storage_want_probe(gateway->storage);
    if (storage_has_room(gateway->storage, NULL, 0, &problem) && !journal_is_full(gateway->journal))
        answer_text(http, 200, "text/plain", "ok\n");
    else
        answer_error(http, 503, "%s", problem.message);
}

/* Gives false if the path is not one of the gateway's own. */
static bool serve_own_path(const struct intake *intake)
{
    struct gateway *gateway = intake->gateway;
    struct evhttp_request *http = intake->arrival->http;
    if (strcmp(intake->verb, "GET") != 0 && strcmp(intake->verb, "HEAD") != 0)
        return false;
    if (strcmp(intake->path, "/metrics") == 0)
        metrics_serve(gateway->metrics, intake->arrival);
    else if (strcmp(intake->path, "/healthz") == 0)
        serve_health(gateway, http);
    else
        return false;
    return true;
}

typedef int32_t intake_step(struct intake *intake);

static int32_t run_steps(struct intake *intake, intake_step *const *steps)
{
    int32_t status = TAKEN;
    while (status == TAKEN && *steps)
        status = (*steps++)(intake);
    return status;
}

static int32_t serve_named(struct intake *intake)
{
    static intake_step *const for_both[] = {find_webhook, classify_named, read_own_parameters,
                                            check_named_query, NULL};
    static intake_step *const for_message[] = {read_wait, read_body, check_size, accept_call, NULL};
    static intake_step *const for_alerts[] = {read_notification, check_size, accept_notification,
                                              NULL};
    const int32_t status = run_steps(intake, for_both);
    return status != TAKEN
               ? status
               : run_steps(intake, intake->named.for_alertmanager ? for_alerts : for_message);
}

void intake_handle(void *context, const struct arrival *arrival)
{
    static intake_step *const for_any[] = {check_peer, read_request_line, check_headers,
                                           check_serving, NULL};
    static intake_step *const for_call[] = {read_own_parameters, classify,  read_wait,
                                            check_not_resumable, read_body, check_size,
                                            accept_call,         NULL};
    struct gateway *gateway = context;
    struct intake intake = {.gateway = gateway,
                            .arrival = arrival,
                            .headers = evhttp_request_get_input_headers(arrival->http)};
    int32_t status = run_steps(&intake, for_any);
    if (status == TAKEN && !serve_own_path(&intake))
        status = text_after(intake.path, WEBHOOK_ROUTE) ? serve_named(&intake)
                                                        : run_steps(&intake, for_call);
    if (status != TAKEN) {
        if (status == 503)
            answer_retry_after(arrival->http, RETRY_AFTER_US);
        metrics_count_turned_away(gateway->metrics, status);
        notice(&gateway->notices, NOTICE_TURNED_AWAY, "turned away a caller with %d: %s",
               (int)status, intake.error.message);
        answer_error(arrival->http, status, "%s", intake.error.message);
    }
    free(intake.path);
    free(intake.unpacked);
}
