#include "gateway/http/answer.h"

#include "base/clock.h"
#include "base/mem.h"
#include "gateway/http/headers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json; charset=UTF-8"

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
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
    /* evhttp omits Content-Length for a CONNECT, and the caller would wait for more. */
    add_header(request, "Content-Length", phrase_of("%zu", strlen(text)).text);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, status, NULL, NULL);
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
                    const char *space, enum receipt kind)
{
    /* Some senders take a 200 with no `name` for a failure, so give a plainly made-up name. */
    char *name = status == 200 && *space
                     ? mem_format(",\"name\":\"spaces/%s/messages/chatquota-queued-%" PRId64 "\"",
                                  space, call_id)
                     : mem_text("");
    const char *state = kind == RECEIPT_MUTED ? "muted" : "queued";
    char *body = mem_format("{\"id\":%" PRId64 ",\"status\":\"%s\"%s%s}\n", call_id, state, name,
                            kind == RECEIPT_REPEAT ? ",\"repeat\":true" : "");
    answer_mark(request, state);
    answer_text(request, status, JSON_TYPE, body);
    free(body);
    free(name);
}

void answer_response(struct evhttp_request *request, struct response *response)
{
    headers_copy_end_to_end(&response->headers, evhttp_request_get_output_headers(request));
    evhttp_send_reply(request, response->status, NULL, response->body);
}

void answer_with_copy(struct evhttp_request *request, struct response *response)
{
    headers_copy_end_to_end(&response->headers, evhttp_request_get_output_headers(request));
    evbuffer_add(evhttp_request_get_output_buffer(request), evbuffer_pullup(response->body, -1),
                 evbuffer_get_length(response->body));
    evhttp_send_reply(request, response->status, NULL, NULL);
}
