/* What an order would change, for an operator to see before giving it, and what it did. */
#pragma once

#include "model/wording.h"
#include "store/orders.h"

enum {
    ORDER_SAMPLE_SIZE = 5,
};

struct order_plan {
    struct order order;
    struct call_ids ids;   /* of the calls that it would change; free its list */
    int64_t waiting, dead; /* among those */
    int64_t urgent;        /* likewise */
    int64_t in_doubt;      /* dead ones that may have been carried out */
    int64_t taken_apart;   /* merged messages that may have been posted, and that a drop splits */
    int64_t spared;        /* calls that it selects and would leave */
};

/* Makes them rise, each once, as a selection needs. */
void call_ids_sort(struct call_ids *ids);

/*
 * Narrows the order to the calls that it selects now, and its target to the one that they share.
 * Calls that come while the operator thinks are then left alone. It begins its own transactions.
 */
bool order_plan_make(struct store *store, const struct order *order, struct order_plan *plan,
                     struct error *error);
/* Fills `ids` with a few of its calls, evenly spread, and gives how many. */
size_t order_plan_sample(const struct order_plan *plan, int64_t ids[ORDER_SAMPLE_SIZE]);

/* A whole sentence on the merged messages that the order would take apart; or empty. */
struct sentence order_plan_warning(const struct order_plan *plan);

/* "dropped" */
const char *order_past_tense(enum order_action action);
/* "call 7", or "829 calls older than 30s from 10.0.0.7" */
struct sentence order_subject(const struct order *order);
/* Whole sentences on the calls that it left or put at risk, each after a space; or empty. */
struct sentence order_remarks(enum order_action action, const struct order_counts *counts);
