#include "cli/controlling.h"
#include "cli/with_model.h"
#include "model/control_effect.h"

#include <stdlib.h>

static bool print_remaining(struct model *model, struct error *error)
{
    const struct target all = target_of(TARGET_ALL, "");
    struct table table = {0};
    store_begin_read(model_store(model));
    controls_tabulate(model, model_present(model).now_ms, &all, &table);
    const bool read = store_end(model_store(model), error);
    if (table.cells.count) {
        output_line("Still in force:");
        table_print(&table);
    }
    return read;
}

/* For an operator who named no sender, and found nothing to lift or cancel. */
static bool suggest_senders(struct model *model, const struct target *target, bool planned,
                            struct error *error)
{
    struct controls controls = {0};
    store_begin_read(model_store(model));
    const int64_t now_ms = model_present(model).now_ms;
    controls_read_with_planned(model_store(model), now_ms, now_ms, &controls);
    const bool read = store_end(model_store(model), error);
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *control = &controls.list.items[i];
        if (control->sender.text[0] && target_equals(&control->target, target) &&
            (control->from_ms > now_ms) == planned)
            output_line("To %s the %s on %s, add --sender with that name.",
                        planned ? "cancel" : "lift", control_action_name(control->action),
                        control->sender.text);
    }
    free(controls.list.items);
    return read;
}

static bool lift(const struct invocation *invocation, struct model *model,
                 const struct resume_request *request, const char *title, struct error *error)
{
    struct control lifted;
    if (!action_resume(model, request, &lifted, error))
        return false;
    if (lifted.id) {
        output_line("Resumed %s: its %s is lifted.", title, control_action_name(lifted.action));
        control_print_uptake(model, lifted.id);
    } else {
        output_line("%s has no pause or throttle of its own in force in %s, and no mute or merge.",
                    title, invocation->db_path);
    }
    return lifted.id || request->sender || suggest_senders(model, &request->target, false, error);
}

static bool cancel(const struct invocation *invocation, struct model *model,
                   const struct resume_request *request, const char *title, struct error *error)
{
    struct controls cancelled;
    const bool done = action_cancel_planned(model, request, &cancelled, error);
    for (size_t i = 0; done && i < cancelled.list.count; i++) {
        const struct control *control = &cancelled.list.items[i];
        output_line("Cancelled the %s of %s %s.", control_action_name(control->action), title,
                    control_term(control).text);
    }
    if (done && cancelled.list.count)
        control_print_uptake(model, cancelled.list.items[0].id);
    else if (done)
        output_line("%s has no planned control of its own in %s.", title, invocation->db_path);
    free(cancelled.list.items);
    return done && (cancelled.list.count || request->sender ||
                    suggest_senders(model, &request->target, true, error));
}

static enum exit_status resume(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    struct resume_request request = {.sender = invocation_flag(invocation, "sender"),
                                     .reason = invocation_flag(invocation, "reason")};
    struct sender_filter sender = {0};
    if (!model_parse_target(model, invocation->operands.items[0], &request.target, &(bool){false},
                            error) ||
        (request.sender && !sender_filter_parse(request.sender, &sender, error)))
        return EXIT_USAGE;
    store_begin_read(model_store(model));
    const struct sentence title =
        sender_within(&sender, control_target_title(model, &request.target).text);
    if (!store_end(model_store(model), error) ||
        !(invocation_flag(invocation, "planned") ? cancel : lift)(invocation, model, &request,
                                                                  title.text, error))
        return EXIT_FAILED;
    return print_remaining(model, error) ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_WRITE, resume, error);
}

const struct command command_resume = {
    .name = "resume",
    .operands = "TARGET",
    .summary = "Lift a target's pause, else its throttle, mute or merge",
    .min_operands = 1,
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            {"sender", "SENDER", "lift this sender's control instead", 0, NULL},
            {"planned", NULL, "cancel its planned controls instead", 0, NULL},
            {"reason", "TEXT", "why, for the record", 0, NULL},
            {0},
        },
    .run = run,
};
