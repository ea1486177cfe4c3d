/* Calls and attempts, read back from the record. */
#pragma once

#include "call/facts.h"
#include "call/outcome.h"
#include "call/progress.h"
#include "store/db/store.h"

struct stored_call {
    int64_t id;
    int64_t accepted_ms;
    struct call_facts facts;
    enum outcome outcome;
    int64_t ended_ms; /* when it stopped waiting; NEVER while it waits */
    /* Its id_slot, and its traits' credential and message, come only with a queued_call. */
    struct call_details details;
    int64_t merged_into;        /* the call whose attempts carry it, which may be itself; or 0 */
    struct phrase message_name; /* after "spaces/ID/messages/"; empty if it is not known */
    enum end_reason failure;    /* why it failed; END_NONE if it did not, or that is not known */
};

/* A visitor gives false to stop. Ranges include both ends. */
typedef bool call_visitor(void *context, const struct stored_call *call);
typedef bool attempt_visitor(void *context, const struct stored_call *call,
                             const struct stored_attempt *attempt);

bool call_find(struct store *store, int64_t id, struct stored_call *call);
/* The lowest id that a call accepted at or after `at_ms` can have. */
int64_t call_id_at(struct store *store, int64_t at_ms);

/* The relayed calls that are waiting. */
void calls_each_held(struct store *store, call_visitor *visit, void *context);

/* These three go in the order that the attempts were sent. */
void attempts_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context);
void attempts_of_call(struct store *store, int64_t call_id, attempt_visitor *visit, void *context);
/* Those from `recent_ms` on, and older ones that used one of `quotas` or whose backoff lasts. */
void attempts_each_bearing(struct store *store, int64_t from_ms, int64_t recent_ms,
                           quota_set quotas, attempt_visitor *visit, void *context);
/* Attempts of the calls accepted in the range, call by call. A call with none has number 0. */
void attempts_by_call(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                      void *context);
/* Only rate limits and faults, newest first. */
void failures_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context);
