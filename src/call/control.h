/* An operator's pause, throttle, mute or merge, and the ways in which a call can be held up. */
#pragma once

#include "call/place.h"
#include "chat/quota.h"

/* In the order in which `resume` lifts them. */
enum control_action {
    CONTROL_PAUSE,
    CONTROL_THROTTLE,
    CONTROL_MUTE,
    CONTROL_MERGE,
    CONTROL_ACTION_COUNT,
};

/* The record keeps these numbers. */
enum hold_kind {
    HOLD_NONE,
    HOLD_QUOTA,
    HOLD_LEARNED, /* a lower pace, learned from 429s */
    HOLD_THROTTLE,
    HOLD_BACKOFF,
    HOLD_PAUSE,
};

/* What keeps a call from going, and whose it is. */
struct hold {
    enum hold_kind kind;
    enum quota quota; /* QUOTA_NONE where no one quota is meant */
    struct target owner;
    bool of_sender; /* a pause or throttle on some senders only */
};

/* How a lane, or the lanes of a space or project together, stand at one instant. */
struct lane_status {
    int64_t oldest_ms; /* when the oldest waiting call was accepted; 0 if none waits */
    struct hold hold;  /* of that call */
    int64_t urgent_waiting;
    int64_t oldest_urgent_ms; /* as `oldest_ms`, of the urgent calls */
    int64_t backoff_until_ms;
    int32_t backoff_number;
    int64_t learned_per_hour; /* 0 unless 429s have taught a lower pace */
};

static inline bool hold_is_backoff_of(const struct hold *hold, const struct target *owner)
{
    return hold->kind == HOLD_BACKOFF && target_equals(&hold->owner, owner);
}

/* "the space_writes quota of spaces/AAAA", "a pause on all" */
void hold_describe(const struct hold *hold, char *text, size_t size);
