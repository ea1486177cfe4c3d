/* All that went wrong, read from the record: what incidents are made of. */
#pragma once

#include "call/outcome.h"
#include "call/place.h"
#include "store/db/store.h"

/* How an attempt or a call ended. */
struct ending {
    enum cause cause;       /* an attempt's, or one that says what became of the call */
    enum end_reason reason; /* of a call, if the record says; END_UNKNOWN for a gateway's crash */
    int32_t status;         /* of the attempt, or of the call's last one; 0 for none */
};

/* A failed attempt, a call that died, failed or was late, or a time with no gateway. */
struct failure {
    int64_t at_ms, until_ms; /* they differ only for a late call and for a time with no gateway */
    struct ending ending;
    int64_t project_id, space_id; /* 0 for none */
    int64_t call_id;              /* of a dead or late call */
    int64_t waited_from_ms;       /* of a late call */
    int64_t waiting; /* calls with no gateway: the space's, else the project's, else all */
    bool retried;    /* by an operator, so that call may come up again */
};

/* A time that a call spent waiting. One that died and was retried has several. */
struct call_wait {
    int64_t call_id, project_id, space_id;
    struct place place;
    int64_t from_ms, to_ms; /* NEVER while it lasts */
    bool retried;           /* another follows it */
};

typedef void failure_visitor(void *context, const struct failure *failure);

/* Failed attempts and deaths, oldest first. It reads indexes of these alone. */
void failures_scan(struct store *store, int64_t from_ms, int64_t to_ms, failure_visitor *visit,
                   void *context);
/*
 * Relayed calls that failed, in no order. Of a log's calls it leaves out those that failures_scan
 * gives as attempts. It reads only the hours in which the tallies show any.
 */
void failures_scan_relayed(struct store *store, int64_t from_ms, int64_t to_ms,
                           failure_visitor *visit, void *context);
/* Every wait in the range that took over `longer_than_ms`, and some others, in no order. */
void failures_scan_waits(struct store *store, int64_t from_ms, int64_t to_ms,
                         int64_t longer_than_ms,
                         void (*visit)(void *context, const struct call_wait *wait), void *context);
struct target failures_target(struct store *store, int64_t subject_id);
/* Whether the space then had a dead call whose credential Google had kept rejecting. */
bool failures_show_revocation(struct store *store, int64_t space_id, int64_t at_ms);
