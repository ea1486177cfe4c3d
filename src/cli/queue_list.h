/* What `queue list` and `queue show` print. All of it needs a transaction. */
#pragma once

#include "model/call_groups.h"
#include "model/order_plan.h"

struct queue_format {
    bool json, text;
    enum grouping grouping;
};

void queue_print_list(struct model *model, const struct selection *selection,
                      struct queue_format format);
/* A few of the plan's calls, on standard error. */
void queue_print_sample(struct model *model, const struct order_plan *plan, bool with_text);
/* False if the record has no such call. */
bool queue_print_story(struct model *model, int64_t call_id, struct queue_format format);
