/* What each group of alerts has been or will be told, by the group's hash. All need a transaction.
 */
#pragma once

#include "base/mem.h"
#include "call/alert_state.h"
#include "store/history.h"

struct told_group {
    struct alert_state *state; /* NULL if nothing is remembered; else the caller frees it */
    int64_t call_id, at_ms;    /* of the first message of the latest notification */
};

/* Keeps the group's new state. Forgets the groups that were noted longest ago, to stay in bounds.
 */
void alert_group_note(struct store *store, int64_t group, const struct alert_state *state,
                      int64_t call_id, int64_t at_ms);
/* The call is lost or out of order, so its group, if it has one, must be told everything again. */
void alert_group_forget_call(struct store *store, int64_t call_id);
/* The same for a call that is not in the outbox, by the thread in its traits. */
void alert_group_forget_thread(struct store *store, uint32_t thread);
struct told_group alert_group_find(struct store *store, int64_t group);

struct stored_calls {
    ARRAY(struct stored_call) list;
};

/* Adds the group's waiting messages from `first_id` on. False if there are too many to read. */
bool alert_group_read_waiting(struct store *store, int64_t group, int64_t first_id,
                              struct stored_calls *calls);
