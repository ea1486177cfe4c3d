/* The engine's insides, shared by its files. */
#pragma once

#include "base/map.h"
#include "base/random.h"
#include "engine/engine.h"
#include "engine/gate.h"
#include "engine/round_trip.h"

enum {
    /* After this many urgent calls in a row, another that waits gets a slot. */
    MAX_URGENT_RUN = 4,
};

/* Zero-filled, since its bytes are hashed. */
struct lane_key {
    struct place place;
    int64_t user;
    quota_set quotas; /* 0 in an ordered lane, which takes all of a project's writes to a space */
    uint16_t ordered;
    uint16_t aside; /* for calls that drew 500s while others got through */
};

/* Indexed by engine_call.urgent. */
enum {
    LIST_NORMAL,
    LIST_URGENT,
    LIST_COUNT,
};

/* Waiting calls, by rising id. */
struct call_list {
    struct engine_call *first;
    struct engine_call *latest; /* near where the last insertion or search was; or NULL */
};

/* At a gate, a lane of a higher rank goes first. */
enum rank {
    RANK_NORMAL,
    RANK_URGENT,
    RANK_OWED, /* a normal one that too many urgent calls have passed */
};

struct gate_list {
    ARRAY(struct gate *) list;
};

/*
 * A lane with a call to send is in exactly one heap: the engine's `ready`, or the `waiting` of
 * the gate that stops it. So the cost of a call does not depend on how many lanes are stopped.
 */
struct lane {
    struct lane_key key;
    struct call_list lists[LIST_COUNT];
    struct engine_call *next; /* the one to send, or NULL if none waits */
    struct engine_call *flying;
    int64_t earliest_queued_us; /* no later than that of any waiting call */
    int32_t urgent_run;         /* urgent calls sent in a row while others waited */
    bool trial_due;             /* the next call is to be one that has drawn no run of 500s */

    struct gate_list gates; /* those of its next call */
    quota_set gates_quotas; /* that call's quotas */
    quota_set charged;      /* and those of them that apply */
    uint64_t gates_edition; /* of the settings and controls that the gates were found under */

    enum rank rank;
    int64_t turn_us;
    struct heap_node turn;   /* by those two */
    struct gate *stopped_at; /* NULL if it is ready, or has nothing to send */
    struct hold hold;        /* what stops its next call, or stopped the one in flight */
    int32_t passed_over;
    int64_t served_us;
    int64_t failed_us; /* when the last attempt that is to be tried again ended */
};

struct engine {
    struct engine_settings settings;
    struct random random;
    struct map lanes, gates;
    struct heap ready;  /* lanes */
    struct heap waking; /* gates that lanes wait at, by when they open */

    ARRAY(struct engine_control) controls; /* by from_us */
    struct map controls_in_force;          /* by action and target */
    int64_t controls_change_us;
    uint64_t edition;

    struct round_trips write_trips, other_trips;
    int64_t delivered_sent_us; /* when the newest attempt that delivered was sent */
    int64_t last_served_us;
    int64_t distrusted_us;
};

/* lane.c */
struct lane *lane_for(struct engine *engine, const struct call_facts *facts);
/* The lane that differs only in being aside or not; NULL if there is none and not `make`. */
struct lane *lane_twin(struct engine *engine, const struct lane *lane, bool aside, bool make);
/* Takes it out of the engine without freeing it. */
void lane_forget(struct engine *engine, const struct lane *lane);
/* These two leave the lane to be requeued. */
void lane_insert(struct lane *lane, struct engine_call *call);
void lane_extract(struct lane *lane, struct engine_call *call);
/* These two give a waiting call, or NULL. */
struct engine_call *lane_find(struct lane *lane, int64_t id);
struct engine_call *lane_first_on_message(const struct lane *lane, uint32_t message,
                                          int64_t before_id);
/* Moves the suspects that `passer` has got past to the lane aside. */
void lane_set_aside(struct engine *engine, struct lane *lane, const struct engine_call *passer,
                    int64_t now_us);
/* Puts the lane in line if it has a call to send, and out of line if not. */
void lane_requeue(struct engine *engine, struct lane *lane, int64_t now_us);
void lane_stop_at(struct engine *engine, struct lane *lane, struct gate *gate, int64_t now_us);
void lane_leave_line(struct engine *engine, struct lane *lane, int64_t now_us);
/* Call it after any change to when a gate opens. */
void gate_reschedule(struct engine *engine, struct gate *gate, int64_t now_us);

/* Notes that a call has passed, and ranks a waiting lane first if it is owed a slot. */
void gate_count_urgent(struct gate *gate, bool urgent);

/* routing.c */
/* Makes `lane->gates` those that a call with these quotas must pass. */
void lane_find_gates(struct engine *engine, struct lane *lane, quota_set quotas, int64_t now_us);
void gates_release(struct gate_list *gates);
void lane_free(void *lane);
/* The gate of that quota; for QUOTA_NONE, the lane's own. NULL if it is not in the list. */
struct gate *gates_find(const struct gate_list *gates, enum quota quota);
/* The gate that backs off after a failure for which the reply names that scope. */
struct gate *gates_to_back_off(const struct gate_list *gates, enum quota_scope named_scope);
bool gates_need_record(const struct gate_list *gates);

/* controls.c */
void controls_refresh(struct engine *engine, int64_t now_us);
const struct engine_control *control_in_force(const struct engine *engine,
                                              enum control_action action,
                                              const struct target *target);
int64_t controls_paused_us(const struct engine *engine, const struct place *place, int64_t from_us,
                           int64_t to_us);

/* attempt.c */
/* Takes the lane's next call through its gates, which must all be open. */
struct attempt *attempt_start(struct engine *engine, struct lane *lane, int64_t now_us);
