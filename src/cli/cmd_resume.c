#include "base/clock.h"
#include "cli/controlling.h"
#include "cli/output.h"
#include "cli/with_model.h"

#include <stdlib.h>

static bool print_remaining(struct model *model, struct error *error)
{
    struct controls controls = {0};
    store_begin_read(model_store(model));
    const int64_t now_ms = model_present(model).now_ms;
    controls_read(model_store(model), now_ms, NEVER, &controls);
    if (controls.list.count) {
        output_line("Still in force:");
        controls_print(&controls, now_ms);
    }
    free(controls.list.items);
    return store_end(model_store(model), error);
}

static enum exit_status resume(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    const char *typed = invocation->operands.items[0];
    struct target target;
    struct control lifted;
    if (!model_parse_target(model, typed, &target, &(bool){false}, error))
        return EXIT_USAGE;
    if (!action_resume(model, &target, invocation_flag(invocation, "reason"), &lifted, error))
        return EXIT_FAILED;

    char *title = control_target_title(typed, &target);
    if (lifted.id) {
        output_line("Resumed %s: its %s is lifted.", title, control_action_name(lifted.action));
        control_print_uptake(model, lifted.id);
    } else {
        output_line("%s has no pause or throttle of its own in %s.", title, invocation->db_path);
    }
    free(title);
    return print_remaining(model, error) ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_WRITE, resume, error);
}

const struct command command_resume = {
    .name = "resume",
    .operands = "TARGET",
    .summary = "Lift a target's pause or, if it has none, its throttle",
    .min_operands = 1,
    .max_operands = 1,
    .flags = control_flags + 1,
    .run = run,
};
