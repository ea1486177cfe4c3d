/* `status --check`: one line, and an exit status, for cron and monit. */
#pragma once

#include "cli/command.h"
#include "model/snapshot.h"

/* Leaves `error` empty if the line says what is wrong. Only the target's calls count. */
enum exit_status status_check(struct model *model, int64_t at_ms, const struct target *target,
                              struct error *error);
