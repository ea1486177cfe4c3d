/* What happened up to a snapshot's instant: 429s, faults, lost calls, runs and operators' actions.
 */
#pragma once

#include "model/wording.h"

enum event_kind {
    EVENT_429,
    EVENT_FAULT,
    EVENT_DEAD,
    EVENT_FAILED, /* a relayed call */
    EVENT_URGENT, /* an urgent call was delivered */
    EVENT_LATE,
    EVENT_RECOVERED,
    EVENT_START,
    EVENT_STOP,
    EVENT_CRASH,
    EVENT_PAUSE,
    EVENT_THROTTLE,
    EVENT_MUTE,
    EVENT_MERGE,
    EVENT_PLAN,
    EVENT_RESUME,
    EVENT_RETRY,
    EVENT_DROP,
    EVENT_PROMOTE,
    EVENT_KIND_COUNT,
};

struct event {
    int64_t at_ms;
    enum event_kind kind;
    int64_t source_id;    /* with the two above, it tells one event from another */
    int64_t call_id;      /* or 0 */
    struct target target; /* its name is empty for the gateway's own */
    struct sentence what; /* not yet made inert */
    struct phrase by;     /* the operator who did it, or empty; not yet made inert */
};

struct event_query {
    const char *filter;   /* part of a kind's name, a target, a label or the words */
    struct target target; /* its own events, the gateway's, and actions that bear on its calls */
    int64_t from_ms, to_ms;
    bool thorough; /* searches the whole range and keeps every action, however slow that is */
};

/* Start it as {0}, and free its list. */
struct events {
    ARRAY(struct event) list; /* newest first */
    bool partial;             /* older 429s, faults or deaths were left out */
};

const char *event_kind_name(enum event_kind kind);
/* "given up unsent, after waiting 15s" */
struct sentence failed_call_story(const struct failed_call *failed);

/* The query must not end after the snapshot, unless that is live. Needs a transaction. */
void events_read(struct model *model, const struct snapshot *snapshot,
                 const struct event_query *query, struct events *events);
