#include "gateway/webhooks/webhook_route.h"

#include "chat/url.h"
#include "gateway/http/headers.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

static const char *header(const struct arrival *arrival, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(arrival->http), name);
}

static bool gives_key(const struct webhook *webhook, const struct arrival *arrival,
                      const char *query)
{
    const char *authorization = header(arrival, "Authorization");
    const size_t length = strlen("Bearer ");
    if (authorization && strncasecmp(authorization, "Bearer ", length) == 0 &&
        webhook_has_key(webhook, authorization + length + strspn(authorization + length, " ")))
        return true;
    char *key = url_parameter(query, "key");
    const bool gives = key && webhook_has_key(webhook, key);
    free(key);
    return gives;
}

static int32_t check_caller(const struct webhook *webhook, const struct arrival *arrival,
                            const char *query, struct error *error)
{
    if (webhook->has_key && !gives_key(webhook, arrival, query)) {
        evhttp_add_header(evhttp_request_get_output_headers(arrival->http), "WWW-Authenticate",
                          "Bearer");
        error_set(error,
                  "the webhook '%s' needs its key, as a bearer token or as ?key=", webhook->name);
        return 401;
    }
    if (!webhook->has_key && !arrival_is_local(arrival, error)) {
        error_set(error, "the webhook '%s' has no key_file, so only loopback callers may post: %s",
                  webhook->name, error->message);
        return 403;
    }
    return 0;
}

int32_t webhook_route_find(const struct webhooks *webhooks, const struct config *config,
                           const struct arrival *arrival, const char *path, char *query,
                           struct webhook_route *route, struct error *error)
{
    /* A web page that is open on this host could otherwise post to loopback. */
    if (header(arrival, "Origin")) {
        error_set(error, "a named webhook takes no request with an Origin header");
        return 403;
    }
    char *name = mem_copy(path, strcspn(path, "/"));
    *route = (struct webhook_route){
        .webhook = webhooks_find(webhooks, name),
        .settings = map_get_text(&config->webhooks, name),
    };
    free(name);
    if (!route->webhook) {
        error_set(error,
                  "there is no webhook of that name; add a [webhook NAME] section and reload");
        return 404;
    }
    const int32_t status = check_caller(route->webhook, arrival, query, error);
    if (status)
        return status;
    if (evhttp_request_get_command(arrival->http) != EVHTTP_REQ_POST) {
        evhttp_add_header(evhttp_request_get_output_headers(arrival->http), "Allow", "POST");
        error_set(error, "a named webhook takes only POST");
        return 405;
    }
    if (query) {
        url_remove_parameter(query, "key");
        /* Some senders insist on a URL that has one. */
        url_remove_parameter(query, "token");
    }
    return 0;
}

struct call_facts webhook_route_facts(const struct webhook_route *route,
                                      const struct arrival *arrival, const char *query,
                                      struct route *chat_route)
{
    char *whole_query = mem_format("%s&%s", route->webhook->query, query ? query : "");
    const struct call_request request = {
        .verb = "POST",
        .path = route->webhook->path,
        .query = whole_query,
        .project = route->settings->project ? route->settings->project : arrival->project,
    };
    struct call_facts facts;
    /* The path and the project's name were checked when they were read. */
    call_classify(&request, &facts, chat_route, &(const char *){NULL}, &(struct error){""});
    free(whole_query);
    return facts;
}

bool webhook_route_check_query(const char *query, struct error *error)
{
    static const char *const allowed[] = {
        "threadKey", "thread_key", "messageReplyOption", "message_reply_option",
        "requestId", "request_id", "messageId",          "message_id",
    };
    char *rest = mem_text(query ? query : "");
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        url_remove_parameter(rest, allowed[i]);
    const bool understood = !rest[strspn(rest, "&")];
    free(rest);
    return understood ||
           FAIL(error, "of Google's parameters, a named webhook takes only threadKey, "
                       "messageReplyOption, requestId and messageId");
}

struct request *webhook_request(const char *verb, const char *target, const json_t *message)
{
    char *body = mem_checked(json_dumps(message, JSON_COMPACT));
    struct request *request = request_new(verb, target, WEBHOOK_HEADERS, body, strlen(body));
    free(body);
    return request;
}

const char *webhook_route_headers(const struct arrival *arrival)
{
    return headers_list_has(evhttp_request_get_input_headers(arrival->http), "Content-Encoding",
                            "gzip")
               ? WEBHOOK_HEADERS "Content-Encoding: gzip\n"
               : WEBHOOK_HEADERS;
}
