/* Giving orders on queued calls. */
#pragma once

#include "actions/actions.h"
#include "store/orders.h"

/*
 * Gives an order for calls that are in the outbox now. With no gateway running it is carried out
 * at once; otherwise see action_order_progress.
 */
bool action_order(struct model *model, enum order_action action, const struct selection *selection,
                  struct order *order, struct error *error);
/* Brings the order's done_ms and calls up to date. */
bool action_order_progress(struct model *model, struct order *order, struct error *error);
