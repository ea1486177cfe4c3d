/* Which waiting calls a pause or throttle on their sender holds, and whose calls wait behind them.
 */
#pragma once

#include "model/wording.h"

enum {
    /* A held sender's rate of posting is measured over this long. */
    HELD_LATELY_MS = 10000,
};

/* The waiting calls that one sender's control holds. */
struct held_calls {
    const struct control *control;
    int64_t calls, came_lately;
    int64_t oldest_ms;
};

/* A call that waits behind another sender's held call in its conversation. */
struct blocked_call {
    int64_t id, behind_id;
    struct phrase sender;
    const struct control *control; /* that holds the call `behind_id` */
};

struct held_senders {
    ARRAY(struct held_calls) held;      /* in the order of their oldest calls */
    ARRAY(struct blocked_call) blocked; /* oldest first */
};

/*
 * The sender's own control that holds such a call: the pause that ends last, else the slowest
 * throttle. NULL if none does.
 */
const struct control *sender_restraint(const struct snapshot *snapshot, const struct place *place,
                                       const char *sender, bool urgent);

/*
 * Judges by the row's oldest calls, and makes no query unless a sender's control bears on the row.
 * Needs a transaction.
 */
struct held_senders held_senders_find(struct model *model, const struct snapshot *snapshot,
                                      const struct row *row);
void held_senders_release(struct held_senders *senders);

/* "the pause on cron in ops" */
struct sentence restraint_title(const struct model *model, const struct snapshot *snapshot,
                                const struct control *control);
/* "behind call 7 of its conversation, held by the pause on cron in ops" */
struct sentence blocked_call_story(const struct model *model, const struct snapshot *snapshot,
                                   const struct blocked_call *call);
