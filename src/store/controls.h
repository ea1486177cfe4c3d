/* Pauses, throttles, mutes and merges, as rows. */
#pragma once

#include "base/mem.h"
#include "call/control.h"
#include "call/sender.h"
#include "store/db/store.h"

enum {
    REASON_SIZE = 256,
    MUTE_PATTERN_SIZE = 1001,
};

struct control {
    int64_t id;
    struct target target;
    struct sender_filter sender; /* empty for every sender */
    enum control_action action;
    bool except_urgent;              /* of a pause */
    bool has_pattern;                /* of a mute */
    char pattern[MUTE_PATTERN_SIZE]; /* may quote a message, so it is erased when the mute ends */
    struct phrase rate;              /* of a throttle, as typed */
    struct throttle throttle;
    int64_t planned_ms; /* when a planned control was set; else 0 */
    int64_t from_ms;
    int64_t until_ms; /* here and below, NEVER stands for no instant */
    struct phrase by;
    char reason[REASON_SIZE];
    int64_t taken_ms;
    int64_t lifted_ms;
    struct phrase lifted_by; /* empty if replaced by a newer control */
    char lift_reason[REASON_SIZE];
    int64_t lift_taken_ms;
};

struct controls {
    ARRAY(struct control) list;
};

const char *control_action_name(enum control_action action);
enum control_action control_action_named(const char *name);
/* "paused", "throttled", "muted", "merging" */
const char *control_state_name(enum control_action action);
/* When the control expires or was lifted, whichever is first. */
int64_t control_end_ms(const struct control *control);

/* Whether the control is about this sender's calls to this place, whenever it is in force. */
bool control_covers(const struct control *control, const struct place *place, const char *sender);
/* Whether the control was lifted before its start. */
bool control_was_cancelled(const struct control *control);

/*
 * Fills `controls` with the controls in force at any time in the range, in order of start. A range
 * up to NEVER includes cancelled controls.
 */
void controls_read(struct store *store, int64_t from_ms, int64_t to_ms, struct controls *controls);
/* As controls_read, but includes controls that were planned at any time in the range. */
void controls_read_with_planned(struct store *store, int64_t from_ms, int64_t to_ms,
                                struct controls *controls);

/*
 * A checksum of the controls that last past `since_ms`. Setting or lifting such a control changes
 * the sum, so the gateway polls the sum and rereads the controls only then.
 */
int64_t controls_edition(struct store *store, int64_t since_ms);

/*
 * Inserts the control and sets control->id. Lifts any control in force with the same target,
 * sender, action and pattern, unless the new control is planned: a planned control overrides only
 * while it lasts.
 */
void control_insert(struct store *store, struct control *control);
void control_lift(struct store *store, int64_t id, int64_t at_ms, const char *by,
                  const char *reason);
/* Erases the patterns of the mutes that have ended. Setting or lifting a control does so too. */
void controls_erase_patterns(struct store *store, int64_t now_ms);
/* Notes that the gateway obeys the control and, if `lifted`, the lifting too. */
void control_mark_taken(struct store *store, int64_t id, bool lifted, int64_t at_ms);
/* Whether a gateway has taken the control's latest change. */
bool control_is_taken(struct store *store, int64_t id);
