#include "gateway/upstream/response.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/json.h"
#include "base/mem.h"
#include "call/place.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

enum {
    MAX_READ_BYTES = 256 * 1024,
    NAME_SEARCH_BYTES = 255,
};

/* The start of a body, unpacked. */
struct readable_body {
    const char *bytes;
    size_t size;
    char *unpacked; /* to free */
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

static struct readable_body readable_body_of(struct response *response)
{
    const int64_t size = min_i64((int64_t)evbuffer_get_length(response->body), MAX_READ_BYTES);
    struct readable_body body = {
        .bytes = size ? (const char *)evbuffer_pullup(response->body, (ev_ssize_t)size) : "",
        .size = (size_t)size,
    };
    if (evhttp_find_header(&response->headers, "Content-Encoding") &&
        gzip_unpack(body.bytes, body.size, MAX_READ_BYTES, &body.unpacked, &body.size) ==
            GZIP_UNPACKED)
        body.bytes = body.unpacked;
    return body;
}

struct reply response_read(struct response *response, char message[REPLY_MESSAGE_SIZE])
{
    message[0] = '\0';
    if (reply_verdict(response->status) == VERDICT_DELIVERED)
        return (struct reply){.verdict = VERDICT_DELIVERED, .status = response->status};

    const struct readable_body body = readable_body_of(response);
    const struct reply reply =
        reply_read(response->status, evhttp_find_header(&response->headers, "Retry-After"),
                   body.bytes, body.size, clock_wall_ms(), message);
    free(body.unpacked);
    return reply;
}

bool response_is_html(struct response *response)
{
    const char *type = evhttp_find_header(&response->headers, "Content-Type");
    if (type && strncasecmp(type, "text/html", strlen("text/html")) == 0)
        return true;

    const struct readable_body body = readable_body_of(response);
    size_t start = 0;
    while (start < body.size && isspace((unsigned char)body.bytes[start]))
        start++;
    const bool is_markup = start < body.size && body.bytes[start] == '<';
    free(body.unpacked);
    return is_markup;
}

static const char *message_id_in(const char *name)
{
    const char *space = name ? text_after(name, "spaces/") : NULL;
    const char *id = space ? text_after(strchrnul(space, '/'), "/messages/") : NULL;
    /* A message's id is made of the same characters as a space's. */
    return id && name_is_valid(TARGET_SPACE, id) ? id : "";
}

struct phrase response_message_name(struct response *response)
{
    const struct readable_body body = readable_body_of(response);
    /* Google puts the name first and then repeats the whole message, which need not be parsed. */
    char start[NAME_SEARCH_BYTES + 1] = "", name[NAME_SEARCH_BYTES + 1], quote = '\0';
    memcpy(start, body.bytes, body.size < NAME_SEARCH_BYTES ? body.size : NAME_SEARCH_BYTES);
    const bool is_first =
        sscanf(start, " { \"name\" : \"%[^\"\\]%c", name, &quote) == 2 && quote == '"';
    json_t *document = is_first ? NULL : json_parse_bounded(body.bytes, body.size, 0);

    struct phrase id;
    TEXT_COPY(id.text, message_id_in(
                           is_first ? name : json_string_value(json_object_get(document, "name"))));
    json_decref(document);
    free(body.unpacked);
    return id;
}
