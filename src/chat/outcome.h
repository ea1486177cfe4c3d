/* How calls and attempts end. */
#pragma once

#include "chat/reply.h"

/* The record keeps these numbers. */
enum outcome {
    OUTCOME_WAITING,
    OUTCOME_DELIVERED,
    OUTCOME_FAILED, /* a relayed or imported call that ended without a 2xx */
    OUTCOME_DEAD,
    OUTCOME_DROPPED,
    OUTCOME_COUNT,
};

/* What becomes of a call after an attempt, or for want of one. */
enum end_reason {
    END_NONE,
    END_DELIVERED,
    END_REJECTED,
    END_EXHAUSTED, /* its retries are used up */
    END_EXPIRED,
    END_UNKNOWN, /* it may have been carried out, and cannot be tried again */
    END_COUNT,
};

/* Why an attempt, or an incident, went wrong. */
enum cause {
    CAUSE_NONE,
    CAUSE_SPACE_QUOTA,
    CAUSE_PROJECT_QUOTA,
    CAUSE_USER_QUOTA,
    CAUSE_SPACE_CREATION,
    CAUSE_HIDDEN_LIMIT,
    CAUSE_OUTAGE,
    CAUSE_DEAD_CALLS, /* only an incident has this one, or those below */
    CAUSE_FAILED_CALLS,
    CAUSE_BACKLOG,
    CAUSE_GATEWAY_DOWN,
    CAUSE_COUNT,
};

enum {
    MAX_JITTER_MS = 1000, /* the random part of a backoff */
};

/* A backoff timer, as an attempt starts it. */
struct backoff {
    int64_t duration_ms; /* 0 if the attempt started none */
    int32_t number;      /* 1 for the first in a row */
    enum quota quota;    /* which rests; QUOTA_NONE for the call's own lane */
};

const char *outcome_name(enum outcome outcome);
const char *end_reason_name(enum end_reason end_reason);
enum end_reason end_reason_named(const char *name);
/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);
enum cause cause_named(const char *name);

enum outcome outcome_of_end(enum end_reason end_reason, bool queued);
/* For an attempt that was within every known quota, as a gateway's always are. */
enum cause cause_of_reply(const struct reply *reply);
