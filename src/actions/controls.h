/* Setting and lifting controls. */
#pragma once

#include "actions/actions.h"
#include "store/controls.h"

struct control_request {
    enum control_action action;
    struct target target;
    const char *rate;    /* of a throttle */
    int64_t duration_ms; /* 0 for none */
    const char *at;      /* a time to come, or NULL for now */
    const char *until;   /* a time after that, or NULL */
    const char *reason;  /* or NULL */
};

/* Checks all but the target, so that a mistake can be told from a failure. */
bool action_check_request(const struct control_request *request, struct error *error);
bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error);

/* Lifts the target's pause, else its throttle, else its merge. `lifted->id` is 0 if it has none. */
bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error);
/* Cancels the target's controls that have not begun, and gives them. Free the list. */
bool action_cancel_planned(struct model *model, const struct target *target, const char *reason,
                           struct controls *cancelled, struct error *error);
