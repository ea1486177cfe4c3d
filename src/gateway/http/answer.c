#include "gateway/http/answer.h"

#include "base/clock.h"
#include "base/mem.h"
#include "gateway/http/headers.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json; charset=UTF-8"

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void send_reply(struct evhttp_request *request, int32_t status, struct evbuffer *body)
{
    /* A socket nearly always has room, so this spares asking the kernel whether it does. */
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    struct bufferevent *stream = connection ? evhttp_connection_get_bufferevent(connection) : NULL;
    evhttp_send_reply(request, status, NULL, body);
    if (stream)
        event_base_active_by_fd(bufferevent_get_base(stream), bufferevent_getfd(stream), EV_WRITE);
}

void answer_mark(struct evhttp_request *request, const char *status)
{
    add_header(request, "Chatquota-Status", status);
}

void answer_retry_after(struct evhttp_request *request, int64_t wait_us)
{
    add_header(request, "Retry-After",
               phrase_of("%" PRId64, max_i64((wait_us + US_PER_S - 1) / US_PER_S, 1)).text);
}

void answer_text(struct evhttp_request *request, int32_t status, const char *type, const char *text)
{
    add_header(request, "Content-Type", type);
    /* evhttp would leave it out for a CONNECT, whose caller would then wait for the end. */
    add_header(request, "Content-Length", phrase_of("%zu", strlen(text)).text);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    send_reply(request, status, NULL);
}

void answer_error(struct evhttp_request *request, int32_t status, const char *format, ...)
{
    char message[sizeof(struct error)] = "chatquota: ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(strchr(message, '\0'), sizeof message - strlen(message), format, arguments);
    va_end(arguments);

    char *body = reply_error_body(status, message);
    answer_text(request, status, JSON_TYPE, body);
    free(body);
}

void answer_receipt(struct evhttp_request *request, int32_t status, int64_t call_id,
                    const char *space, bool is_repeat)
{
    const struct phrase id = phrase_of("%" PRId64, call_id);
    /* Some senders take a 200 with no `name` for a failure, so it gets a plainly made-up one. */
    char *name = status == 200 && *space ? MEM_JOIN(",\"name\":\"spaces/", space,
                                                    "/messages/chatquota-queued-", id.text, "\"")
                                         : mem_text("");
    char *body = MEM_JOIN("{\"id\":", id.text, ",\"status\":\"queued\"", name,
                          is_repeat ? ",\"repeat\":true" : "", "}\n");
    answer_mark(request, "queued");
    answer_text(request, status, JSON_TYPE, body);
    free(body);
    free(name);
}

void answer_response(struct evhttp_request *request, struct response *response)
{
    headers_copy_end_to_end(&response->headers, evhttp_request_get_output_headers(request));
    send_reply(request, response->status, response->body);
}

void answer_with_copy(struct evhttp_request *request, struct response *response)
{
    headers_copy_end_to_end(&response->headers, evhttp_request_get_output_headers(request));
    evbuffer_add(evhttp_request_get_output_buffer(request), evbuffer_pullup(response->body, -1),
                 evbuffer_get_length(response->body));
    send_reply(request, response->status, NULL);
}
