#include "actions/orders.h"

#include "base/clock.h"
#include "journal/orders.h"
#include "journal/recovery.h"
#include "store/db/lock.h"
#include "store/settings.h"

/* With no gateway, a core that sends nothing carries out the orders, at one instant. */
struct stand_in {
    struct journal *journal;
    struct instant now;
};

static struct instant stand_in_now(void *context)
{
    return ((const struct stand_in *)context)->now;
}

static void stand_in_record(void *context, const struct change *change)
{
    journal_add_change(((const struct stand_in *)context)->journal, change);
}

/* Orders that an earlier gateway left undone go first. A starting gateway takes over. */
static bool carry_out_orders(struct store *store, struct error *error)
{
    static const struct core_driver driver = {.now = stand_in_now, .record = stand_in_record};
    struct config *config = config_new();
    store_begin_write(store, true);
    const struct record record = record_read(store);
    settings_load(store, NEVER, config);
    bool going = store_end(store, error);

    struct stand_in stand_in = {.now = {clock_steady_us(), record_now_ms(&record)}};
    struct core *core = core_new(&(struct core_setup){&driver, &stand_in, config, 0, 0});
    struct journal *journal = stand_in.journal = journal_new(store, core);
    going = going && recovery_load(store, core, journal, config, error);
    for (bool more = true; more && going && !store_is_claimed(store);) {
        orders_step(store, core, journal, 0, &(struct order){0});
        more = journal_has_order_step(journal);
        if (!more)
            journal_add_sample(journal, stand_in.now.ms, NULL);
        going = journal_flush(journal, error);
    }
    journal_free(journal);
    core_free(core);
    config_free(config);
    if (going && !store_is_claimed(store))
        going = outbox_scrub(store, error);
    return going || store_is_claimed(store);
}

bool action_order_progress(struct model *model, struct order *order, struct error *error)
{
    struct store *store = model_store(model);
    if (store_borrow_lock(store)) {
        const bool done = carry_out_orders(store, error);
        store_unlock(store);
        if (!done)
            return false;
    }
    store_begin_read(store);
    order_find(store, order->id, order);
    return store_end(store, error);
}

bool action_order(struct model *model, struct order *order, struct error *error)
{
    if (!action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    order->at_ms = action_begin(store);
    order->by = action_operator();
    order->done_ms = NEVER;
    order->selection.last_id = min_i64(order->selection.last_id, record_read(store).last_call_id);
    order_insert(store, order);
    return store_end(store, error) && action_order_progress(model, order, error);
}
