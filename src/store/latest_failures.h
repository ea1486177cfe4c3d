/* The latest faults, deaths and failed calls up to an instant, each from a bounded search. */
#pragma once

#include "base/mem.h"
#include "store/history.h"
#include "store/tally.h"

/* An attempt that met a fault, or a queued call that died. */
struct latest_failure {
    int64_t at_ms;
    int64_t project_id, space_id; /* 0 for no space */
    enum end_reason end_reason;   /* END_NONE for a fault */
    int32_t status;               /* of the reply, or 0 */
};

/* Initialise as {0}, and free the list after use. */
struct latest_failures {
    ARRAY(struct latest_failure) list; /* the faults and then the deaths, each newest first */
};

void latest_failures_read(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct latest_failures *failures);
bool latest_failure_is_of(const struct latest_failure *failure, const struct subject *subject);

/* A relayed or imported call that ended without a 2xx. */
struct failed_call {
    struct stored_call call;
    enum end_reason end_reason; /* END_NONE if the caller hung up, or no reason is recorded */
    bool hung_up;
    int32_t status; /* of the last attempt; 0 for no reply, and -1 for no attempt */
};

/* Visits the subject's calls that failed in the range, newest first, until `visit` is false. */
void failed_calls_each(struct store *store, const struct subject *subject, int64_t from_ms,
                       int64_t to_ms,
                       bool (*visit)(void *context, const struct failed_call *failed),
                       void *context);
