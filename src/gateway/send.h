/* The core's attempts: making the request just before it leaves, and reading its reply. */
#pragma once

#include "core/core.h"

/* These are the core's `has_room`, `fit` and `send`. */
bool send_has_room(void *context);
size_t send_fit(void *context, const int64_t *ids, size_t count, struct message_size limits,
                struct message_size *size);
enum end_reason send_start(void *context, struct outgoing *outgoing);
