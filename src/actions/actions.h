/* What an operator can change, for the commands and the console alike. */
#pragma once

#include "model/model.h"
#include "store/controls.h"
#include "store/orders.h"

struct control_request {
    enum control_action action;
    struct target target;
    const char *rate;    /* of a throttle */
    int64_t duration_ms; /* 0 for until resumed */
    const char *reason;  /* or NULL */
};

/* Fails, saying why, unless controls can be written to this database. */
bool action_is_possible(struct model *model, struct error *error);
/* Checks the rate and the reason, so that a mistake can be told from a failure. */
bool action_check_request(const struct control_request *request, struct error *error);

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error);
/* Lifts the target's pause or, if it has none, its throttle. `lifted->id` is 0 if it has neither.
 */
bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error);

/*
 * Gives an order for calls that are in the outbox now. With no gateway running it is carried out
 * at once; otherwise see action_order_progress.
 */
bool action_order(struct model *model, enum order_action action, const struct selection *selection,
                  struct order *order, struct error *error);
/* Brings the order's done_ms and calls up to date. */
bool action_order_progress(struct model *model, struct order *order, struct error *error);
