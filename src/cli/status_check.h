/* `status --check`: one line, and an exit status, for cron and monit. */
#pragma once

#include "model/snapshot.h"

/* As a new string, not yet made inert. Needs a transaction. */
char *status_check(struct model *model, const struct snapshot *snapshot,
                   const struct target *target, bool *healthy);
