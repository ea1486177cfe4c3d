/* What the upstream sent back. */
#pragma once

#include "base/text.h"
#include "chat/reply.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>

struct response {
    int32_t status;
    struct evkeyvalq headers;
    struct evbuffer *body;
};

struct response *response_new(void);
void response_free(struct response *response);
/* Adds one line of the response's head. A status line starts the head afresh. */
void response_add_line(struct response *response, const char *line, size_t size);
/* See reply_read. */
struct reply response_read(struct response *response, char message[REPLY_MESSAGE_SIZE]);
/* Whether the response is a web page, as from a captive proxy. Chat answers writes in JSON. */
bool response_is_html(struct response *response);
/* What follows "spaces/ID/messages/" in the reply's `name`; empty if unsafe or too long. */
struct phrase response_message_name(struct response *response);
