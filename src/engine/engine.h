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

#include "call/control.h"
#include "call/facts.h"
#include "call/limits.h"
#include "call/outcome.h"

struct engine;
struct lane;

enum {
    /* A call that has drawn this many 500s is a suspect: it may be at fault, and not Google. */
    SUSPECT_AFTER_500S = 3,
    /* How many waiting calls of a lane one search looks at. */
    MAX_LOOK_AHEAD = 1000,
};

struct engine_settings {
    const struct limits *limits; /* must last until the next engine_configure */
    int64_t max_backoff_ms;
    int64_t max_retries;
    int64_t max_project_attempts; /* in flight at once; 0 for any number */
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

/* Lives inside the owner's own call. A million may wait, so one more word here costs 15 MiB. */
struct engine_call {
    /* The owner sets these, and reads any. */
    int64_t id;          /* calls go in the order of their ids */
    int64_t accepted_ms; /* only handed back, in surveys */
    int64_t queued_us;   /* expiry counts from here */
    int32_t tries;
    int32_t retries;  /* those that count toward max_retries */
    uint32_t message; /* calls with the same, unless it is 0, never pass each other */
    bool urgent;      /* once the engine has the call, see engine_promote */
    bool renewed;     /* it was dead and retried, so later calls may expire before it */
    bool repeatable;  /* engine_add sets it, and the owner may change it for an attempt */

    bool queued;
    quota_set quotas;
    bool in_flight;
    bool has_failed; /* since engine_add */
    uint8_t http_500;
    struct lane *lane; /* the last that it was in */
    struct engine_call *prev, *next;
};

struct attempt {
    struct engine_call *call;
    int64_t sent_us;
    quota_set quotas;  /* those that it counts against */
    bool record_first; /* losing it in a crash could break a quota */
};

/* When the request really left and its reply began to arrive; both 0 if there was no reply. */
struct flight {
    int64_t left_us, replied_us;
};

struct attempt_end {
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
/* Adds again a call that was taken back, while `beside`, from the same lane, has not ended. */
void engine_put_back(struct engine *engine, struct engine_call *call,
                     const struct engine_call *beside, int64_t now_us);
/* Makes a waiting or flying call urgent. */
void engine_promote(struct engine *engine, struct engine_call *call, int64_t now_us);
/* A call that is waiting, or NULL. Searches cost least in the order of their ids. */
struct engine_call *engine_find(struct engine *engine, const struct call_facts *facts, int64_t id);
/* The first waiting call in its lane that is as urgent, or NULL. `next` leads to the others. */
struct engine_call *engine_first_beside(const struct engine_call *call);
/* The first waiting call in its lane on the same message; NULL if none is within the look-ahead. */
struct engine_call *engine_next_on_message(const struct engine_call *call);

static inline bool engine_is_suspect(const struct engine_call *call)
{
    return call->http_500 >= SUSPECT_AFTER_500S;
}

/* Whether a control of that kind covers the place, as of the last engine_next. */
bool engine_is_under(const struct engine *engine, enum control_action action,
                     const struct place *place);
/* Of a call that the engine has. It lasts until the next survey after the call ends. */
const struct place *engine_place(const struct engine_call *call);

/* The next attempt that may go now, or NULL. */
struct attempt *engine_next(struct engine *engine, int64_t now_us);
/* When engine_next may have another, if nothing else happens; NEVER if it will not. */
int64_t engine_wake_us(const struct engine *engine);
/* Frees the attempt. */
struct attempt_end engine_finish(struct engine *engine, struct attempt *attempt,
                                 const struct reply *reply, struct flight flight, int64_t now_us);

/* Frees an attempt that was never sent. Its call waits again. */
void engine_cancel(struct engine *engine, struct attempt *attempt, int64_t now_us);
/* Gives the attempt to a later call of its lane, and takes back the one that had it. */
void engine_substitute(struct engine *engine, struct attempt *attempt, struct engine_call *later,
                       int64_t now_us);

/* What holds up a waiting call, and a guess at how long; NEVER for a pause with no end. */
struct hold engine_hold(const struct engine_call *call, int64_t now_us, int64_t *wait_us);

typedef void lane_visitor(void *context, const struct place *place,
                          const struct lane_status *lane_status);
/*
 * Visits each lane that is not idle, and frees those that are: call it every second or so.
 * `now_ms` is the same instant as `now_us`, by the clock that lane statuses are to use.
 */
void engine_survey(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                   void *context);
/* Only the lanes that have a call, waiting or in flight. It frees nothing, and costs far less. */
void engine_survey_busy(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                        void *context);

/* Gives false to stop. It may call engine_remove on the call that it is given. */
typedef bool waiting_visitor(void *context, struct engine_call *call);
/* Visits the calls that are not in flight. */
void engine_each_waiting(struct engine *engine, waiting_visitor *visit, void *context);
/* Only the first of each list in each lane. `next` leads to the others. */
void engine_each_first(struct engine *engine, waiting_visitor *visit, void *context);
/* The queued ones that have waited, apart from pauses, for as long as their place allows. */
void engine_each_expired(struct engine *engine, int64_t now_us,
                         int64_t (*allowed_us)(void *context, const struct place *place),
                         waiting_visitor *visit, void *context);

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
