/* Answers in Google's shapes. Nothing is kept, so a get gives only a name, and a list nothing. */
#pragma once

#include "emulator/arrival.h"

/* `number` names whatever the call creates. */
struct emulated_reply shape_success(const struct emulated_request *arrival, int64_t number);
struct emulated_reply shape_json(int32_t status, char *body);
struct emulated_reply shape_error(int32_t status, const char *message);
/* Only a project's or a user's quota is named; QUOTA_NONE is a limit that nobody publishes. */
struct emulated_reply shape_rate_limit(enum quota quota, const char *project);
