/*
 * Which calls share an attempt. A merged message is carried by its first member, and an edit by
 * the last edit that replaces it. Members stay together only while they may have been carried out;
 * otherwise they go back to their lane, and the next slot gathers afresh.
 */
#pragma once

#include "core/call.h"

/* Whether a backlog at the call's place can be merged, now or once it is old enough. */
bool merging_is_on(const struct core *core, const struct call *call);
/* The call has just been given that attempt. Gives the call that is to carry it. */
struct call *merging_gather(struct core *core, struct call *call, struct attempt *attempt);
/* Adds a call that is in no lane to the carrier's members. */
void merging_join(struct core *core, struct call *carrier, struct call *member);
/* Puts the members, if it has any, back in their lane. */
void merging_release(struct core *core, struct call *carrier);
/* Learns from how a new message ended. Gives true if its members are to go again, in halves. */
bool merging_should_halve(struct core *core, const struct call *call, const struct reply *reply);
/* Forgets what was learned long ago. */
void merging_sweep(struct core *core);
