/* From an HTTP request to a call, or to a refusal. */
#include "base/gzip.h"
#include "chat/creation.h"
#include "chat/url.h"
#include "gateway/http/answer.h"
#include "gateway/http/headers.h"
#include "gateway/scrapes.h"
#include "gateway/state.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

enum {
    TAKEN = 0,
    /* Sorting and sending headers takes time by the square of their number. */
    MAX_HEADERS = 200,
    RETRY_REFUSED_AFTER_US = 5 * US_PER_S,
};

/* A request on its way to becoming a call. Each step gives TAKEN, or the status of a refusal. */
struct intake {
    struct gateway *gateway;
    const struct arrival *arrival;
    struct evkeyvalq *headers;
    const char *verb;
    char *path;        /* ours, with the query cut off */
    const char *query; /* or NULL */
    const char *chat_path;
    struct route route;
    struct call_facts facts;
    const char *body;
    size_t body_size;
    char *new_body;
    bool wants_receipt;
    struct error error;
};

#define REFUSE(intake, status, ...) (error_set(&(intake)->error, __VA_ARGS__), status)

static const struct {
    enum evhttp_cmd_type type;
    const char *name;
} verbs[] = {
    {EVHTTP_REQ_POST, "POST"}, {EVHTTP_REQ_GET, "GET"},       {EVHTTP_REQ_PATCH, "PATCH"},
    {EVHTTP_REQ_PUT, "PUT"},   {EVHTTP_REQ_DELETE, "DELETE"}, {EVHTTP_REQ_HEAD, "HEAD"},
};

static int32_t check_peer(struct intake *intake)
{
    struct evhttp_connection *http = evhttp_request_get_connection(intake->arrival->http);
    const struct sockaddr *peer = evhttp_connection_get_addr(http);
    const struct address_ranges *allowed = &intake->gateway->config->gateway.allow;
    if (address_is_loopback(peer))
        return TAKEN;
    for (size_t i = 0; i < allowed->list.count; i++)
        if (address_range_holds(&allowed->list.items[i], peer))
            return TAKEN;
    char *name;
    evhttp_connection_get_peer(http, &name, &(ev_uint16_t){0});
    return REFUSE(intake, 403, "%s is not in gateway.allow", name);
}

static int32_t read_request_line(struct intake *intake)
{
    intake->path = mem_text(evhttp_request_get_uri(intake->arrival->http));
    if (intake->path[0] != '/')
        return REFUSE(intake, 400, "this is not a proxy; use it in place of the API's address");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].type == evhttp_request_get_command(intake->arrival->http))
            intake->verb = verbs[i].name;
    if (!intake->verb)
        return REFUSE(intake, 501, "the Chat API has no method with this verb");

    for (const char *letter = intake->path; *letter; letter++)
        if ((unsigned char)*letter <= ' ' || *letter == '#' || *letter == '\x7f')
            return REFUSE(intake, 400, "percent-encode the URL's spaces, '#' and control codes");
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
        return REFUSE(intake, 431, "the request has over %d headers", MAX_HEADERS);
    /* evhttp would take the body to be empty. */
    const char *coding = evhttp_find_header(intake->headers, "Transfer-Encoding");
    return !coding || strcasecmp(coding, "chunked") == 0
               ? TAKEN
               : REFUSE(intake, 400, "the only Transfer-Encoding that is understood is chunked");
}

static int32_t check_serving(struct intake *intake)
{
    return intake->gateway->phase == PHASE_SERVING ? TAKEN
                                                   : REFUSE(intake, 503, "the gateway is stopping");
}

/* Some clients send other verbs as POST. It is forwarded so, and counted as what it means. */
static const char *meant_verb(const struct intake *intake)
{
    const char *override = evhttp_find_header(intake->headers, "X-HTTP-Method-Override");
    for (size_t i = 0; override && i < COUNT_OF(verbs); i++)
        if (strcasecmp(override, verbs[i].name) == 0 && strcmp(intake->verb, "POST") == 0)
            return verbs[i].name;
    return intake->verb;
}

static int32_t classify(struct intake *intake)
{
    const char *project = intake->arrival->project;
    const char *named = evhttp_find_header(intake->headers, "X-Goog-User-Project");
    const struct call_request request = {
        .verb = meant_verb(intake),
        .path = intake->path,
        .query = intake->query,
        .authorization = evhttp_find_header(intake->headers, "Authorization"),
        .project = project           ? project
                   : named && *named ? named
                                     : NULL,
    };
    const enum route_result result =
        call_classify(&request, &intake->facts, &intake->route, &intake->chat_path, &intake->error);
    if (result == ROUTE_NOT_CHAT && text_after(intake->chat_path, "/batch"))
        return REFUSE(intake, 400, "batch requests cannot be paced; send each call by itself");
    if (result != ROUTE_FOUND)
        return result == ROUTE_NOT_CHAT ? 404 : 400;

    intake->wants_receipt =
        intake->facts.writes && headers_list_has(intake->headers, "Prefer", "respond-async");
    intake->facts.queued |= intake->wants_receipt;
    return TAKEN;
}

/* Its later parts would go to an address of Google's choosing, past the gateway. */
static int32_t refuse_resumable(struct intake *intake)
{
    char *type = url_parameter(intake->query, "uploadType");
    const bool resumable = text_after(intake->chat_path, "/resumable/") ||
                           (type && strcmp(type, "resumable") == 0) ||
                           headers_list_has(intake->headers, "X-Goog-Upload-Protocol", "resumable");
    free(type);
    return resumable
               ? REFUSE(intake, 400, "resumable uploads cannot be paced; use uploadType=multipart")
               : TAKEN;
}

/* Counting brackets first spares nearly every body a parse. */
static bool is_nested_too_deeply(const char *body, size_t size)
{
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

static int32_t read_json(struct intake *intake, const char *body, size_t size)
{
    if (is_nested_too_deeply(body, size))
        return REFUSE(intake, 400, "the body is nested over %d levels deep", JSON_PARSER_MAX_DEPTH);
    if (intake->facts.quotas & QUOTAS_OF_SPACE_CREATION)
        creation_read_body(&intake->route, body, size,
                           intake->gateway->config->retry.add_request_id, &intake->facts,
                           &intake->new_body);
    if (intake->new_body) {
        intake->body = intake->new_body;
        intake->body_size = strlen(intake->new_body);
        evhttp_remove_header(intake->headers, "Content-Encoding");
    }
    return TAKEN;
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
        return REFUSE(intake, 413, "the body is over %" PRId64 " bytes, the limit %s", limit_bytes,
                      is_upload ? "in gateway.max_body" : "for all but uploads");
    intake->body = intake->body_size ? (const char *)evbuffer_pullup(input, -1) : "";
    if (is_upload)
        return TAKEN;

    char *unpacked = NULL;
    size_t size = intake->body_size;
    if (headers_list_has(intake->headers, "Content-Encoding", "gzip") &&
        gzip_unpack(intake->body, size, MAX_PLAIN_BODY_BYTES, &unpacked, &size) == GZIP_TOO_LARGE)
        return REFUSE(intake, 413, "the body unpacks to over %d bytes", MAX_PLAIN_BODY_BYTES);
    const int32_t status = read_json(intake, unpacked ? unpacked : intake->body, size);
    free(unpacked);
    return status;
}

static int32_t check_room(struct intake *intake)
{
    const struct gateway *gateway = intake->gateway;
    const struct config *config = gateway->config;
    if ((int64_t)intake->body_size > config->gateway.max_held_bytes)
        return REFUSE(intake, 413, "the body alone is over gateway.max_held_bytes");
    if (journal_is_full(gateway->journal))
        return REFUSE(intake, 503, "the database is not keeping up");
    if (gateway->held.count >= config->gateway.max_held)
        return REFUSE(intake, 503, "too many callers are waiting; the limit is gateway.max_held");
    if (gateway->held.count >= server_max_connections(gateway->server))
        return REFUSE(intake, 503,
                      "too many callers are waiting; the limit is "
                      "gateway.max_connections, or half of the open-file limit");
    if (gateway->held.bytes + (int64_t)intake->body_size > config->gateway.max_held_bytes)
        return REFUSE(intake, 503,
                      "the waiting requests are too large; the limit is gateway.max_held_bytes");
    return admission_has_room(&gateway->admission, config, &intake->facts.place, &intake->error)
               ? TAKEN
               : 503;
}

static char *make_target(struct intake *intake)
{
    const char *path = intake->chat_path, *query = intake->query;
    if (intake->route.effect != EFFECT_ADDS_BY_QUERY_ID || intake->facts.repeatable ||
        !intake->gateway->config->retry.add_request_id)
        return mem_format("%s%s%s", path, query ? "?" : "", query ? query : "");
    intake->facts.repeatable = true;
    return url_with_parameter(path, query, "requestId", creation_request_id().text);
}

static int32_t accept_call(struct intake *intake)
{
    char *headers = headers_join_end_to_end(intake->headers, &intake->error);
    if (!headers)
        return 400;
    char *target = make_target(intake);
    struct request *request =
        request_new(intake->verb, target, headers, intake->body, intake->body_size);
    free(target);
    free(headers);

    struct evbuffer *input = evhttp_request_get_input_buffer(intake->arrival->http);
    evbuffer_drain(input, evbuffer_get_length(input));
    call_accept(intake->gateway, intake->arrival, &intake->facts, request, intake->wants_receipt);
    return TAKEN;
}

/* Gives false if the path is not one of the gateway's own. */
static bool serve_own_path(const struct intake *intake)
{
    struct gateway *gateway = intake->gateway;
    struct evhttp_request *http = intake->arrival->http;
    if (strcmp(intake->verb, "GET") != 0 && strcmp(intake->verb, "HEAD") != 0)
        return false;
    if (strcmp(intake->path, "/metrics") == 0)
        scrapes_serve(gateway->scrapes, intake->arrival);
    else if (strcmp(intake->path, "/healthz") != 0)
        return false;
    else if (journal_failure(gateway->journal))
        answer_error(http, 503, "the database is failing");
    else
        answer_text(http, 200, "text/plain", "ok\n");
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

void intake_handle(void *context, const struct arrival *arrival)
{
    static intake_step *const for_any[] = {check_peer, read_request_line, check_headers,
                                           check_serving, NULL};
    static intake_step *const for_call[] = {classify,   refuse_resumable, read_body,
                                            check_room, accept_call,      NULL};
    struct gateway *gateway = context;
    struct intake intake = {.gateway = gateway,
                            .arrival = arrival,
                            .headers = evhttp_request_get_input_headers(arrival->http)};
    int32_t status = run_steps(&intake, for_any);
    if (status == TAKEN && !serve_own_path(&intake))
        status = run_steps(&intake, for_call);
    if (status != TAKEN) {
        if (status == 503)
            answer_retry_after(arrival->http, RETRY_REFUSED_AFTER_US);
        meters_count_refusal(&gateway->meters, status);
        notice(&gateway->notices, NOTICE_REFUSAL, "refused a caller with %d: %s", (int)status,
               intake.error.message);
        answer_error(arrival->http, status, "%s", intake.error.message);
    }
    free(intake.path);
    free(intake.new_body);
}
