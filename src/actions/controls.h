/* Setting and lifting controls. */
#pragma once

#include "actions/actions.h"
#include "base/flag.h"
#include "store/controls.h"

enum {
    MAX_CONTROL_FLAGS = 8,
};

/* Each control's flags, for its command and its prompt alike. */
extern const struct flag control_flags[CONTROL_ACTION_COUNT][MAX_CONTROL_FLAGS + 1];

/* A control in the operator's words. */
struct control_request {
    enum control_action action;
    struct target target;
    const char *rate; /* of a throttle */
    const given_flags *flags;
};

/* Gives the control that would be set now, and sets nothing. It does not check the target. */
bool action_preview(const struct control_request *request, struct control *control,
                    struct error *error);
bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error);

/* Lifts the target's pause, else its throttle, else its merge. `lifted->id` is 0 if it has none. */
bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error);
/* Cancels the target's controls that have not begun, and gives them. Free the list. */
bool action_cancel_planned(struct model *model, const struct target *target, const char *reason,
                           struct controls *cancelled, struct error *error);
