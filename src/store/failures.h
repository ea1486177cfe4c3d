/* Reads failures from the record. Incidents are built from failures. */
#pragma once

#include "call/outcome.h"
#include "call/place.h"
#include "store/db/store.h"

/* How an attempt or a call ended. */
struct ending {
    enum cause cause;       /* the attempt's cause, or what became of the call */
    enum end_reason reason; /* of a call, if the record says; END_UNKNOWN for a gateway's crash */
    int32_t status;         /* of the attempt, or the call's last attempt; 0 for none */
};

/* A failed attempt, a call that died, failed or was late, or a time with no gateway. */
struct failure {
    int64_t at_ms, until_ms; /* equal, except for a late call or a time with no gateway */
    struct ending ending;
    int64_t project_id, space_id; /* 0 for none */
    int64_t call_id;              /* of a dead or late call */
    int64_t waited_from_ms;       /* of a late call */
    int64_t sender_id;            /* of a late call; 0 if it is not known */
    int64_t waiting; /* calls with no gateway: the space's, else the project's, else all */
    bool retried;    /* by an operator, so the call may fail again */
};

/* A time that a call spent waiting. A call that died and was retried has several waits. */
struct call_wait {
    int64_t call_id, project_id, space_id, sender_id;
    struct place place;
    struct phrase sender;
    bool urgent;
    int64_t from_ms, to_ms; /* to_ms is NEVER while the wait lasts */
    bool retried;           /* another wait of the call follows */
};

typedef void failure_visitor(void *context, const struct failure *failure);

/* Visits failed attempts and deaths, oldest first. Reads no successful attempt. */
void failures_scan(struct store *store, int64_t from_ms, int64_t to_ms, failure_visitor *visit,
                   void *context);
/*
 * Visits relayed calls that failed, in no order. Skips imported calls that failures_scan reports as
 * attempts. Reads only the hours whose tallies show a failed call.
 */
void failures_scan_relayed(struct store *store, int64_t from_ms, int64_t to_ms,
                           failure_visitor *visit, void *context);
/* Visits every wait in the range over `longer_than_ms`, and some shorter waits, in no order. */
void failures_scan_waits(struct store *store, int64_t from_ms, int64_t to_ms,
                         int64_t longer_than_ms,
                         void (*visit)(void *context, const struct call_wait *wait), void *context);
struct target failures_target(struct store *store, int64_t subject_id);
/* Whether at `at_ms` the space had a dead call whose credential Google had kept rejecting. */
bool failures_show_revocation(struct store *store, int64_t space_id, int64_t at_ms);
