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
    const char *rate;   /* of a throttle */
    const char *sender; /* unless the flags name a sender; may be NULL */
    const given_flags *flags;
};

/* Gives the control that would be set now, and sets nothing. It does not check the target. */
bool action_preview(const struct control_request *request, struct control *control,
                    struct error *error);
bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error);

/*
 * Whose controls to lift. With no sender: the target's that name none. With a sender: those set in
 * the same words, or failing that, those on senders whom the words take in.
 */
struct resume_request {
    struct target target;
    const char *sender, *reason; /* each may be NULL */
};

/* Lifts the pause, else the throttle, else the mutes, else the merge. `lifted->id` is 0 if none. */
bool action_resume(struct model *model, const struct resume_request *request,
                   struct control *lifted, struct error *error);
/* Cancels the controls that have not begun, and gives them. Free the list. */
bool action_cancel_planned(struct model *model, const struct resume_request *request,
                           struct controls *cancelled, struct error *error);
