/* The core's insides: a call, its states, and the steps that all of its paths share. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "base/pool.h"
#include "core/core.h"

enum call_state {
    CALL_STORING,   /* a queued call that is not yet safe on disk */
    CALL_WAITING,   /* in its lane */
    CALL_RECORDING, /* it has a slot, and its attempt must be on disk before it leaves */
    CALL_IN_FLIGHT,
    CALL_MERGED, /* out of its lane, and carried by another call */
    CALL_ENDED,
};

/* What a call needs only while it has a caller or members, or is out of its lane. */
struct activity {
    struct call *call;
    struct call_facts facts; /* while it is being stored */

    void *caller; /* NULL once answered */
    enum caller_wait wait;
    int64_t wait_ms;
    struct heap_node deadline;
    enum end_reason gave_up; /* a relayed call is to end for this, in place of another try */

    struct attempt *attempt;
    struct outgoing outgoing;
    int64_t sent_ms;
    bool must_record; /* the attempt may not leave unrecorded */
    bool unsure;      /* a crash came during an attempt that must not be repeated */

    struct call *carrier;
    ARRAY(struct call *) members; /* by rising id, without the carrier itself */
    ARRAY(int64_t) ids;
    struct message_size size; /* of the merged message */
};

/* Small, since a million may wait. */
struct call {
    struct engine_call engine;
    struct activity *activity; /* or NULL */
    uint32_t group;
    uint16_t credential;
    enum call_state state : 3;
    enum merge_kind merge_kind : 2;
    enum id_slot id_slot : 2;
    enum doubt doubt : 2;
    bool writes : 1;
    bool drop_wanted : 1;
};

struct core {
    struct core_setup setup;
    struct engine *engine;
    struct pool calls;
    struct map active; /* calls that have an activity, by id */
    struct heap deadlines;
    struct map halvings; /* see merging.c */
    int64_t last_id;
    int64_t callers, attempts;
    /* Counts what changes which calls go next, or what a restart would assume about them. */
    int64_t edition, recorded_edition;
    bool stopping;
};

static inline struct call *call_of(struct engine_call *call)
{
    return call ? OWNER_OF(call, struct call, engine) : NULL;
}

static inline size_t call_member_count(const struct call *call)
{
    return call->activity ? call->activity->members.count : 0;
}

/* It starts as CALL_STORING. */
struct call *call_new(struct core *core, int64_t id, const struct call_facts *facts,
                      const struct call_details *details);
/* The one place where a state changes. */
void call_move(struct call *call, enum call_state to);
const struct place *call_place(const struct call *call);
/* Gives it one if it has none. */
struct activity *call_activity(struct core *core, struct call *call);
/* Frees the activity of a waiting call that has no more use for it. */
void call_tidy(struct core *core, struct call *call);
/* Frees it, leaving the record as it is. It must be in no lane. */
void call_forget(struct core *core, struct call *call);

/* Fills in what the call itself can tell, and hands the change to the driver. */
void call_record(struct core *core, const struct call *call, struct change *change);
struct progress call_progress(const struct call *call);
/* It continues into the next change unless it has a durability of its own. */
void call_record_progress(struct core *core, const struct call *call, struct progress progress,
                          const char *last_error, enum durability durability);

/* Does nothing if no caller waits. */
void call_answer(struct core *core, struct call *call, struct answer answer);
/* Ends a call that is in no lane, and its members with it. `last_error` may be NULL. */
void call_end(struct core *core, struct call *call, struct call_end end, const char *last_error);
/* Ends a call that is waiting. */
void call_end_waiting(struct core *core, struct call *call, enum end_reason reason);
/* A call is back in its lane. If it was dropped or given up meanwhile, it ends now. */
void call_wait_again(struct core *core, struct call *call);
