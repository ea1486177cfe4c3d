/* Operators' orders on queued calls, as rows. Whoever holds the lock carries them out. */
#pragma once

#include "base/mem.h"
#include "call/ids.h"
#include "store/controls.h"
#include "store/outbox.h"

enum order_action {
    ORDER_RETRY,
    ORDER_DROP,
    ORDER_PROMOTE,
    ORDER_ACTION_COUNT,
};

struct order_counts {
    int64_t calls;     /* that it changed */
    int64_t in_flight; /* that are dropped unless their attempt delivers them */
    int64_t spared; /* urgent ones that a drop left, or an app's that a retry via a webhook did */
    int64_t taken_apart; /* merged messages in doubt, whose members may now show twice */
};

struct order {
    int64_t id;
    int64_t at_ms;
    enum order_action action;
    struct phrase by;
    char reason[REASON_SIZE];
    /* Read back, it has its `id_count` but no `ids`, and a `pattern` is empty. */
    struct selection selection;
    bool with_urgent;    /* a drop takes urgent calls too */
    char via[NAME_SIZE]; /* the named webhook that a retry goes through, or empty */
    int64_t next_id;     /* the calls before this one have been looked at */
    int64_t done_ms;     /* NEVER until it is carried out */
    struct order_counts counts;
};

struct orders {
    ARRAY(struct order) list;
};

/* Who gives the orders that drop calls for having been dead too long. */
#define ORDER_BY_KEEP_DEAD "retry.keep_dead"

const char *order_action_name(enum order_action action);

/* Sets its id. */
void order_insert(struct store *store, struct order *order);
/* Replaces `orders` with those given in the range, oldest first. */
void orders_read(struct store *store, int64_t from_ms, int64_t to_ms, bool undone_only,
                 struct orders *orders);
bool order_find(struct store *store, int64_t id, struct order *order);

/* The first order that is not done, with its whole selection; else NULL. One free releases it. */
struct order *order_next(struct store *store);
/* Adds to its counts. A `next_id` of NEVER marks it done. */
void order_advance(struct store *store, int64_t id, int64_t next_id, struct order_counts more,
                   int64_t at_ms);

/* Adds the first calls that died before `before_ms`, within the limit. */
void orders_find_long_dead(struct store *store, int64_t before_ms, struct slice limit,
                           struct call_ids *ids);
/* Records that so many were dropped. Those of one hour share a row. */
void orders_note_long_dead(struct store *store, int64_t count, int64_t before_ms, int64_t at_ms);
