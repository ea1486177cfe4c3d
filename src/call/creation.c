#include "call/creation.h"

#include "base/mem.h"
#include "chat/url.h"

#include <jansson.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DIRECT_MESSAGE_NUMBER = 3,
};

enum id_slot creation_id_slot(const char *method)
{
    return strcmp(method, "spaces.setup") == 0 ? ID_IN_BODY : ID_IN_QUERY;
}

static struct phrase uuid_from(const unsigned char bytes[SHA256_DIGEST_LENGTH])
{
    struct phrase id = {"xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"};
    for (char *digit = id.text; *digit; digit++)
        if (*digit == 'x')
            *digit = "0123456789abcdef"[*bytes++ % 16];
    return id;
}

struct phrase creation_request_id(void)
{
    unsigned char random[SHA256_DIGEST_LENGTH];
    if (getentropy(random, sizeof random) != 0)
        abort(); /* a repeated id would make Google discard a message */
    return uuid_from(random);
}

struct phrase creation_join_ids(struct phrase so_far, struct phrase next)
{
    char both[sizeof so_far + sizeof next];
    const char *end = stpcpy(stpcpy(both, so_far.text), next.text);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return uuid_from(SHA256((const unsigned char *)both, (size_t)(end - both), digest));
}

/* Google takes a field by either of its names. */
static const char *field_name(const json_t *object, const char *camel, const char *snake)
{
    return json_object_get(object, snake) ? snake : camel;
}

static bool is_direct_message(const json_t *space)
{
    const json_t *type = json_object_get(space, field_name(space, "spaceType", "space_type"));
    return json_is_string(type) ? strcmp(json_string_value(type), "DIRECT_MESSAGE") == 0
                                : json_integer_value(type) == DIRECT_MESSAGE_NUMBER;
}

static const char *id_field(const json_t *document)
{
    return field_name(document, "requestId", "request_id");
}

bool creation_read_body(const struct route *route, const char *body, size_t size,
                        struct call_facts *facts)
{
    json_t *document = json_loadb(body, size, 0, NULL);
    const bool is_setup = route->effect == EFFECT_ADDS_BY_BODY_ID;
    if (is_direct_message(is_setup ? json_object_get(document, "space") : document))
        facts->quotas &= ~QUOTAS_OF_SPACE_CREATION;
    const bool has_room = is_setup && json_is_object(document);
    if (has_room)
        facts->repeatable = json_string_length(json_object_get(document, id_field(document))) > 0;
    json_decref(document);
    return has_room && !facts->repeatable;
}

static struct request *with_id_in_body(const struct request *request, const char *id)
{
    json_t *document = json_loadb(request->body, request->body_size, 0, NULL);
    json_object_set_new(document, id_field(document), json_string(id));
    char *body = json_dumps(document, JSON_COMPACT);
    struct request *made =
        body ? request_new(request->verb, request->target, request->headers, body, strlen(body))
             : NULL;
    free(body);
    json_decref(document);
    return made;
}

struct request *creation_with_id(const struct request *request, enum id_slot slot, const char *id)
{
    if (slot == ID_IN_BODY)
        return with_id_in_body(request, id);
    const char *mark = strchrnul(request->target, '?');
    char *path = mem_copy(request->target, (size_t)(mark - request->target));
    char *target = url_with_parameter(path, *mark ? mark + 1 : NULL, "requestId", id);
    struct request *made =
        request_new(request->verb, target, request->headers, request->body, request->body_size);
    free(target);
    free(path);
    return made;
}
