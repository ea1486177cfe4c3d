#include "cli/controlling.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/output.h"
#include "cli/with_model.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    UPTAKE_WAIT_US = 2 * US_PER_S,
    UPTAKE_POLL_US = 5 * US_PER_MS,
};

const struct flag control_flags[] = {
    {"for", "DURATION", "lift it after this long, such as 10m", 0, NULL},
    {"reason", "TEXT", "why, for the record", 0, NULL},
    {0},
};

void control_print_uptake(struct model *model, int64_t control_id)
{
    struct store *store = model_store(model);
    const int64_t until_us = clock_steady_us() + UPTAKE_WAIT_US;
    struct present present;
    struct error unreadable;
    bool taken;
    do {
        usleep(UPTAKE_POLL_US);
        store_begin_read(store);
        present = model_present(model);
        taken = control_is_taken(store, control_id);
    } while (store_end(store, &unreadable) && !taken && present.running &&
             clock_steady_us() < until_us);

    output_line("Written to %s; %s.", store_path(store),
                taken ? "the gateway took it"
                : present.running || present.hung
                    ? "the gateway has not taken it yet"
                    : "no gateway is running, and the next will take it");
}

void warn_of_unseen(const struct target *target)
{
    log_line(LOG_LEVEL_WARNING, "no call to %s has been seen yet; check its spelling",
             target->name);
}

char *control_target_title(const char *typed, const struct target *target)
{
    return strcmp(typed, target->name) == 0 ? mem_text(typed)
                                            : mem_format("%s (%s)", typed, target->name);
}

void controls_print(const struct controls *controls, int64_t now_ms)
{
    struct table table = {.alignment = "lllll"};
    table_titles(&table, (const char *const[]){"CONTROL", "TARGET", "LEFT", "BY", "REASON"});
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct control *control = &controls->list.items[i];
        table_cell(&table, "%s%s%s", control_action_name(control->action),
                   *control->rate.text ? " " : "", control->rate.text);
        table_cell(&table, "%s", control->target.name);
        table_cell(&table, "%s",
                   control->until_ms == NEVER ? "until resumed"
                                              : duration_brief(control->until_ms - now_ms).text);
        table_cell(&table, "%s", control->by.text);
        table_cell(&table, "%s", control->reason);
    }
    table_print(&table);
}

/* All but the target, which may be a label and so needs the database. */
static bool read_request(const struct invocation *invocation, struct control_request *request,
                         struct error *error)
{
    const bool throttling = invocation->operands.count > 1;
    const char *duration = invocation_flag(invocation, "for");
    *request = (struct control_request){
        .action = throttling                              ? CONTROL_THROTTLE
                  : invocation->command == &command_merge ? CONTROL_MERGE
                                                          : CONTROL_PAUSE,
        .rate = throttling ? invocation->operands.items[1] : NULL,
        .reason = invocation_flag(invocation, "reason"),
    };
    if (duration && !duration_parse(duration, &request->duration_ms, error))
        return FAIL(error, "--for: %s", error->message);
    if (duration && !request->duration_ms)
        return FAIL(error, "--for: '%s' is no time at all; leave it out for until resumed",
                    duration);
    return action_check_request(request, error);
}

static void print_set(struct model *model, const struct control_request *request, const char *typed)
{
    char *title = control_target_title(typed, &request->target);
    const struct phrase span = request->duration_ms
                                   ? phrase_of("for %s", duration_exact(request->duration_ms).text)
                                   : phrase_of("until resumed");
    if (request->action == CONTROL_THROTTLE) {
        output_line("Throttled %s to %s %s.", title, request->rate, span.text);
    } else if (request->action == CONTROL_MERGE) {
        output_line("Merging %s %s.", title, span.text);
    } else {
        struct error unreadable;
        store_begin_read(model_store(model));
        const int64_t hold_ms = model_config_at(model, NEVER)->gateway.hold_ms;
        store_end(model_store(model), &unreadable);
        output_line("Paused %s %s.", title, span.text);
        output_line("Queued calls wait it out, though a bearer token lasts only an hour. Relayed "
                    "calls wait %s (gateway.hold), then get a 429.",
                    duration_exact(hold_ms).text);
    }
    free(title);
}

static enum exit_status set(const struct invocation *invocation, struct model *model,
                            struct error *error)
{
    const char *typed = invocation->operands.items[0];
    struct control_request request;
    struct control control;
    bool seen;
    if (!read_request(invocation, &request, error) ||
        !model_parse_target(model, typed, &request.target, &seen, error))
        return EXIT_USAGE;
    if (!action_set(model, &request, &control, error))
        return EXIT_FAILED;
    if (!seen)
        warn_of_unseen(&request.target);
    print_set(model, &request, typed);
    control_print_uptake(model, control.id);
    return EXIT_DONE;
}

enum exit_status control_command(const struct invocation *invocation, struct error *error)
{
    struct control_request request;
    return read_request(invocation, &request, error)
               ? with_model(invocation, STORE_WRITE, set, error)
               : EXIT_USAGE;
}
