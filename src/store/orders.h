/* Operators' orders on queued calls, as rows. The holder of the lock carries out the orders. */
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

/* How an operator came by an order's ids. The record holds these numbers. */
enum chosen_by {
    CHOSEN_BY_ID,
    CHOSEN_BY_LIST,
    CHOSEN_BY_SENDER,
    CHOSEN_BY_LIKENESS,
    CHOSEN_BY_FILTER,
    CHOSEN_BY_COUNT,
};

struct order_counts {
    int64_t calls;     /* calls that the order changed */
    int64_t in_flight; /* calls to be dropped unless their attempt succeeds */
    int64_t spared; /* urgent calls that a drop left, or calls that cannot take a retry's token */
    int64_t taken_apart; /* merged messages in doubt, whose members may now show twice */
};

struct order {
    int64_t id;
    int64_t at_ms;
    enum order_action action;
    struct phrase by;
    char reason[REASON_SIZE];
    /* In an order that is read back, `ids` is NULL and any `pattern` is empty. */
    struct selection selection;
    enum chosen_by chosen_by;
    bool with_urgent;    /* a drop takes urgent calls too */
    char via[NAME_SIZE]; /* the named webhook that a retry goes through, or empty */
    bool has_token;      /* a retry gives its calls a fresh bearer token */
    struct sealed token; /* that token; it is not read back */
    int64_t next_id;     /* calls with lower ids have been looked at */
    int64_t done_ms;     /* NEVER until the order is carried out */
    struct order_counts counts;
};

struct orders {
    ARRAY(struct order) list;
};

/* Who gives the orders that drop calls for having been dead too long. */
#define ORDER_BY_KEEP_DEAD "retry.keep_dead"

const char *order_action_name(enum order_action action);

/* Inserts the order and sets order->id. */
void order_insert(struct store *store, struct order *order);
/* Fills `orders` with the orders given in the range, oldest first. */
void orders_read(struct store *store, int64_t from_ms, int64_t to_ms, bool undone_only,
                 struct orders *orders);
bool order_find(struct store *store, int64_t id, struct order *order);

/* Returns the first unfinished order with its whole selection, or NULL. Release with free. */
struct order *order_next(struct store *store);
/* Adds to the order's counts. A `next_id` of NEVER marks the order done, and erases its token. */
void order_advance(struct store *store, int64_t id, int64_t next_id, struct order_counts more,
                   int64_t at_ms);

/* Adds the first calls that died before `before_ms`, within the limit. */
void orders_find_long_dead(struct store *store, int64_t before_ms, struct slice limit,
                           struct call_ids *ids);
/* Records that `count` long-dead calls were dropped. The drops of one hour share a row. */
void orders_note_long_dead(struct store *store, int64_t count, int64_t before_ms, int64_t at_ms);
