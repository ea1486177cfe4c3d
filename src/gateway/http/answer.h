/* The answers that callers get. */
#pragma once

#include "gateway/upstream/response.h"

#include <event2/http.h>

/* Adds the Chatquota-Status header to the answer that follows. */
void answer_mark(struct evhttp_request *request, const char *status);
void answer_retry_after(struct evhttp_request *request, int64_t wait_us);

void answer_text(struct evhttp_request *request, int32_t status, const char *type,
                 const char *text);
/* Answers with an error in Google's JSON format. */
void answer_error(struct evhttp_request *request, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Answers with the response, moving its body out. */
void answer_response(struct evhttp_request *request, struct response *response);
/* Answers with a copy, because the callers of replaced edits all share one response. */
void answer_with_copy(struct evhttp_request *request, struct response *response);

enum receipt {
    RECEIPT_QUEUED,
    RECEIPT_REPEAT, /* of a call that was taken earlier */
    RECEIPT_MUTED,
};

/* Says that a call is taken. `space` may be empty. */
void answer_receipt(struct evhttp_request *request, int32_t status, int64_t call_id,
                    const char *space, enum receipt kind);
