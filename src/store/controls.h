/* Pauses, throttles and merges, as rows. */
#pragma once

#include "base/mem.h"
#include "call/control.h"
#include "store/db/store.h"

enum {
    REASON_SIZE = 256,
};

struct control {
    int64_t id;
    struct target target;
    enum control_action action;
    struct phrase rate; /* of a throttle, as typed */
    struct throttle throttle;
    int64_t planned_ms; /* when it was set, if that was before from_ms; else 0 */
    int64_t from_ms;
    int64_t until_ms; /* this and the instants below are NEVER where there is none */
    struct phrase by;
    char reason[REASON_SIZE];
    int64_t taken_ms;
    int64_t lifted_ms;
    struct phrase lifted_by; /* empty if a newer control replaced it */
    char lift_reason[REASON_SIZE];
    int64_t lift_taken_ms;
};

struct controls {
    ARRAY(struct control) list;
};

const char *control_action_name(enum control_action action);
enum control_action control_action_named(const char *name);
/* "paused", "throttled", "merging" */
const char *control_state_name(enum control_action action);
/* When it expires or was lifted, whichever is first. */
int64_t control_end_ms(const struct control *control);

/* Whether it was lifted before it began. */
bool control_was_cancelled(const struct control *control);

/*
 * Replaces `controls` with those in force at any time in the range, in the order that they begin.
 * A range up to NEVER also has those that were cancelled in it.
 */
void controls_read(struct store *store, int64_t from_ms, int64_t to_ms, struct controls *controls);
/* The same, and also those that were planned at any time in the range. */
void controls_read_with_planned(struct store *store, int64_t from_ms, int64_t to_ms,
                                struct controls *controls);

/* Differs once one that lasts past `since_ms` has been set or lifted, and costs less than reading
 * them. */
int64_t controls_edition(struct store *store, int64_t since_ms);

/*
 * Sets its id. It replaces one in force with the same target and action. A planned one only takes
 * the place of that while it lasts.
 */
void control_insert(struct store *store, struct control *control);
void control_lift(struct store *store, int64_t id, int64_t at_ms, const char *by,
                  const char *reason);
/* Notes that the gateway obeys the control as it was when read. */
void control_mark_taken(struct store *store, int64_t id, bool lifted, int64_t at_ms);
/* Whether a gateway has taken the control's latest change. */
bool control_is_taken(struct store *store, int64_t id);
