/* `send --follow`: posts the lines of standard input as they come. */
#pragma once

#include "cli/webhook_client.h"

/* Runs until the input ends, or SIGTERM or SIGINT comes. Gives whether every line was stored. */
bool follow_input(const struct invocation *invocation, struct webhook_client *client,
                  struct error *error);
