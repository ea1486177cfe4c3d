/*
 * Which calls share an attempt. A merged message is carried by its first member, and an edit by
 * the last edit that replaces it. Members stay together only while they may have been carried out;
 * otherwise they wait again, and the next slot gathers afresh.
 */
#pragma once

#include "core/call.h"

/* Whether a backlog at the call's place can be merged, now or once the backlog is long enough. */
bool merging_is_on(const struct core *core, const struct call *call);
/* Gathers members for an attempt that has just begun. Returns the call that is to carry them. */
struct call *merging_gather(struct core *core, struct attempt *attempt);
/* Adds a waiting call to the carrier's members. */
void merging_join(struct core *core, struct call *carrier, struct call *member);
/*
 * Makes the members, if there are any, wait as calls of their own. A merged message's doubt ends
 * with the message, so the members may show twice. Another change must follow, to be committed
 * with.
 */
void merging_release(struct core *core, struct call *carrier);
/* Whether the members must go again as the same message, if the carrier goes again. */
bool merging_must_stay(const struct call *carrier);
/* Forgets the storms that are over. */
void merging_sweep(struct core *core);
