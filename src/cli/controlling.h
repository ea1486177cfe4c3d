/* What pause, throttle and resume share. */
#pragma once

#include "actions/controls.h"
#include "cli/invocation.h"

/* --for and --reason. */
extern const struct flag control_flags[];

/* Pauses the first operand, or throttles it to the second. */
enum exit_status control_command(const struct invocation *invocation, struct error *error);
/* Waits a moment for a gateway to take the change, and says where it went and whether one did. */
void control_print_uptake(struct model *model, int64_t control_id);
void warn_of_unseen(const struct target *target);
/* "spaces/AAAA", or "ops (spaces/AAAA)" if the operator used its label; as a new string. */
char *control_target_title(const char *typed, const struct target *target);
void controls_print(const struct controls *controls, int64_t now_ms);
