#include "gateway/intake.h"

#include "chat/url.h"
#include "gateway/http/answer.h"
#include "gateway/http/headers.h"
#include "gateway/intake_named.h"
#include "gateway/storage.h"

#include <stdlib.h>
#include <strings.h>

enum {
    /* Sorting and sending headers takes time by the square of their number. */
    MAX_HEADERS = 200,
    RETRY_AFTER_US = 5 * US_PER_S,
};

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

    if (intake->facts.writes && headers_list_has(intake->headers, "Prefer", "respond-async")) {
        intake->acknowledgement = ACKNOWLEDGE_WITH_202;
        intake->facts.queued = true;
    }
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

void intake_handle(void *context, const struct arrival *arrival)
{
    static intake_step *const for_any[] = {check_peer, read_request_line, check_headers,
                                           check_serving, NULL};
    static intake_step *const for_call[] = {
        intake_read_own_parameters, classify,           intake_read_wait,
        check_not_resumable,        intake_read_body,   intake_check_body,
        intake_check_size,          intake_accept_call, NULL};
    struct gateway *gateway = context;
    struct intake intake = {.gateway = gateway,
                            .arrival = arrival,
                            .headers = evhttp_request_get_input_headers(arrival->http)};
    int32_t status = intake_run_steps(&intake, for_any);
    if (status == TAKEN && !serve_own_path(&intake))
        status = text_after(intake.path, WEBHOOK_ROUTE) ? intake_serve_named(&intake)
                                                        : intake_run_steps(&intake, for_call);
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
