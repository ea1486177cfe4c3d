/* Whether the running gateway can open the calls that wait. */
#pragma once

#include "model/snapshot.h"

/* NULL if all is well, or the snapshot is not of the present. Needs a transaction. */
const char *key_warning(struct store *store, const struct snapshot *snapshot);
