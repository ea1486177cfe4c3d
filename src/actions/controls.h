/* Setting and lifting controls. */
#pragma once

#include "actions/actions.h"
#include "store/controls.h"

struct control_request {
    enum control_action action;
    struct target target;
    const char *rate;    /* of a throttle */
    int64_t duration_ms; /* 0 for until resumed */
    const char *reason;  /* or NULL */
};

/* Checks the rate and the reason, so that a mistake can be told from a failure. */
bool action_check_request(const struct control_request *request, struct error *error);

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error);
/* Lifts the target's pause or, if it has none, its throttle. `lifted->id` is 0 if it has neither.
 */
bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error);
