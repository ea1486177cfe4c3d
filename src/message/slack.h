/* From the body of a Slack incoming webhook to the texts of Chat messages. */
#pragma once

#include "base/error.h"
#include "message/markup.h"

/* `body` is JSON, or a form with the JSON as its `payload`. On success there is at least one part.
 */
bool slack_read(const char *body, size_t size, struct markup_parts *parts, struct error *error);
