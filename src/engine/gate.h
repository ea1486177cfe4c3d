/* What a call must pass: a quota, a throttle or a pause. Stopped lanes wait at their gate. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "call/control.h"
#include "call/place.h"
#include "engine/learner.h"
#include "engine/window.h"

/* Callers who give up and come back within this time carry on up the same backoff ladder. */
#define BACKOFF_MEMORY_US ((int64_t)60 * US_PER_S)

/* Zero-filled, since its bytes are hashed. */
struct gate_key {
    struct place place; /* only the names that the gate belongs to */
    int64_t user;
    int64_t control_id;
    int64_t variant; /* a quota's number, or what tells a lane's own gate from its neighbours' */
};

struct backoff_state {
    int32_t number; /* backoffs in a row; 0 once a call has got through */
    int64_t until_us;
    int64_t until_ms;  /* the same by the surveyor's clock; 0 before the first survey */
    const void *probe; /* the one attempt allowed after a backoff, while it is in flight */
};

struct gate {
    struct gate_key key;
    struct hold hold; /* how the gate is described to a call that it stops */
    struct window window;

    /* Even spacing, which may be run ahead of by `burst_us`. A pause is one endless space. */
    int64_t spacing_us, burst_us, next_us;

    struct backoff_state backoff;
    struct learner learner;
    int64_t last_sent_us;

    /* A lane that keeps finding another of its gates shut may keep this gate open for a moment. */
    const void *claimant;
    int64_t claimed_until_us;

    int32_t urgent_run;   /* urgent calls that have passed since any other did */
    int32_t quiet_run;    /* likewise, for quiet senders' calls */
    struct heap waiting;  /* lanes, in the order of their turns */
    struct heap backlogs; /* the waiting lanes that are not quiet */
    struct heap_node wake;
    size_t users; /* lanes and attempts */
};

struct opening {
    int64_t at_us; /* NEVER if the opening depends on a reply or an operator */
    enum hold_kind kind;
};

struct gate *gate_new(const struct gate_key *key);
void gate_free(void *gate);

/* When `lane` could pass, and what stops the lane until then. */
struct opening gate_opening(const struct gate *gate, const void *lane, int64_t now_us);
/* Counts a departure against the spacing. */
void gate_pass(struct gate *gate, int64_t now_us);
/* The longest that the gate may stand open for one lane: about the time between two calls. */
int64_t gate_patience_us(const struct gate *gate);

/* The mean time between two calls of a backlog. */
int64_t gate_pace_us(const struct gate *gate, int64_t now_us);
double gate_quota_per_s(const struct gate *gate);
double gate_learned_per_s(const struct gate *gate, int64_t now_us);
/* Whether a new gate would behave the same. */
bool gate_is_idle(const struct gate *gate, int64_t now_us);
