/* Joins gateway/notify to the rest of the gateway. */
#pragma once

#include "gateway/state.h"

/* Makes the destinations and the lookout. Comes before recovery, in which calls can die. */
bool notifying_open(struct gateway *gateway, const char *url, struct error *error);
/* After the gateway's settings and webhooks have changed. */
void notifying_configure(struct gateway *gateway, const char *url);
/* At each tick. Call gateway_advance next. */
void notifying_tick(struct gateway *gateway);
/* For a stop: tells all that is still untold, without waiting for the minute. */
void notifying_tell_all(struct gateway *gateway);
