#include "emulator/arrival.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "chat/url.h"
#include "emulator/validation.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_JSON_BYTES = 1024 * 1024,
    DIRECT_MESSAGE = 3,
};

static const char *header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static const char *verb_of(struct evhttp_request *request)
{
    /* libevent gives each verb one bit, in this order. */
    static const char *const verbs[] = {"GET",     "POST",  "HEAD",    "PUT",  "DELETE",
                                        "OPTIONS", "TRACE", "CONNECT", "PATCH"};
    const enum evhttp_cmd_type type = evhttp_request_get_command(request);
    const char *override = header(request, "X-HTTP-Method-Override");
    for (size_t i = 0; override && type == EVHTTP_REQ_POST && i < COUNT_OF(verbs); i++)
        if (strcasecmp(override, verbs[i]) == 0)
            return verbs[i];
    return verbs[__builtin_ctz(type)];
}

/* NULL unless the body is a JSON object. */
static json_t *read_json(struct evhttp_request *request, size_t *size)
{
    struct evbuffer *buffer = evhttp_request_get_input_buffer(request);
    *size = evbuffer_get_length(buffer);
    if (*size == 0)
        return json_object();

    const char *bytes = (const char *)evbuffer_pullup(buffer, -1);
    const char *encoding = header(request, "Content-Encoding");
    char *unpacked = NULL;
    if (encoding && strcasecmp(encoding, "gzip") == 0 &&
        gzip_unpack(bytes, *size, MAX_JSON_BYTES, &unpacked, size) != GZIP_UNPACKED)
        return NULL;
    json_t *document =
        *size > MAX_JSON_BYTES ? NULL : json_loadb(unpacked ? unpacked : bytes, *size, 0, NULL);
    free(unpacked);
    if (json_is_object(document))
        return document;
    json_decref(document);
    return NULL;
}

/* Google takes a field by either spelling. */
static const json_t *field(const json_t *object, const char *camel, const char *snake)
{
    const json_t *value = json_object_get(object, camel);
    return value ? value : json_object_get(object, snake);
}

static bool is_direct_message(const json_t *body)
{
    const json_t *space = json_object_get(body, "space");
    const json_t *type = field(space ? space : body, "spaceType", "space_type");
    return json_is_string(type) ? strcmp(json_string_value(type), "DIRECT_MESSAGE") == 0
                                : json_integer_value(type) == DIRECT_MESSAGE;
}

static char *request_id_of(const struct emulated_request *arrival, const char *query)
{
    if (arrival->effect == EFFECT_ADDS_BY_QUERY_ID)
        return url_parameter(query,
                             url_has_parameter(query, "requestId") ? "requestId" : "request_id");
    const char *id = json_string_value(field(arrival->body, "requestId", "request_id"));
    return arrival->effect == EFFECT_ADDS_BY_BODY_ID && id && *id ? mem_text(id) : NULL;
}

static bool read_body(struct emulated_request *arrival, struct evhttp_request *request,
                      const struct behaviour *behaviour, struct error *error)
{
    const bool is_json =
        arrival->facts.writes && strcmp(arrival->facts.method, "media.upload") != 0;
    size_t size = 0;
    arrival->body = is_json ? read_json(request, &size) : json_object();
    if (!arrival->body)
        return FAIL(error, "Invalid JSON payload received.");
    if (text_after(arrival->facts.method, "spaces.messages.") &&
        !validation_check_message(arrival->body, size,
                                  strcmp(arrival->facts.method, "spaces.messages.create") == 0,
                                  behaviour, error))
        return false;
    if (is_direct_message(arrival->body))
        arrival->facts.quotas &= ~QUOTAS_OF_SPACE_CREATION;
    return true;
}

int32_t arrival_read(struct emulated_request *arrival, struct evhttp_request *request,
                     const struct behaviour *behaviour, struct error *error)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri);
    const struct call_request call = {
        .verb = verb_of(request),
        .path = path ? path : "",
        .query = evhttp_uri_get_query(uri),
        .authorization = header(request, "Authorization"),
        .project = header(request, "X-Goog-User-Project"),
    };
    char *decoded = url_decode(call.path, strlen(call.path));
    *arrival = (struct emulated_request){
        .verb = call.verb,
        .path = text_inert(decoded ? decoded : call.path),
        .credentials =
            call.authorization ? mem_text(call.authorization) : url_parameter(call.query, "token"),
        .thread_key = url_parameter(call.query, "threadKey"),
    };
    if (!arrival->credentials)
        arrival->credentials = mem_text("");
    free(decoded);

    struct route route;
    const char *chat_path;
    const enum route_result result =
        call_classify(&call, &arrival->facts, &route, &chat_path, error);
    if (result == ROUTE_INVALID) {
        arrival->facts = (struct call_facts){0};
        return HTTP_BADREQUEST;
    }
    /* A project prefix is the gateway's own, and means nothing to Google. */
    if (result == ROUTE_NOT_CHAT || !route.pattern || chat_path != call.path) {
        error_set(error, "The Chat API has no method %s %s.", arrival->verb, arrival->path);
        return HTTP_NOTFOUND;
    }

    arrival->effect = route.effect;
    if (!read_body(arrival, request, behaviour, error))
        return HTTP_BADREQUEST;
    if (!behaviour->ignores_request_id)
        arrival->request_id = request_id_of(arrival, call.query);
    return 0;
}

void arrival_release(struct emulated_request *arrival)
{
    free(arrival->path);
    free(arrival->request_id);
    free(arrival->credentials);
    free(arrival->thread_key);
    json_decref(arrival->body);
}

/* Each is left out where it does not apply. */
static void add_details(json_t *line, const struct emulated_request *arrival,
                        const struct emulated_reply *answer)
{
    const json_t *cards = field(arrival->body, "cardsV2", "cards_v2");
    if (!json_array_size(cards))
        cards = json_object_get(arrival->body, "cards");
    if (json_array_size(cards))
        json_object_set_new(line, "cards", json_deep_copy(cards));
    const char *key = json_string_value(
        field(json_object_get(arrival->body, "thread"), "threadKey", "thread_key"));
    if (key || arrival->thread_key)
        json_object_set_new(line, "thread_key", json_string(key ? key : arrival->thread_key));
    if (answer->edited_message)
        json_object_set_new(line, "edited", json_true());
}

void arrival_log(const struct emulated_request *arrival, enum fault fault,
                 const struct emulated_reply *answer, FILE *log)
{
    const int digits_to_the_ms = 13;
    const struct call_facts *facts = &arrival->facts;
    json_t *line = json_pack("{s:f,s:s,s:s,s:s?,s:s,s:s?,s:i,s:s?,s:b,s:O?}",            //
                             "time", (double)clock_wall_ms() / MS_PER_S,                 //
                             "verb", arrival->verb, "path", arrival->path,               //
                             "method", facts->method, "project", facts->place.project,   //
                             "space", facts->place.space[0] ? facts->place.space : NULL, //
                             "status", (int)answer->status, "fault", fault_name(fault),  //
                             "created", answer->created_message,                         //
                             "text", json_object_get(arrival->body, "text"));
    add_details(line, arrival, answer);
    json_dumpf(line, log, JSON_COMPACT | JSON_REAL_PRECISION(digits_to_the_ms));
    fputc('\n', log);
    fflush(log);
    json_decref(line);
}
