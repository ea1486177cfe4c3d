/* Who makes the calls of a space, of a project or of all. The functions need a transaction. */
#pragma once

#include "model/snapshot.h"
#include "store/sender_calls.h"

enum {
    SENDER_STEPS = 12, /* of the last minute */
};

/* The calls behind one snapshot, read when first needed and shared by its rows. Start it as {0}. */
struct census {
    bool has_waiting, has_minute;
    struct sender_calls waiting, offered, sent;
};

struct sender_row {
    int64_t id;         /* 0 if the record names no sender, or only a control names this one */
    struct phrase name; /* may be empty; not yet made inert */
    int64_t waiting, urgent_waiting;
    int64_t oldest_ms;          /* when its oldest waiting call was accepted; NEVER if none waits */
    enum row_state space_state; /* of that call's space; STATE_IDLE unless it is worse than paced */
    int64_t offered_per_min, muted_per_min, attempts_per_min, http_429_per_min;
    struct {
        int32_t attempts, http_429;
    } steps[SENDER_STEPS];
    /* The latest of each kind that bears on it in the listed target, or NULL. */
    const struct control *controls[CONTROL_ACTION_COUNT];
};

/* Start it as {0}, and free its items. */
struct senders {
    ARRAY(struct sender_row) list; /* the busiest first */
    bool estimated;                /* the figures come from a sample of the calls */
    bool cut;                      /* quieter senders were left out */
};

struct senders_query {
    struct target target;
    const char *filter; /* part of a name, or a state, in any case; empty for any */
    size_t max_count;
};

/* Lists those with a waiting call, traffic in the last minute, or a control of their own. */
void senders_read(struct model *model, const struct snapshot *snapshot, struct census *census,
                  const struct senders_query *query, struct senders *senders);

struct backlog_share {
    struct phrase sender; /* empty if none has most of the backlog */
    int percent;
};

struct backlog_share senders_main_share(struct model *model, const struct snapshot *snapshot,
                                        struct census *census, const struct row *row);

/* False for calls whose sender was not recorded, or was counted among "(others)". */
bool sender_is_known(const char *name);
/* Whether the control names this sender, and may bear on its calls to the target. */
bool control_aims_at(const struct control *control, const struct target *target,
                     const char *sender);
/* The first of its pause, throttle, mute and merge, or NULL. */
const struct control *sender_control(const struct sender_row *sender);
/* "paused", "throttled" or "muted"; else "stalled", "held", "backoff", "paced", "sending" or
 * "idle". */
const char *sender_state_word(const struct snapshot *snapshot, const struct sender_row *sender);

void census_clear(struct census *census);
