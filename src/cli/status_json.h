/* The document that `status --json` prints. Scripts rely on its names. */
#pragma once

#include "model/snapshot.h"

#include <jansson.h>

/* Of one target, or of all. Needs a transaction. */
json_t *status_json(struct model *model, const struct snapshot *snapshot,
                    const struct target *target);
