/* A merged message that Google fails goes again in halves, until only the call at fault is left. */
#pragma once

#include "core/call.h"

/* How large a merged message may be. */
struct message_bounds {
    struct message_size size;
    int64_t members;
    int64_t last_id; /* of a member */
};

/* For the message that this call is about to carry. */
struct message_bounds halving_bounds(const struct core *core, const struct call *first);
/* Tells the engine what a 500 for this attempt would mean. */
void halving_prepare(const struct core *core, struct attempt *attempt);
/* Learns from an attempt's reply. Gives true if the call's members are to go again, in halves. */
bool halving_note_reply(struct core *core, struct call *call, const struct reply *reply,
                        enum end_reason end_reason);
/* Forgets what was learned long ago. */
void halving_sweep(struct core *core);
