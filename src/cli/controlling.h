/* What pause, throttle, mute, merge and resume share. */
#pragma once

#include "actions/controls.h"
#include "call/sender.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "model/wording.h"

/* Sets the control that the command is named for on the first operand. The second is a rate. */
enum exit_status control_command(const struct invocation *invocation, struct error *error);
/* Waits a moment for a gateway to take the change, and says where it went and whether one did. */
void control_print_uptake(struct model *model, int64_t control_id);
void warn_of_unseen(const struct target *target);
/* Gives the nearest names, unless a sender in the record matches. */
void warn_of_unseen_sender(struct model *model, const struct sender_filter *filter);

/* These two need a transaction. This one gives "spaces/AAAA" or "ops (spaces/AAAA)". */
struct sentence control_target_title(struct model *model, const struct target *target);
/* Adds those that bear on the target, planned ones too, to a table that starts as {0}. */
void controls_tabulate(struct model *model, int64_t at_ms, const struct target *target,
                       struct table *table);
