/* Giving orders on queued calls. */
#pragma once

#include "actions/actions.h"
#include "store/orders.h"

/*
 * Gives an order for calls that are in the outbox now. Set its action, selection, reason and
 * with_urgent. With no gateway running it is carried out at once; otherwise ask for its progress.
 */
bool action_order(struct model *model, struct order *order, struct error *error);
/* Reads the order back, as far as it has got. */
bool action_order_progress(struct model *model, struct order *order, struct error *error);
