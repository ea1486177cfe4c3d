#include "actions/controls.h"

#include "base/clock.h"
#include "base/timestamp.h"

#include <stdlib.h>

static bool read_times(const struct control_request *request, int64_t now_ms,
                       struct control *control, struct error *error)
{
    control->from_ms = now_ms;
    if (request->at && !timestamp_parse_ahead(request->at, now_ms, &control->from_ms, error))
        return FAIL(error, "--at: %s", error->message);
    if (control->from_ms < now_ms)
        return FAIL(error, "--at: '%s' is in the past", request->at);
    control->planned_ms = control->from_ms > now_ms ? now_ms : 0;

    control->until_ms = request->duration_ms ? control->from_ms + request->duration_ms : NEVER;
    if (!request->until)
        return true;
    if (request->duration_ms)
        return FAIL(error, "give --for or --until, not both");
    if (!timestamp_parse_ahead(request->until, control->from_ms, &control->until_ms, error))
        return FAIL(error, "--until: %s", error->message);
    return control->until_ms > control->from_ms ||
           FAIL(error, "--until: '%s' is not after the start, which is %s", request->until,
                timestamp_local(control->from_ms, "%F %T").text);
}

static bool read_request(const struct control_request *request, int64_t now_ms,
                         struct control *control, struct error *error)
{
    *control = (struct control){.target = request->target,
                                .action = request->action,
                                .taken_ms = NEVER,
                                .lifted_ms = NEVER,
                                .lift_taken_ms = NEVER};
    TEXT_COPY(control->reason, request->reason);
    if (!TEXT_COPY(control->rate.text, request->rate))
        return FAIL(error, "'%s' is too long to be a rate", request->rate);
    if (request->action == CONTROL_THROTTLE &&
        !throttle_parse(request->rate, &control->throttle, error))
        return false;
    return action_check_reason(request->reason, error) &&
           read_times(request, now_ms, control, error);
}

bool action_check_request(const struct control_request *request, struct error *error)
{
    struct control control;
    return read_request(request, clock_wall_ms(), &control, error);
}

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error)
{
    if (!action_check_request(request, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    if (read_request(request, action_begin(store), control, error)) {
        control->by = action_operator();
        control_insert(store, control);
    } else {
        store_abort(store, error);
    }
    return store_end(store, error);
}

/* Leaves in `controls` the target's that are planned, or else those in force of the first kind. */
static void choose_lifted(struct controls *controls, const struct target *target, bool planned,
                          int64_t now_ms)
{
    struct control *items = controls->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < controls->list.count; i++) {
        if (!target_equals(&items[i].target, target) || (items[i].from_ms > now_ms) != planned)
            continue;
        if (!planned && kept && items[i].action < items[0].action)
            kept = 0;
        if (planned || !kept || items[i].action == items[0].action)
            items[kept++] = items[i];
    }
    controls->list.count = kept;
}

static bool lift(struct model *model, const struct target *target, bool planned, const char *reason,
                 struct controls *lifted, struct error *error)
{
    *lifted = (struct controls){0};
    if (!action_check_reason(reason, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = action_begin(store);
    controls_read(store, now_ms, NEVER, lifted);
    choose_lifted(lifted, target, planned, now_ms);
    for (size_t i = 0; i < lifted->list.count; i++)
        control_lift(store, lifted->list.items[i].id, now_ms, action_operator().text,
                     reason ? reason : "");
    return store_end(store, error);
}

bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error)
{
    struct controls all;
    const bool done = lift(model, target, false, reason, &all, error);
    *lifted = all.list.count ? all.list.items[all.list.count - 1] : (struct control){0};
    free(all.list.items);
    return done;
}

bool action_cancel_planned(struct model *model, const struct target *target, const char *reason,
                           struct controls *cancelled, struct error *error)
{
    return lift(model, target, true, reason, cancelled, error);
}
