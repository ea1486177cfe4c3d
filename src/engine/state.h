/* The engine's insides, shared by its files. */
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "engine/call_list.h"
#include "engine/gate.h"
#include "engine/round_trip.h"

enum {
    /* After this many urgent calls in a row, or calls of quiet senders, another lane gets a slot.
     */
    MAX_FAVOURED_RUN = 4,
};

/* Zero-filled, since its bytes are hashed. */
struct lane_key {
    struct place place;
    struct phrase sender;
    int64_t user;
    quota_set quotas; /* 0 in an ordered lane, which takes all of a sender's writes to a space */
    uint8_t ordered;
    uint8_t aside;   /* for calls that drew 500s while others got through */
    uint16_t pooled; /* for an address's senders past the limit; `sender` is then the address */
};

enum lane_list {
    LIST_NORMAL,
    LIST_HURRIED, /* urgent calls, and the earlier calls of their conversations */
    LIST_FLYING,
    LIST_COUNT,
};

/* Among lanes that are equally urgent, the higher standing goes first. */
enum standing {
    STANDING_BACKLOG,
    STANDING_QUIET, /* nothing waited when its next call came */
    STANDING_OWED,  /* a backlog that too many quiet lanes have passed */
    STANDING_COUNT,
};

/* Which controls a call need not obey. */
enum privilege {
    PRIVILEGE_NONE,
    PRIVILEGE_HURRIED,  /* a pause that lets urgent calls through */
    PRIVILEGE_ESCORTED, /* also a sender's controls that do not cover the escort */
};

/* What decides which gates a call of some lane must pass. */
struct passage {
    quota_set quotas;
    enum privilege privilege;
    bool is_suspect;
};

/* The lanes and conversations of one space. Calls with no space share their project's. */
struct space {
    struct target name;
    struct lane *lanes;
    struct map conversations;
    int64_t delivered_sent_us; /* when the newest attempt that delivered here was sent */
};

struct gate_list {
    ARRAY(struct gate *) list;
};

/*
 * A lane with a call to send is in exactly one line: the engine's `ready`, or that of the gate that
 * stops the lane. So the cost of a call does not depend on how many lanes are stopped.
 */
struct lane {
    struct lane_key key;
    struct space *space;
    struct lane *prev, *next; /* in the space */
    struct lane *pool;        /* counts this lane among its address's; or NULL */
    int32_t own_lanes;        /* how many lanes have this lane as their `pool` */

    struct call_list lists[LIST_COUNT];
    struct engine_call
        *head; /* to send next; NULL if none waits, or another lane's must go first */
    int64_t earliest_queued_us; /* no later than that of any waiting call */
    int64_t last_urgent_id;     /* of the urgent calls that have left */
    int64_t urgent_count;       /* of its calls, waiting or in flight */
    int64_t escorted_id;  /* its hurried calls up to here go with another sender's urgent call */
    struct phrase escort; /* that sender */
    int32_t urgent_run;   /* hurried calls sent in a row while others waited */
    bool trial_due;       /* a call that is no suspect is to go next */

    struct gate_list gates; /* the gates of the lane's head */
    struct passage passage; /* the head's */
    quota_set charged;      /* the head's quotas that apply */
    uint64_t gates_version; /* the engine's `rules_version` when the gates were found */

    enum standing standing;
    bool outranks_urgent; /* too many urgent calls have passed the lane */
    int64_t turn_us;
    struct heap_node turn;         /* by rank, then by `turn_us` */
    struct heap_node backlog_turn; /* the same, in its gate's `backlogs` */
    struct gate *stopped_at;       /* NULL if the lane is ready, or has nothing to send */
    struct hold hold;              /* what stops its head, or stopped the call in flight */
    int32_t passed_over;
    int64_t served_us;
    int64_t failed_us; /* when the last attempt that is to be tried again ended */
};

static inline int64_t lane_waiting(const struct lane *lane)
{
    return lane->lists[LIST_NORMAL].count + lane->lists[LIST_HURRIED].count;
}

static inline bool lane_is_busy(const struct lane *lane)
{
    return lane_waiting(lane) || lane->lists[LIST_FLYING].count;
}

static inline struct engine_call *lane_first(const struct lane *lane, enum lane_list list)
{
    return linked_call(lane->lists[list].first);
}

/* The list in which the call waits. */
static inline enum lane_list list_of(const struct engine_call *call)
{
    return call->hurried ? LIST_HURRIED : LIST_NORMAL;
}

struct engine {
    struct engine_settings settings;
    struct random random;
    struct map spaces, lanes, gates;
    struct heap ready;  /* lanes */
    struct heap waking; /* gates that lanes wait at, by when they open */

    ARRAY(struct engine_control) controls; /* by from_us */
    struct map place_controls;  /* controls in force on every sender, by action and target */
    struct map sender_controls; /* controls in force on some senders */
    int64_t controls_change_us;
    uint64_t rules_version; /* rises with each change of settings or controls; routing.c reads it */

    struct round_trips write_trips, other_trips;
    int64_t delivered_sent_us; /* when the newest attempt that delivered was sent */
    int64_t last_served_us;
    int64_t distrusted_us;
};

/* lanes.c */
/* The lane for a new call, made if need be. */
struct lane *lanes_choose(struct engine *engine, const struct call_facts *facts,
                          const char *sender);
/* The lane that differs only in being aside, made if need be. */
struct lane *lanes_aside(struct engine *engine, const struct lane *lane);
/* Frees a lane that has no calls and is in no line, unless the lane is a pool in use. */
void lanes_forget(struct engine *engine, struct lane *lane);

/* lane.c */
/* These two leave the lane to be requeued. */
void lane_insert(struct lane *lane, struct engine_call *call, int64_t now_us);
void lane_extract(struct engine_call *call);
/* Chooses the lane's head, and keeps the lane in line only while there is a head. */
void lane_requeue(struct engine *engine, struct lane *lane, int64_t now_us);
/* Requeues the call's lane if a change to this call can change the lane's head. */
void lane_reconsider(struct engine *engine, const struct engine_call *call, int64_t now_us);
/* The earlier call that must end before this call may go, whatever its lane says; or NULL. */
struct engine_call *call_blocker(const struct engine_call *call);

/* turns.c */
void turn_enter_ready(struct engine *engine, struct lane *lane);
void turn_stop_at(struct engine *engine, struct lane *lane, struct gate *gate, int64_t now_us);
void turn_leave_line(struct engine *engine, struct lane *lane, int64_t now_us);
/* Sets the standing of a lane that is about to get a call. */
void turn_note_arrival(struct lane *lane, int64_t now_us);
/* The lane's head passes its gates: ranks the lanes that are now owed a slot, and this lane last.
 */
void turn_take(struct engine *engine, struct lane *lane, int64_t now_us);
/* Updates the engine's timer after any change to when a gate opens. */
void gate_reschedule(struct engine *engine, struct gate *gate, int64_t now_us);

/* conversation.c */
/* Adds a call to its lane, or the lane aside that its message is in, and to its conversations. */
void conversations_admit(struct engine *engine, struct lane *lane, struct engine_call *call,
                         int64_t now_us);
void conversation_leave(struct engine *engine, struct engine_call *call, enum conversation kind,
                        int64_t now_us);
/* Lets the later calls of the call's thread pass the call. */
void conversation_release_thread(struct engine *engine, struct engine_call *call, int64_t now_us);
/* Moves a suspect, and the later calls on its message, to the lanes aside. */
void conversations_move_aside(struct engine *engine, struct engine_call *call, int64_t now_us);
/* Moves a call, and all that must go before it, ahead of their lanes' other calls. */
void conversations_hurry(struct engine *engine, struct engine_call *call, int64_t now_us);

/* routing.c */
/* Sets `lane->gates` to the gates that a call of this kind must pass. */
void lane_find_gates(struct engine *engine, struct lane *lane, struct passage passage,
                     int64_t now_us);
void gates_release(struct gate_list *gates);
/* The gate of that quota; for QUOTA_NONE, the lane's own. NULL if the list has no such gate. */
struct gate *gates_find(const struct gate_list *gates, enum quota quota);
/* The gate that backs off after a failure for which the reply names that scope. */
struct gate *gates_to_back_off(const struct gate_list *gates, enum quota_scope named_scope);
bool gates_need_record(const struct gate_list *gates);

/* controls.c */
void controls_replace(struct engine *engine, const struct engine_control *controls, size_t count);
/* Finds the controls that are in force. */
void controls_refresh(struct engine *engine, int64_t now_us);
enum privilege privilege_of(const struct engine_call *call);
/* Visits each control in force that the lane's calls of that privilege must obey. */
void controls_each(const struct engine *engine, const struct lane *lane, enum privilege privilege,
                   void (*visit)(void *context, const struct engine_control *control),
                   void *context);
/* Whether a control in force picks this sender out from the pool that it would share. */
bool controls_single_out(const struct engine *engine, const struct lane_key *own,
                         const struct lane_key *pool);
/* Whether a pause or throttle is on the lane's sender. */
bool controls_restrain_sender(const struct engine *engine, const struct lane *lane);
/* Whether the lane's other calls must obey a control that this call need not. */
bool controls_exempt(const struct engine *engine, const struct engine_call *call);
int64_t controls_paused_us(const struct engine *engine, const struct lane *lane, int64_t from_us,
                           int64_t to_us);

/* attempt.c */
/* Takes the lane's head through its gates, which must all be open. */
struct attempt *attempt_start(struct engine *engine, struct lane *lane, int64_t now_us);
