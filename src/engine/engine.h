/*
 * Decides which call may go, and when. It does no I/O and reads no clock: the gateway drives it
 * with real time, and what-if and the tests with virtual time. Times must not go back.
 *
 *     engine_add(...);
 *     while ((attempt = engine_next(engine, now_us)))
 *         send it, and later engine_finish(...);
 *     sleep until engine_wake_us(engine), or the next event;
 */
#pragma once

#include "chat/call.h"
#include "chat/control.h"
#include "chat/limits.h"
#include "chat/outcome.h"

struct engine;
struct lane;

struct engine_settings {
    const struct limits *limits; /* must last until the next engine_configure */
    int64_t max_backoff_ms;
    int64_t max_retries;
    int64_t expire_after_ms;
    bool adaptive;
};

/* Pauses that have ended matter too: the time that a call spent paused does not age it. */
struct engine_control {
    int64_t id; /* not 0, and different for each */
    struct target target;
    enum control_action action;
    struct throttle throttle;
    int64_t from_us, until_us;
};

/*
 * Lives inside the owner's own call. The owner sets the first five fields and reads any.
 * A million may wait, so one more word here costs 15 MiB.
 */
struct engine_call {
    int64_t id;          /* calls go in the order of their ids */
    int64_t accepted_ms; /* only handed back, in surveys */
    int64_t queued_us;   /* expiry counts from here */
    int32_t tries;
    int32_t retries; /* those that count toward max_retries */

    quota_set quotas;
    bool repeatable, queued, in_flight;
    bool has_failed;   /* since engine_add */
    struct lane *lane; /* NULL once the engine has let go of it */
    struct engine_call *prev, *next;
};

struct attempt {
    struct engine_call *call;
    int64_t sent_us;
    quota_set quotas;  /* those that it counts against */
    bool record_first; /* losing it in a crash could break a quota, or repeat the call */
};

/* When the request really left and its reply began to arrive; both 0 if there was no reply. */
struct flight {
    int64_t left_us, replied_us;
};

struct ruling {
    enum end_reason end_reason; /* unless END_NONE, the engine has let go of the call */
    struct backoff backoff;
};

struct engine *engine_new(const struct engine_settings *settings, uint64_t seed);
/* Take back the calls and finish the attempts first. */
void engine_free(struct engine *engine);
void engine_configure(struct engine *engine, const struct engine_settings *settings,
                      int64_t now_us);
void engine_set_controls(struct engine *engine, const struct engine_control *controls, size_t count,
                         int64_t now_us);

void engine_add(struct engine *engine, struct engine_call *call, const struct call_facts *facts,
                int64_t now_us);
/* Takes back a call that is not in flight. */
void engine_remove(struct engine *engine, struct engine_call *call, int64_t now_us);
/* Of a call that the engine has. It lasts until the next survey after the call ends. */
const struct place *engine_place(const struct engine_call *call);

/* The next attempt that may go now, or NULL. */
struct attempt *engine_next(struct engine *engine, int64_t now_us);
/* When engine_next may have another, if nothing else happens; NEVER if it will not. */
int64_t engine_wake_us(const struct engine *engine);
/* Frees the attempt. */
struct ruling engine_finish(struct engine *engine, struct attempt *attempt,
                            const struct reply *reply, struct flight flight, int64_t now_us);

/* What holds up a waiting call, and a guess at how long; NEVER for a pause with no end. */
struct hold engine_hold(const struct engine_call *call, int64_t now_us, int64_t *wait_us);

/*
 * Visits each lane that is not idle, and frees those that are: call it every second or so.
 * `now_ms` is the same instant as `now_us`, by the clock that lane statuses are to use.
 */
void engine_survey(struct engine *engine, int64_t now_us, int64_t now_ms,
                   void (*visit)(void *context, const struct place *place,
                                 const struct lane_status *lane_status),
                   void *context);

/* Gives false to stop. It may call engine_remove on the call that it is given. */
typedef bool waiting_visitor(void *context, struct engine_call *call);
/* Visits the calls that are not in flight: all of them, or the queued ones past expire_after. */
void engine_each_waiting(struct engine *engine, waiting_visitor *visit, void *context);
void engine_each_expired(struct engine *engine, int64_t now_us, waiting_visitor *visit,
                         void *context);

/* An attempt from before a restart. Give them in order, before any call. */
struct past_attempt {
    int64_t sent_us, ended_us;
    bool got_through;
    struct backoff backoff;
};

void engine_restore(struct engine *engine, const struct call_facts *facts,
                    const struct past_attempt *past, int64_t now_us);
/* After a crash, the last attempts may be unrecorded: leaves room for them. Call it first. */
void engine_distrust_past(struct engine *engine, int64_t now_us);
