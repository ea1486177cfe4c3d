/* The gateway's insides, shared by its files. Only the loop's thread touches them. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "gateway/admission.h"
#include "gateway/gateway.h"
#include "gateway/http/caller.h"
#include "gateway/http/server.h"
#include "gateway/journal.h"
#include "gateway/meters.h"
#include "gateway/notices.h"
#include "gateway/record_clock.h"
#include "gateway/upstream/sender.h"

/* The part of a call that is in memory only while its caller waits. */
struct exchange {
    struct gateway *gateway;
    struct caller *caller;          /* NULL once answered or gone */
    struct request *request;        /* a queued call's first attempt takes it */
    struct response *last_response; /* or NULL */
    const char *last_fault;         /* or NULL */
    int32_t last_status;
    int64_t size_bytes;
    bool writes;
    bool wants_receipt; /* Prefer: respond-async */
    bool overdue;
    bool maybe_done; /* an attempt may have been carried out */
};

/* Small, since a million may wait. */
struct call {
    struct engine_call engine;
    struct exchange *exchange; /* or NULL */
};

struct load {
    int64_t count, bytes;
};

enum phase {
    PHASE_SERVING,
    PHASE_FINISHING, /* attempts in flight, and calls being synced */
    PHASE_CLOSING,   /* the last commit, and answers that are still leaving */
};

struct gateway {
    struct event_base *base;
    struct config *config;
    struct store *writer; /* the journal's */
    struct store *reader;
    struct server *server;
    struct sender *sender;
    struct journal *journal;
    struct engine *engine;
    struct scrapes *scrapes;
    struct meters meters;
    struct admission admission;
    struct notices notices;
    struct record_clock clock;
    struct event *wake, *tick, *poll;

    int64_t last_call_id, last_order_id, controls_fingerprint;
    int64_t sampled_ms, clock_ahead_ms;
    struct load held, flying;
    int64_t max_flying;
    enum phase phase;
    int64_t phase_ends_us;
};

/* One instant, by the engine's clock and the record's. */
struct instant {
    int64_t us, ms;
};

static inline struct instant gateway_now(struct gateway *gateway)
{
    const int64_t now_us = clock_steady_us();
    return (struct instant){now_us, record_clock_at(&gateway->clock, now_us)};
}

/* intake.c */
void intake_handle(void *context, const struct arrival *arrival);

/* calls.c */
/* Takes the request. */
void call_accept(struct gateway *gateway, const struct arrival *arrival,
                 const struct call_facts *facts, struct request *request, bool wants_receipt);
/* Puts a call from the outbox in its lane. */
void call_restore(struct gateway *gateway, const struct queued_call *queued, struct instant now);
/* An attempt has ended with that reason. Takes the response. */
void call_after_attempt(struct gateway *gateway, struct call *call, const struct place *place,
                        enum end_reason end_reason, const struct reply *reply,
                        const struct transfer_end *end);
/* Takes a queued call out of its lane, leaving the record as it is. */
void call_withdraw(struct gateway *gateway, struct call *call);
void calls_expire(struct gateway *gateway);
/* Answers and ends each relayed call that is not in flight. */
void calls_turn_away(struct gateway *gateway);

/* dispatch.c */
/* Sends what may go now, and sets the timer for the rest. Call it after any change. */
void dispatch(struct gateway *gateway);

/* ticks.c */
void ticks_start(struct gateway *gateway);
/* Records how every lane stands, as of `at_ms`. Gives the entry that closes the sample. */
struct entry *ticks_sample(struct gateway *gateway, int64_t at_ms);

/* operators.c */
/* Obeys the controls and orders that are new in the database; with `all`, every control anew. */
void operators_obey(struct gateway *gateway, bool all);

/* recovery.c */
/* Gives the engine the quotas' past use and the calls that wait, and begins a run. */
bool recovery_begin_run(struct gateway *gateway, struct error *error);

static inline struct call *call_of(struct engine_call *call)
{
    return OWNER_OF(call, struct call, engine);
}
