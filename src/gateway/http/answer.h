/* The answers that callers get. */
#pragma once

#include "gateway/upstream/response.h"

#include <event2/http.h>

/* Adds the Chatquota-Status header to the answer that follows. */
void answer_mark(struct evhttp_request *request, const char *status);
void answer_retry_after(struct evhttp_request *request, int64_t wait_us);

void answer_text(struct evhttp_request *request, int32_t status, const char *type,
                 const char *text);
/* In Google's shape. */
void answer_error(struct evhttp_request *request, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Takes the response's body. */
void answer_response(struct evhttp_request *request, struct response *response);
/* Leaves the response whole, since the callers of edits that were replaced all get the one. */
void answer_with_copy(struct evhttp_request *request, struct response *response);
/* Says that a call is stored. `space` may be empty. */
void answer_receipt(struct evhttp_request *request, int32_t status, int64_t call_id,
                    const char *space, bool is_repeat);
