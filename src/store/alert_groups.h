/* What is remembered of Alertmanager's groups, each known by a hash. All need a transaction. */
#pragma once

#include "base/mem.h"
#include "store/history.h"

enum {
    /* The same body within this time is a retry. Later, it is a reminder. */
    ALERT_RETRY_MS = 60 * 1000,
};

/* Keeps the hash of a group's latest body, and forgets a few that are too old to matter. */
void alert_group_note(struct store *store, int64_t group, int64_t body, int64_t call_id,
                      int64_t at_ms);
/* A call was not delivered, so nothing counts as a repeat in its group, if it has a group. */
void alert_group_forget_call(struct store *store, int64_t call_id);
/* The first call that this body became, if it is the group's latest and recent enough; else 0. */
int64_t alert_group_find_repeat(struct store *store, int64_t group, int64_t body, int64_t now_ms);

struct stored_calls {
    ARRAY(struct stored_call) list;
};

/* Adds the group's waiting messages from `first_id` on, at most its newest 10,000. */
void alert_group_read_waiting(struct store *store, int64_t group, int64_t first_id,
                              struct stored_calls *calls);
