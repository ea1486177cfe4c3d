/* What an operator's retry, drop or promotion does to queued calls. */
#pragma once

#include "core/core.h"
#include "store/orders.h"

/* Whether the order leaves a call that it selects. */
bool order_spares(const struct order *order, const struct queued_call *queued);
/* Whether a dead call may show twice if the order retries it. */
bool order_may_double(const struct order *retry, const struct queued_call *dead);

struct queued_calls {
    ARRAY(struct queued_call) list;
};

/*
 * Carries the order out on the calls that it selects, which are one call or members of one merged
 * message, and adds to `counts`. `message` is all of that message's members, or empty. A drop of a
 * dead call is not counted here, but when its CHANGE_DISCARD is written.
 */
void core_obey(struct core *core, const struct order *order, const struct queued_calls *selected,
               const struct queued_calls *message, struct order_counts *counts);
/* Drops a call if it is dead by the time that the change is written. */
void core_discard(struct core *core, int64_t id);

enum order_result {
    ORDER_CHANGED,
    ORDER_DEFERRED, /* the call is in flight, and is dropped unless that attempt delivers it */
    ORDER_ABSENT,   /* the call is not waiting */
};

/* Drops a waiting call. Only its id, facts and sender are read. */
enum order_result core_drop(struct core *core, const struct stored_call *stored);
