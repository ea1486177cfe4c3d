#include "chat/request.h"

#include "base/gzip.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_UNPACKED_BYTES = 1 << 20,
};

struct request *request_new(const char *verb, const char *target, const char *headers,
                            const void *body, size_t body_size)
{
    const size_t texts_size = strlen(verb) + strlen(target) + strlen(headers) + 4;
    struct request *request = mem_zeroed(sizeof *request + texts_size + body_size);
    request->verb = (char *)(request + 1);
    request->target = stpcpy(request->verb, verb) + 1;
    request->headers = stpcpy(request->target, target) + 1;
    request->body = stpcpy(request->headers, headers) + 1;
    request->body_size = body_size;
    if (body_size)
        memcpy(request->body, body, body_size);
    return request;
}

size_t request_size(const struct request *request)
{
    return (size_t)(request->body - request->verb) + request->body_size;
}

struct message *request_message(const struct request *request)
{
    if (!strcasestr(request->headers, "Content-Encoding: gzip"))
        return message_parse(request->body, request->body_size);
    char *body = NULL;
    size_t size;
    struct message *message = gzip_unpack(request->body, request->body_size, MAX_UNPACKED_BYTES,
                                          &body, &size) == GZIP_UNPACKED
                                  ? message_parse(body, size)
                                  : NULL;
    free(body);
    return message;
}
