#include "gateway/upstream/response.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/mem.h"

#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    MAX_ERROR_BYTES = 256 * 1024,
};

struct response *response_new(void)
{
    struct response *response = mem_zeroed(sizeof *response);
    TAILQ_INIT(&response->headers);
    response->body = mem_checked(evbuffer_new());
    return response;
}

void response_free(struct response *response)
{
    if (!response)
        return;
    evhttp_clear_headers(&response->headers);
    evbuffer_free(response->body);
    free(response);
}

void response_add_line(struct response *response, const char *line, size_t size)
{
    char *name = mem_copy(line, size);
    name[strcspn(name, "\r\n")] = '\0';
    char *colon = strchr(name, ':');
    if (text_after(name, "HTTP/")) {
        evhttp_clear_headers(&response->headers);
    } else if (colon) {
        *colon++ = '\0';
        evhttp_add_header(&response->headers, name, colon + strspn(colon, " \t"));
    }
    free(name);
}

struct reply response_read(struct response *response, char message[REPLY_MESSAGE_SIZE])
{
    message[0] = '\0';
    if (reply_verdict(response->status) == VERDICT_DELIVERED)
        return (struct reply){.verdict = VERDICT_DELIVERED, .status = response->status};

    size_t size = (size_t)min_i64((int64_t)evbuffer_get_length(response->body), MAX_ERROR_BYTES);
    const char *body = size ? (const char *)evbuffer_pullup(response->body, (ev_ssize_t)size) : "";
    char *unpacked = NULL;
    if (evhttp_find_header(&response->headers, "Content-Encoding") &&
        gzip_unpack(body, size, MAX_ERROR_BYTES, &unpacked, &size) == GZIP_UNPACKED)
        body = unpacked;
    const struct reply reply =
        reply_read(response->status, evhttp_find_header(&response->headers, "Retry-After"), body,
                   size, clock_wall_ms(), message);
    free(unpacked);
    return reply;
}
