#include "gateway/intake.h"

#include "base/gzip.h"
#include "base/json.h"
#include "chat/url.h"
#include "config/value.h"
#include "gateway/alerts.h"
#include "gateway/exchange.h"
#include "gateway/http/answer.h"
#include "gateway/http/headers.h"
#include "gateway/storage.h"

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

    struct message *message; /* if anything needs it and it parses */
    struct submission submission;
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
               ? TURN_AWAY(intake, 400, "Alertmanager's route takes only key and chatquota_urgent")
               : TAKEN;
}

static int32_t read_own_parameters(struct intake *intake)
{
    if (!intake->query || !strstr(intake->query, "chatquota_"))
        return TAKEN;
    char *urgent = take_parameter(intake, "chatquota_urgent"),
         *wait = take_parameter(intake, "chatquota_wait");
    int32_t status = TAKEN;
    if (urgent && !value_parse_flag(urgent, &intake->submission.details.urgent, &intake->error))
        status = TURN_AWAY(intake, 400, "chatquota_urgent must be true or false");
    else if (wait && !duration_parse(wait, &intake->submission.wait_ms, &intake->error))
        status = TURN_AWAY(intake, 400, "chatquota_wait must be a duration, such as 10s");
    else if (text_after(intake->query, "chatquota_") || strstr(intake->query, "&chatquota_"))
        status = TURN_AWAY(intake, 400,
                           "the gateway's own parameters are chatquota_urgent and chatquota_wait");
    if (!*intake->query)
        intake->query = NULL;
    free(urgent);
    free(wait);
    return status;
}

static int32_t read_wait(struct intake *intake)
{
    struct submission *submission = &intake->submission;
    if (!submission->wait_ms)
        submission->wait_ms = headers_preferred_wait_ms(intake->headers);
    submission->wait_ms = min_i64(submission->wait_ms, intake->gateway->config->gateway.hold_ms);
    submission->wait = submission->wait_ms > 0 ? WAIT_AS_ASKED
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
    intake->submission.details.id_slot = ID_IN_BODY;
    intake->body = body;
    intake->body_size = size;
    evhttp_remove_header(intake->headers, "Content-Encoding");
}

/* Only a queued message is checked, since a relayed call's caller hears from Google itself. */
static int32_t read_message(struct intake *intake, const char *body, size_t size)
{
    const struct call_facts *facts = &intake->facts;
    const char *verb = text_after(facts->method, "spaces.messages.");
    const bool is_new = verb && strcmp(verb, "create") == 0;
    const bool is_edit = verb && (strcmp(verb, "patch") == 0 || strcmp(verb, "update") == 0);
    const struct pattern *urgent =
        is_new || is_edit ? config_at(intake->gateway->config, &facts->place).urgent_match : NULL;
    if (is_edit || urgent || (is_new && facts->queued))
        intake->message = message_parse(body, size);
    if (urgent && intake->message) {
        struct pattern_search search = pattern_search_begin(urgent);
        if (message_matches(intake->message, &search))
            intake->submission.details.urgent = true;
        else if (search.gave_up)
            notice_pattern_limit(&intake->gateway->notices, &facts->place);
    }

    /* Google also takes protocol buffers. */
    const char *type = headers_find(intake->headers, "Content-Type");
    const bool is_readable =
        (intake->unpacked || !headers_find(intake->headers, "Content-Encoding")) &&
        !(type && strcasestr(type, "proto"));
    return is_new && facts->queued && is_readable &&
                   !message_check(intake->message, body, size, &intake->error)
               ? 400
               : TAKEN;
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
    return read_message(intake, body, size);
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

static int32_t check_room(struct intake *intake)
{
    const struct gateway *gateway = intake->gateway;
    const struct config *config = gateway->config;
    if ((int64_t)intake->body_size > config->gateway.max_held_bytes)
        return TURN_AWAY(intake, 413, "the body alone is over gateway.max_held_bytes");
    if (journal_is_full(gateway->journal))
        return TURN_AWAY(intake, 503, "the database is not keeping up");
    const struct place *place = &intake->facts.place;
    const int64_t size_bytes = (int64_t)intake->body_size;
    if (!admission_has_room(&gateway->admission, config, server_max_connections(gateway->server),
                            place, size_bytes, &intake->error))
        return 503;
    if (intake->facts.queued &&
        !storage_has_room(gateway->storage, place, size_bytes, &intake->error))
        return TURN_AWAY(intake, 503, "%s, so this call was not taken", intake->error.message);
    return TAKEN;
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
    struct kept_request kept = {
        .request = request_new(intake->verb, target, headers, intake->body, intake->body_size)};
    free(target);
    free(headers);
    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    evbuffer_drain(input, evbuffer_get_length(input));

    struct call_details *details = &intake->submission.details;
    if (intake->route.effect == EFFECT_ADDS_BY_QUERY_ID && !intake->facts.repeatable)
        details->id_slot = ID_IN_QUERY;
    if (details->id_slot != ID_NONE)
        kept.id = creation_request_id();
    details->sender = arrival_sender(intake->arrival);
    details->traits = webhook ? webhook_keep(webhook, &intake->facts, intake->message, &kept)
                              : merge_traits_of(&intake->facts, kept.request, intake->message);
    const bool may_merge = intake->facts.queued ? intake->submission.wait != WAIT_AS_ASKED
                                                : details->traits.kind == MERGE_EDIT;
    if (!may_merge)
        details->traits = (struct merge_traits){.message = details->traits.message,
                                                .credential = details->traits.credential};
    intake->submission.facts = &intake->facts;
    exchange_begin(intake->gateway, intake->arrival, kept, &intake->submission,
                   intake->wants_receipt);
    return TAKEN;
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
    const struct alert_post post = {intake->arrival,   &intake->named,
                                    &intake->facts,    intake->body,
                                    intake->body_size, intake->submission.details.urgent};
    return alerts_take(intake->gateway, &post, &intake->error) ? TAKEN : 400;
}

static void serve_health(struct gateway *gateway, struct evhttp_request *http)
{
    struct error problem;
    storage_want_probe(gateway->storage);
    if (storage_has_room(gateway->storage, NULL, 0, &problem))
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
    static intake_step *const for_message[] = {read_wait, read_body, check_room, accept_call, NULL};
    static intake_step *const for_alerts[] = {read_notification, check_room, accept_notification,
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
                                            check_not_resumable, read_body, check_room,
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
    message_free(intake.message);
}
