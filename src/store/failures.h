/* All that went wrong, in one stream: what incidents are made of. */
#pragma once

#include "chat/outcome.h"
#include "chat/place.h"
#include "store/store.h"

/* A failed attempt, or with CAUSE_DEAD_CALLS a death. */
struct failure {
    int64_t at_ms;
    enum cause cause;
    int32_t status;               /* of the attempt, or of the reply that ended the call */
    int64_t project_id, space_id; /* 0 for no space */
};

/* Oldest first. It reads an index of these alone, so quiet history costs nothing. */
void failures_scan(struct store *store, int64_t from_ms, int64_t to_ms,
                   void (*visit)(void *context, const struct failure *failure), void *context);
struct target failure_target(struct store *store, int64_t subject_id);
