#include "emulator/shapes.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "chat/reply.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SERVICE "chat.googleapis.com"

/* Gives a new reference. `id` is for whatever it creates. */
typedef json_t *shape(const struct emulated_request *arrival, const char *id);

static const char *resource_name(const struct emulated_request *arrival)
{
    return strstr(arrival->path, "/v1/") + strlen("/v1/");
}

static json_t *nothing(const struct emulated_request *arrival, const char *id)
{
    (void)arrival, (void)id;
    return json_object();
}

static json_t *existing(const struct emulated_request *arrival, const char *id)
{
    (void)id;
    json_t *resource = json_copy(arrival->body);
    json_object_set_new(resource, "name", json_string(resource_name(arrival)));
    return resource;
}

static json_t *new_in(const char *collection, json_t *given, const char *id)
{
    json_t *resource = json_is_object(given) ? json_copy(given) : json_object();
    json_object_set_new(resource, "name", json_sprintf("%s/%s", collection, id));
    json_object_set_new(resource, "createTime", json_string(timestamp_utc(clock_wall_ms()).text));
    return resource;
}

static json_t *added(const struct emulated_request *arrival, const char *id)
{
    return new_in(resource_name(arrival), arrival->body, id);
}

static json_t *space(const struct emulated_request *arrival, const char *id)
{
    return new_in("spaces", json_object_get(arrival->body, "space"), id);
}

static json_t *message(const struct emulated_request *arrival, const char *id)
{
    const struct target owner = target_at(TARGET_SPACE, &arrival->facts.place);
    json_t *resource = added(arrival, id);
    json_t *context = json_pack("{s:{s:s},s:{s:s++},s:{s:s,s:s}}",             //
                                "space", "name", owner.name,                   //
                                "thread", "name", owner.name, "/threads/", id, //
                                "sender", "name", "users/app", "type", "BOT");
    json_object_update_recursive(context, resource);
    json_decref(resource);
    return context;
}

static json_t *attachment(const struct emulated_request *arrival, const char *id)
{
    (void)arrival;
    return json_pack("{s:{s:s,s:s}}", "attachmentDataRef", "resourceName", id,
                     "attachmentUploadToken", id);
}

/* The first row whose words end the method's name. */
static const struct {
    const char *ending;
    shape *make;
} shapes[] = {
    {"messages.create", message}, {".create", added},  {".setup", space},
    {".upload", attachment},      {".get", existing},  {".patch", existing},
    {".update", existing},        {"State", existing}, {"", nothing},
};

static bool ends_with(const char *text, const char *ending)
{
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

struct emulated_reply shape_json(int32_t status, char *body)
{
    return (struct emulated_reply){
        .status = status, .content_type = "application/json; charset=UTF-8", .body = body};
}

static struct emulated_reply from_document(int32_t status, json_t *document)
{
    char *body = json_dumps(document, JSON_COMPACT);
    json_decref(document);
    return shape_json(status, body);
}

struct emulated_reply shape_success(const struct emulated_request *arrival, int64_t number)
{
    if (strcmp(arrival->facts.method, "media.download") == 0)
        return (struct emulated_reply){.status = 200,
                                       .content_type = "application/octet-stream",
                                       .body =
                                           mem_format("The bytes of %s\n", resource_name(arrival))};

    size_t row = 0;
    while (!ends_with(arrival->facts.method, shapes[row].ending))
        row++;
    struct emulated_reply answer =
        from_document(200, shapes[row].make(arrival, phrase_of("E%010" PRId64, number).text));
    answer.created_message = shapes[row].make == message;
    answer.edited_message = ends_with(arrival->facts.method, "messages.patch") ||
                            ends_with(arrival->facts.method, "messages.update");
    return answer;
}

struct emulated_reply shape_error(int32_t status, const char *message)
{
    return shape_json(status, reply_error_body(status, message));
}

struct emulated_reply shape_rate_limit(enum quota quota, const char *project)
{
    if (quota == QUOTA_NONE || quota_info(quota)->scope == SCOPE_SPACE)
        return shape_error(429, "Resource has been exhausted (e.g. check quota).");

    const char *metric = strchr(quota_info(quota)->name, '_') + 1;
    const char *limit = quota_info(quota)->scope == SCOPE_USER ? "RequestsPerMinutePerUser"
                                                               : "RequestsPerMinutePerProject";
    json_t *info = json_pack("{s:s,s:s,s:s,s:{s:s,s:s+,s:s,s:s+}}",                       //
                             "@type", "type.googleapis.com/google.rpc.ErrorInfo",         //
                             "reason", "RATE_LIMIT_EXCEEDED", "domain", "googleapis.com", //
                             "metadata", "service", SERVICE, "quota_metric", SERVICE "/", metric,
                             "quota_limit", limit, "consumer", "projects/", project);
    json_t *words = json_sprintf("Quota exceeded for quota metric '%s' and limit '%s' of service "
                                 "'" SERVICE "' for consumer 'project:%s'.",
                                 metric, limit, project);
    return from_document(429, json_pack("{s:{s:i,s:o,s:s,s:[o]}}", "error", "code", 429, "message",
                                        words, "status", "RESOURCE_EXHAUSTED", "details", info));
}
