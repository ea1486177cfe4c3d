#include "actions/actions.h"

#include "base/clock.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

/* Under sudo, the person who ran it. */
static struct phrase operator_name(void)
{
    const char *behind_sudo = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
    const struct passwd *user = getpwuid(getuid());
    if (behind_sudo && *behind_sudo)
        return phrase_of("%s", behind_sudo);
    return user ? phrase_of("%s", user->pw_name) : phrase_of("uid %u", (unsigned)getuid());
}

bool action_is_possible(struct model *model, struct error *error)
{
    struct store *store = model_store(model);
    store_begin_read(store);
    const enum origin origin = record_read(store).origin;
    if (!store_end(store, error))
        return false;
    if (origin != ORIGIN_GATEWAY)
        return FAIL(error,
                    "%s is past history, which no gateway obeys; name the gateway's with --db",
                    store_path(store));
    return store_is_writable(store) ||
           FAIL(error, "you may not write to %s; run this as its owner, or join its group",
                store_path(store));
}

static bool check_reason(const char *reason, struct error *error)
{
    return !reason || strlen(reason) < REASON_SIZE ||
           FAIL(error, "the reason is too long; it may have %d bytes", REASON_SIZE - 1);
}

bool action_check_request(const struct control_request *request, struct error *error)
{
    struct throttle throttle;
    struct phrase kept;
    if (request->action == CONTROL_THROTTLE && !TEXT_COPY(kept.text, request->rate))
        return FAIL(error, "'%s' is too long to be a rate", request->rate);
    return check_reason(request->reason, error) &&
           (request->action == CONTROL_PAUSE || throttle_parse(request->rate, &throttle, error));
}

static int64_t begin_action(struct store *store)
{
    store_begin_write(store, true);
    const struct record record = record_read(store);
    return record_now_ms(&record);
}

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error)
{
    if (!action_check_request(request, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = begin_action(store);
    *control = (struct control){
        .target = request->target,
        .action = request->action,
        .from_ms = now_ms,
        .until_ms = request->duration_ms ? now_ms + request->duration_ms : NEVER,
        .by = operator_name(),
    };
    TEXT_COPY(control->rate.text, request->rate);
    TEXT_COPY(control->reason, request->reason);
    control_insert(store, control);
    return store_end(store, error);
}

bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error)
{
    if (!check_reason(reason, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = begin_action(store);
    struct controls controls = {0};
    controls_read(store, now_ms, NEVER, &controls);
    *lifted = (struct control){0};
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *control = &controls.list.items[i];
        if (target_equals(&control->target, target) &&
            (!lifted->id || control->action == CONTROL_PAUSE))
            *lifted = *control;
    }
    free(controls.list.items);
    if (lifted->id)
        control_lift(store, lifted->id, now_ms, operator_name().text, reason ? reason : "");
    return store_end(store, error);
}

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
        .at_ms = begin_action(store),
        .action = action,
        .by = operator_name(),
        .selection = *selection,
        .done_ms = NEVER,
    };
    order->selection.last_id = min_i64(selection->last_id, record_read(store).last_call_id);
    order_insert(store, order);
    return store_end(store, error) && action_order_progress(model, order, error);
}
