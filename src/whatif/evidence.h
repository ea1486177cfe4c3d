/* What a stretch of the record shows of Google, beyond the quotas that were known. */
#pragma once

#include "whatif/google.h"
#include "whatif/timeline.h"

struct obstacles {
    ARRAY(struct obstacle) list;
};

/* Adds the hidden limits and outages that would explain the failures. Needs a transaction. */
void evidence_find_obstacles(struct store *store, struct span span, struct obstacles *obstacles);

/* The published quotas, but for those that the settings of the time put higher, as a new config. */
struct config *evidence_of_quotas(const struct timeline *timeline);
