/* Calls and attempts, read back from the record. */
#pragma once

#include "chat/call.h"
#include "chat/outcome.h"
#include "store/store.h"

struct stored_call {
    int64_t id;
    int64_t accepted_ms;
    struct call_facts facts;
    enum outcome outcome;
    int64_t ended_ms; /* when it stopped waiting; NEVER while it waits */
};

struct stored_attempt {
    int64_t sent_ms;
    int32_t number;     /* 1 for the call's first */
    quota_set quotas;   /* those that it counted against */
    int64_t latency_ms; /* -1 in flight, or if not known */
    int32_t status;     /* -1 in flight; 0 for no reply */
    enum cause cause;
    const char *detail; /* a fixed phrase or NULL; when read back it lasts only for the visit */
    struct backoff backoff;
};

/* A visitor gives false to stop. Ranges include both ends. */
typedef bool call_visitor(void *context, const struct stored_call *call);
typedef bool attempt_visitor(void *context, const struct stored_call *call,
                             const struct stored_attempt *attempt);

bool call_find(struct store *store, int64_t id, struct stored_call *call);
/* The lowest id that a call accepted at or after `at_ms` can have. */
int64_t call_id_at(struct store *store, int64_t at_ms);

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
