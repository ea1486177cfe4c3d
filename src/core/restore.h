/* Queued calls that come back from the outbox: after a restart, or because an operator retries
 * them. */
#pragma once

#include "core/call.h"

/*
 * Once the change is recorded, a dead call waits again, with its full time and retries and under
 * any token. Give the members of a merged message in the order of their ids, with no other change
 * between them.
 */
void restore_dead(struct core *core, const struct queued_call *dead,
                  struct new_credential credential);
/* For a call that restore_dead gave back, once the change is recorded. */
void restore_finish(struct core *core, struct call *call);
