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

/* Why a call stopped waiting. */
enum end_reason {
    END_NONE,
    END_DELIVERED,
    END_REJECTED,
    END_EXHAUSTED, /* the call's retries are used up */
    END_EXPIRED,
    END_UNKNOWN,     /* the call may have been carried out, and cannot be tried again */
    END_UNREADABLE,  /* its request could not be read from the outbox */
    END_NO_KEY,      /* its token is sealed under a key that the gateway lacks */
    END_NO_WEBHOOK,  /* its named webhook is no longer in the settings */
    END_OTHER_SPACE, /* that webhook now names another space */
    END_OTHER_TOKEN, /* the call is in doubt, and that webhook's token has changed */
    END_HUNG_UP,
    END_DROPPED,
    END_MUTED, /* counts as dropped */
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
    CAUSE_DEAD_CALLS, /* this cause and the later causes are only for incidents */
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
    enum quota quota;    /* which backs off; QUOTA_NONE for the call's own lane */
};

struct stored_attempt {
    int64_t sent_ms;
    int32_t number;     /* 1 for the call's first */
    quota_set quotas;   /* the quotas that the attempt counted against */
    int64_t latency_ms; /* -1 in flight, or if not known */
    int32_t status;     /* -1 in flight; 0 for no reply */
    enum cause cause;
    const char *detail; /* a fixed phrase or NULL; when read back it lasts only for the visit */
    struct backoff backoff;
};

struct call_end {
    enum end_reason reason;
    int32_t status;             /* of the reply that ended the call, or 0 */
    int64_t merged_into;        /* the carrier's id, or 0 */
    struct phrase message_name; /* after "spaces/ID/messages/"; empty if it is not known */
    bool looks_revoked;         /* Google keeps rejecting its credential */
};

const char *outcome_name(enum outcome outcome);
const char *end_reason_name(enum end_reason end_reason);
enum end_reason end_reason_named(const char *name);
/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);
enum cause cause_named(const char *name);

/* Whether a call that ends for this reason was ended by an attempt's result. */
bool end_is_by_reply(enum end_reason reason);
enum outcome outcome_of_end(enum end_reason end_reason, bool queued);
/* For an attempt that was within every known quota, as a gateway's always are. */
enum cause cause_of_reply(const struct reply *reply);
