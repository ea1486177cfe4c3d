#include "actions/controls.h"

#include "base/clock.h"

#include <stdlib.h>

bool action_check_request(const struct control_request *request, struct error *error)
{
    struct throttle throttle;
    struct phrase kept;
    if (request->action == CONTROL_THROTTLE && !TEXT_COPY(kept.text, request->rate))
        return FAIL(error, "'%s' is too long to be a rate", request->rate);
    return action_check_reason(request->reason, error) &&
           (request->action != CONTROL_THROTTLE || throttle_parse(request->rate, &throttle, error));
}

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error)
{
    if (!action_check_request(request, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = action_begin(store);
    *control = (struct control){
        .target = request->target,
        .action = request->action,
        .from_ms = now_ms,
        .until_ms = request->duration_ms ? now_ms + request->duration_ms : NEVER,
        .by = action_operator(),
    };
    TEXT_COPY(control->rate.text, request->rate);
    TEXT_COPY(control->reason, request->reason);
    control_insert(store, control);
    return store_end(store, error);
}

bool action_resume(struct model *model, const struct target *target, const char *reason,
                   struct control *lifted, struct error *error)
{
    if (!action_check_reason(reason, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = action_begin(store);
    struct controls controls = {0};
    controls_read(store, now_ms, NEVER, &controls);
    *lifted = (struct control){0};
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *control = &controls.list.items[i];
        if (target_equals(&control->target, target) &&
            (!lifted->id || control->action < lifted->action))
            *lifted = *control;
    }
    free(controls.list.items);
    if (lifted->id)
        control_lift(store, lifted->id, now_ms, action_operator().text, reason ? reason : "");
    return store_end(store, error);
}
