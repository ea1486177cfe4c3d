#include "console/orders.h"

#include "actions/orders.h"
#include "console/controls.h"
#include "model/wording.h"

#include <inttypes.h>

static bool give_order(struct console *console, const struct prompt *prompt,
                       enum order_action action, struct error *error)
{
    struct selection selection = selection_of_all();
    selection.target = prompt->target;
    selection.first_id = selection.last_id = prompt->call_id;
    selection.ids = &prompt->call_id;
    selection.id_count = 1;
    struct order order = {.action = action, .selection = selection, .with_urgent = true};
    if (!action_order(console->model, &order, error))
        return false;
    if (order.done_ms == NEVER)
        console_notify(console, ROLE_CONTROL, "Asked the gateway to %s call %" PRId64 ".",
                       order_action_name(action), prompt->call_id);
    else
        console_notify(console, ROLE_CONTROL, "Call %" PRId64 " %s.", prompt->call_id,
                       !order.counts.calls     ? "had already moved on"
                       : action == ORDER_RETRY ? "waits again"
                                               : "is dropped");
    controls_expect_change(console);
    return true;
}

static bool accept_retry(struct console *console, const struct prompt *prompt, struct error *error)
{
    return give_order(console, prompt, ORDER_RETRY, error);
}

static bool accept_drop(struct console *console, const struct prompt *prompt, struct error *error)
{
    return give_order(console, prompt, ORDER_DROP, error);
}

static bool note_fate(void *end_reason, const struct queued_call *queued)
{
    *(enum end_reason *)end_reason = queued->end_reason;
    return false;
}

/* Goes by the call as it is now, which the screen may be a moment behind. */
static bool check_call(struct store *store, int64_t call_id, enum order_action action,
                       struct stored_call *call, enum end_reason *end_reason, struct error *error)
{
    struct selection selection = selection_of_all();
    selection.first_id = selection.last_id = call_id;
    store_begin_read(store);
    const bool found = call_find(store, call_id, call);
    outbox_each(store, &selection, note_fate, end_reason);
    if (!store_end(store, error))
        return false;
    if (!found)
        return FAIL(error, "No call is selected.");
    if (!call->facts.queued)
        return FAIL(error, "Call %" PRId64 " is relayed: only its caller can end or repeat it.",
                    call_id);
    return call->outcome == OUTCOME_DEAD ||
           (call->outcome == OUTCOME_WAITING && action == ORDER_DROP) ||
           FAIL(error, "Call %" PRId64 " is %s, so there is nothing to %s.", call_id,
                outcome_name(call->outcome), order_action_name(action));
}

void orders_ask(struct console *console, int64_t action)
{
    static const struct prompt_kind kinds[] = {
        [ORDER_RETRY] = {"y retries it, any other key cancels:", true, NULL, accept_retry, false},
        [ORDER_DROP] = {"y drops it, any other key cancels:", true, NULL, accept_drop, false},
    };
    struct stored_call call;
    enum end_reason end_reason = END_NONE;
    struct error error;
    if (!check_call(model_store(console->model), console_page(console)->call_id,
                    (enum order_action)action, &call, &end_reason, &error)) {
        console_notify(console, ROLE_WARNING, "%s", error.message);
        return;
    }
    const struct target target = call_target(&call);
    console_prompt(
        console, &kinds[action], "%s call %" PRId64 " to %s?%s",
        action == ORDER_RETRY ? "Retry" : "Drop", call.id, console_title(console, &target),
        action == ORDER_DROP        ? " Its request is erased for good."
        : end_reason == END_UNKNOWN ? " It may have been carried out, so this may double it."
                                    : "")
        ->target = target;
}
