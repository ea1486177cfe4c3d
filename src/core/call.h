/* The core's insides: a call, its states, and the steps that all of its paths share. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "core/core.h"

enum call_state {
    CALL_STORING,   /* a new or retried queued call that is not yet safe on disk */
    CALL_WITHDRAWN, /* turned away in a stall, and dropped if the commit ever succeeds */
    CALL_WAITING,
    CALL_RECORDING, /* has a slot, and waits for its attempt to be on disk */
    CALL_IN_FLIGHT,
    CALL_MERGED, /* carried by another call's attempts */
    CALL_ENDED,
};

/* What a call needs only while it has a caller, an attempt or members, or is being stored. */
struct activity {
    struct call *call;

    /* While the call is being stored: */
    struct call_facts facts;
    struct phrase sender;
    int64_t carrier_id; /* of the merged message that a retried call returns to, or 0 */

    void *caller; /* NULL once answered */
    enum caller_wait wait;
    int64_t wait_ms;
    struct heap_node deadline;

    struct attempt *attempt;
    struct outgoing outgoing;
    int64_t sent_ms;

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
    /* Unless END_NONE, the call ends for this reason in place of waiting again. */
    enum end_reason pending_end : 5;
    bool writes : 1;
    bool is_notice : 1;
};

struct core {
    struct core_setup setup;
    struct engine *engine;
    struct map active; /* calls that have an activity, by id */
    struct heap deadlines;
    struct map storms;   /* see merging.c */
    struct map halvings; /* see halving.c */
    int64_t last_id;
    int64_t callers, attempts;
    int64_t flying_calls; /* counting each member of a merged message */
    bool recording_fails; /* from a commit that failed or stalled to the next that succeeds */
    bool stopping;
};

static inline struct call *call_of(const struct engine_call *call)
{
    return call ? OWNER_OF(call, struct call, engine) : NULL;
}

static inline size_t call_member_count(const struct call *call)
{
    return call->activity ? call->activity->members.count : 0;
}

/* The call whose attempts carry this call, which is the call itself unless it is CALL_MERGED. */
static inline struct call *call_carrier(struct call *call)
{
    return call->engine.carrier ? call_of(call->engine.carrier) : call;
}

/* The new call is CALL_STORING. */
struct call *call_new(struct core *core, int64_t id, const struct call_facts *facts,
                      const struct call_details *details);
/* The one place where a state changes. */
void call_move(struct call *call, enum call_state to);
/* Gives a call that is CALL_STORING to the engine. */
void call_begin_waiting(struct core *core, struct call *call, const struct call_facts *facts,
                        const char *sender);
const struct place *call_place(const struct call *call);
/* NULL unless the call has an activity. */
struct call *call_find_active(const struct core *core, int64_t id);
/* Finds any call that has not ended; else NULL. */
struct call *call_find_stored(struct core *core, const struct stored_call *stored);
/* Returns the call's activity, allocating it on first use. */
struct activity *call_activity(struct core *core, struct call *call);
/* Frees the activity of a waiting call that has no caller and no members. */
void call_tidy(struct core *core, struct call *call);
/* Frees a call that is not in flight and has no members, leaving the record as it is. */
void call_forget(struct core *core, struct call *call);

/* Hands a change to the driver, dated now unless it has a time. */
void core_record(struct core *core, struct change *change);
/* The same, with the call's id and place filled in. */
void call_record(struct core *core, const struct call *call, struct change *change);
struct progress call_progress(const struct call *call);
/* With DURABLE_LATER, the change is committed together with the next change. */
void call_record_progress(struct core *core, const struct call *call, struct progress progress,
                          const char *last_error, enum durability durability);

/* Does nothing if no caller waits. */
void call_answer(struct core *core, struct call *call, struct answer answer);
/* Ends a call that has no attempt, and its members. `last_error` may be NULL. */
void call_end(struct core *core, struct call *call, struct call_end end, const char *last_error);
/* Ends a waiting call, and tells a relayed call's caller what held the call. */
void call_end_waiting(struct core *core, struct call *call, enum end_reason reason);
/* Makes a call CALL_WAITING after an attempt or a ride, or ends the call if an end is pending. */
void call_wait_again(struct core *core, struct call *call);
