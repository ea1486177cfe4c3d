/* Compares a notification with what its space was told before. */
#pragma once

#include "gateway/webhooks/alertmanager.h"

/*
 * Sets each alert's `is_told` and the group's `vanished`. `told` is NULL if nothing was told.
 * Returns the new state once the notification is told too, with a `since_id` of 0.
 */
struct alert_state *alert_changes_find(struct alert_notification *notification,
                                       const struct alert_state *told);
/* After alert_changes_find: whether the notification would tell nothing more than `told`. */
bool alert_changes_are_none(const struct alert_group *group, const struct alert_state *told,
                            const struct alert_state *next);
