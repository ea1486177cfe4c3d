/*
 * Decides which call may go, and when. The engine does no I/O and reads no clock: it is driven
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
#include "call/sender.h"

struct engine;
struct lane;

enum {
    /* A call that has drawn this many 500s is a suspect: the call may be at fault, and not Google.
     */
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

/* Pauses that have ended matter too: time spent paused does not count toward expiry. */
struct engine_control {
    int64_t id; /* not 0, and different for each */
    struct target target;
    struct sender_filter sender; /* the senders that match share one throttle */
    enum control_action action;
    bool except_urgent;
    struct throttle throttle;
    int64_t from_us, until_us;
};

/* A write never passes an earlier write that has the same hash for either kind. */
enum conversation {
    CONVERSATION_THREAD, /* or Alertmanager's group */
    CONVERSATION_MESSAGE,
    CONVERSATION_COUNT,
};

/* A call's place in one of the engine's lists. */
struct link {
    struct link *prev, *next;
    struct call_list *list;
    struct engine_call *call;
};

/* Lives inside the owner's own call. A million may wait, so keep it small. */
struct engine_call {
    /* The owner sets these, and reads any. */
    int64_t id;          /* a sender's calls go in the order of their ids */
    int64_t accepted_ms; /* only handed back, in surveys */
    int64_t queued_us;   /* expiry counts from here */
    int32_t tries;
    int32_t retries;                            /* the tries that count toward max_retries */
    uint32_t conversations[CONVERSATION_COUNT]; /* 0 for none */
    uint8_t http_500;                           /* 500s drawn, up to a few */
    bool urgent : 1;     /* once the engine has the call, see engine_promote */
    bool renewed : 1;    /* retried after dying, so later calls may expire sooner */
    bool repeatable : 1; /* set by engine_add; the owner may change it for an attempt */

    bool hurried : 1;     /* urgent, or before an urgent call in a conversation */
    bool left_thread : 1; /* drew so many 500s that its thread went on */
    bool queued : 1;
    bool in_flight : 1;
    bool has_failed : 1; /* since engine_add */
    bool was_overdue : 1;
    quota_set quotas;
    struct lane *lane;
    struct engine_call *carrier; /* the call whose attempts carry this call, or NULL */
    struct link in_lane;
    struct link *in_conversations[CONVERSATION_COUNT];
};

/* What a 500 for the attempt would say. */
enum cargo {
    CARGO_CALL,    /* Google or the call is at fault */
    CARGO_MESSAGE, /* Google or any of a merged message's calls is */
    CARGO_PART,    /* a part of a message that drew 500s, so a 500 is expected: no backoff */
};

struct attempt {
    struct engine_call *call;
    int64_t sent_us;
    quota_set quotas;  /* the quotas that the attempt counts against */
    bool record_first; /* a crash that lost the attempt could break a quota */
    enum cargo cargo;  /* the owner sets this */
};

/* When the request really left and its reply began to arrive; both 0 if there was no reply. */
struct flight {
    int64_t left_us, replied_us;
};

struct attempt_end {
    enum end_reason end_reason; /* END_NONE if the call is to be tried again */
    struct backoff backoff;
};

struct engine *engine_new(const struct engine_settings *settings, uint64_t seed);
/* Finish the attempts and remove the calls first. */
void engine_free(struct engine *engine);
void engine_configure(struct engine *engine, const struct engine_settings *settings,
                      int64_t now_us);
void engine_set_controls(struct engine *engine, const struct engine_control *controls, size_t count,
                         int64_t now_us);

/* Each sender takes turns with the others. `sender` is empty if it is not known. */
void engine_add(struct engine *engine, struct engine_call *call, const struct call_facts *facts,
                const char *sender, int64_t now_us);
/* Takes back a call that is not in flight and has no riders. */
void engine_remove(struct engine *engine, struct engine_call *call, int64_t now_us);
/* Makes a waiting or flying call urgent. */
void engine_promote(struct engine *engine, struct engine_call *call, int64_t now_us);
/* Moves a waiting call that draws 500s to a lane of its own, so that the others can go on. */
void engine_set_aside(struct engine *engine, struct engine_call *call, int64_t now_us);
/* NULL if the engine has no such call. Searches cost least in the order of their ids. */
struct engine_call *engine_find(struct engine *engine, const struct call_facts *facts,
                                const char *sender, int64_t id);
/* Whether a later urgent call of the same sender has left, or later calls of the thread may have.
 */
bool engine_was_overtaken(const struct engine_call *call);

/* How the space of a call in flight stands, if every call there were to go alone. */
struct space_load {
    int64_t calls;    /* waiting calls that no operator holds */
    int64_t clear_us; /* until the last such call would go */
    int64_t round_us; /* until every sender would have had a turn */
};

struct space_load engine_space_load(const struct engine *engine, const struct engine_call *call,
                                    int64_t now_us);

enum fellowship {
    FELLOW_RIDES,
    FELLOW_PASSED, /* the call stays, and later calls may ride */
    FELLOW_BARS,   /* no later call of its sender may ride */
};

struct rider_search {
    struct engine_call *carrier; /* in flight */
    bool across_senders;
    enum fellowship (*judge)(void *context, const struct engine_call *call);
    void *context;
};

/* Lists later calls that may ride with the carrier, by rising id. Any first few of them may. */
size_t engine_find_riders(const struct engine *engine, const struct rider_search *search,
                          struct engine_call **riders, size_t max_count);
/* The next call on the same message, if it may go in this call's place; else NULL. */
struct engine_call *engine_next_on_message(const struct engine_call *call);
/* A rider keeps its place in its lane, and is not sent itself. A NULL carrier ends the ride. */
void engine_set_carrier(struct engine *engine, struct engine_call *call,
                        struct engine_call *carrier, int64_t now_us);

static inline bool engine_is_suspect(const struct engine_call *call)
{
    return call->http_500 >= SUSPECT_AFTER_500S;
}

/* How a control of some kind covers a call. */
enum control_cover {
    COVERED_NOT,
    COVERED_WITH_PLACE,
    COVERED_AS_SENDER,
};

/* As of the last engine_next. A pause that lets the call through does not cover it. */
enum control_cover engine_coverage(const struct engine *engine, enum control_action action,
                                   const struct engine_call *call);
/* The place of a call that the engine has. The pointer lasts until the first survey after its end.
 */
const struct place *engine_place(const struct engine_call *call);

/* Its sender, as for a lane_visitor. */
const char *engine_sender(const struct engine_call *call);

/* The next attempt that may go now, or NULL. */
struct attempt *engine_next(struct engine *engine, int64_t now_us);
/* When engine_next may have another attempt, if nothing else happens; or NEVER. */
int64_t engine_wake_us(const struct engine *engine);
/* Frees the attempt. Its call waits again, until the owner removes the call. */
struct attempt_end engine_finish(struct engine *engine, struct attempt *attempt,
                                 const struct reply *reply, struct flight flight, int64_t now_us);

/* Frees an attempt that was never sent. Its call waits again. */
void engine_cancel(struct engine *engine, struct attempt *attempt, int64_t now_us);
/* Gives the attempt to a later call of the same lane. The attempt's first call waits again. */
void engine_substitute(struct engine *engine, struct attempt *attempt, struct engine_call *later,
                       int64_t now_us);

/* The earlier call of a conversation for which a waiting call's lane waits, or 0. */
int64_t engine_blocker_id(const struct engine_call *call);
/* What holds up a waiting call, and a guess at how long; NEVER for a pause with no end. */
struct hold engine_hold(const struct engine_call *call, int64_t now_us, int64_t *wait_us);

/* For a lane that senders share, `sender` is their address, or empty. */
typedef void lane_visitor(void *context, const struct place *place, const char *sender,
                          const struct lane_status *lane_status);
/*
 * Visits each lane that is not idle, and frees the idle lanes. Survey every second or so.
 * `now_ms` is the same instant as `now_us`, by the clock that lane statuses are to use.
 */
void engine_survey(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                   void *context);
/* Visits only the lanes that have a call, waiting or in flight. Frees nothing, and costs far less.
 */
void engine_survey_busy(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                        void *context);

/* An urgent call that has newly waited too long, pauses included; or a lane's other such calls. */
struct overdue_call {
    const struct place *place;
    const char *sender; /* as for a lane_visitor */
    struct hold hold;
    int64_t id, count;
    bool is_new; /* no earlier survey has found the call */
};

void engine_survey_overdue(struct engine *engine, int64_t now_us, int64_t wait_us,
                           void (*visit)(void *context, const struct overdue_call *call),
                           void *context);

/* Gives false to stop. A visitor must not change the engine. */
typedef bool waiting_visitor(void *context, struct engine_call *call);
/* Visits the calls that are not in flight. */
void engine_each_waiting(struct engine *engine, waiting_visitor *visit, void *context);
/* Visits the queued calls that have waited, apart from pauses, for as long as their place allows.
 */
void engine_each_expired(struct engine *engine, int64_t now_us,
                         int64_t (*allowed_us)(void *context, const struct place *place),
                         waiting_visitor *visit, void *context);

/* An attempt from before a restart. Restore these in order, before any call. */
struct past_attempt {
    int64_t sent_us, ended_us;
    bool got_through;
    struct backoff backoff;
};

void engine_restore(struct engine *engine, const struct call_facts *facts, const char *sender,
                    const struct past_attempt *past, int64_t now_us);
/* After a crash, the last attempts may be unrecorded: leaves slots free. Precedes engine_restore.
 */
void engine_distrust_past(struct engine *engine, int64_t now_us);
