/* What Google rejects in a message. It shares no code with the gateway's check, which it tests. */
#pragma once

#include "emulator/behaviour.h"

#include <jansson.h>

/* Only a new message must have something to show. */
bool validation_check_message(const json_t *message, size_t size, bool is_new,
                              const struct behaviour *behaviour, struct error *error);
