#include "actions/orders.h"

#include "base/clock.h"

#include <stdlib.h>

struct resurvey {
    struct recorder *recorder;
    int64_t at_ms;
};

static bool survey_call(void *context, const struct queued_call *queued)
{
    const struct resurvey *resurvey = context;
    if (queued->call.outcome == OUTCOME_WAITING)
        recorder_survey(resurvey->recorder, &queued->call.facts.place,
                        &(struct lane_status){.oldest_ms = queued->call.accepted_ms},
                        resurvey->at_ms);
    return true;
}

/* Orders that an earlier gateway left undone go first. */
static void carry_out_orders(struct store *store)
{
    struct recorder *recorder = recorder_new(store);
    const struct record record = record_read(store);
    struct resurvey resurvey = {recorder, record_now_ms(&record)};
    struct orders orders = {0};
    struct call_ids revived = {0};
    orders_read(store, 0, NEVER, true, &orders);
    for (size_t i = 0; i < orders.list.count; i++)
        order_carry_out(store, recorder, &orders.list.items[i], NULL, resurvey.at_ms, &revived);

    const struct selection all = selection_of_all();
    outbox_each(store, &all, survey_call, &resurvey);
    recorder_sample(recorder, resurvey.at_ms);
    recorder_flush(recorder);
    recorder_free(recorder);
    free(orders.list.items);
    free(revived.list.items);
}

bool action_order_progress(struct model *model, struct order *order, struct error *error)
{
    struct store *store = model_store(model);
    if (!store_locked_by_another(store) && store_try_lock(store)) {
        store_begin_write(store, true);
        carry_out_orders(store);
        const bool done = store_end(store, error) && outbox_scrub(store, error);
        store_unlock(store);
        if (!done)
            return false;
    }

    struct orders orders = {0};
    store_begin_read(store);
    orders_read(store, order->at_ms, order->at_ms, false, &orders);
    for (size_t i = 0; i < orders.list.count; i++)
        if (orders.list.items[i].id == order->id)
            *order = orders.list.items[i];
    free(orders.list.items);
    return store_end(store, error);
}

bool action_order(struct model *model, enum order_action action, const struct selection *selection,
                  struct order *order, struct error *error)
{
    if (!action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    *order = (struct order){
        .at_ms = action_begin(store),
        .action = action,
        .by = action_operator(),
        .selection = *selection,
        .done_ms = NEVER,
    };
    order->selection.last_id = min_i64(selection->last_id, record_read(store).last_call_id);
    order_insert(store, order);
    return store_end(store, error) && action_order_progress(model, order, error);
}
