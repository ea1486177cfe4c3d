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
    int64_t ended_ms; /* when the call stopped waiting, or NEVER */
    /* id_slot, traits.credential and traits.message are set only in a queued_call. */
    struct call_details details;
    int64_t merged_into;        /* the carrier's id, which may be this call's own; or 0 */
    struct phrase message_name; /* after "spaces/ID/messages/"; empty if unknown */
    enum end_reason failure;    /* why the call failed; END_NONE if no reason is known */
};

/* A visitor returns false to stop. Ranges include both ends. */
typedef bool call_visitor(void *context, const struct stored_call *call);
typedef bool attempt_visitor(void *context, const struct stored_call *call,
                             const struct stored_attempt *attempt);

bool call_find(struct store *store, int64_t id, struct stored_call *call);
/* The lowest id that a call accepted at or after `at_ms` can have. */
int64_t call_id_at(struct store *store, int64_t at_ms);

/* Visits the relayed calls that are waiting. */
void calls_each_held(struct store *store, call_visitor *visit, void *context);

/* The next three functions visit attempts in the order sent. */
void attempts_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context);
void attempts_of_call(struct store *store, int64_t call_id, attempt_visitor *visit, void *context);
/*
 * Visits attempts from `recent_ms` on, and older attempts that used any of `quotas` or whose
 * backoff still lasts.
 */
void attempts_each_bearing(struct store *store, int64_t from_ms, int64_t recent_ms,
                           quota_set quotas, attempt_visitor *visit, void *context);
/*
 * Visits the attempts of the calls accepted in the range, call by call. A call with no attempt is
 * visited once, with attempt number 0.
 */
void attempts_by_call(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                      void *context);
/* Visits the attempts that met a rate limit or fault, newest first. */
void failures_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context);
