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

/* Start it as {0}, and free its list. */
struct latest_failures {
    ARRAY(struct latest_failure) list; /* the faults and then the deaths, each newest first */
};

void latest_failures_read(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct latest_failures *failures);
bool latest_failure_is_of(const struct latest_failure *failure, const struct subject *subject);

/* A relayed or imported call that ended without a 2xx. */
struct failed_call {
    struct stored_call call;
    enum end_reason end_reason; /* END_NONE if its caller hung up, or the record does not say */
    bool hung_up;
    int32_t status; /* of its last attempt; 0 for no reply, and -1 if it made none */
};

/* Those of the subject that ended in the range, newest first. A visitor gives false to stop. */
void failed_calls_each(struct store *store, const struct subject *subject, int64_t from_ms,
                       int64_t to_ms,
                       bool (*visit)(void *context, const struct failed_call *failed),
                       void *context);
