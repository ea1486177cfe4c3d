#include "cli/controlling.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/with_model.h"
#include "model/control_effect.h"
#include "model/nearest_senders.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    UPTAKE_WAIT_US = 2 * US_PER_S,
    UPTAKE_POLL_US = 5 * US_PER_MS,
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

void warn_of_unseen_sender(struct model *model, const struct sender_filter *filter)
{
    store_begin_read(model_store(model));
    const struct sentence nearest = nearest_senders(model_store(model), filter);
    if (store_end(model_store(model), &(struct error){0}) && nearest.text[0])
        log_line(LOG_LEVEL_WARNING, "%s", nearest.text);
}

struct sentence control_target_title(struct model *model, const struct target *target)
{
    const char *label = model_label(model, model_config_at(model, NEVER), target);
    return label ? sentence_of("%s (%s)", label, target->name) : sentence_of("%s", target->name);
}

static struct sentence describe_time_left(const struct control *control, int64_t at_ms)
{
    if (control->from_ms > at_ms)
        return sentence_of("planned %s", control_term(control).text);
    return sentence_of("%s", control->until_ms == NEVER
                                 ? "until resumed"
                                 : duration_brief(control->until_ms - at_ms).text);
}

void controls_tabulate(struct model *model, int64_t at_ms, const struct target *target,
                       struct table *table)
{
    struct controls controls = {0};
    controls_read_with_planned(model_store(model), at_ms, at_ms, &controls);
    table->alignment = "lllll";
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *control = &controls.list.items[i];
        if (!control_may_bear_on(control, target))
            continue;
        if (!table->cells.count)
            table_titles(table, (const char *const[]){"CONTROL", "TARGET", "LEFT", "BY", "REASON"});
        /* A pattern may quote a message, so such mutes are told apart by when they began. */
        const struct phrase start = timestamp_local(control->from_ms, " from %T");
        table_cell(table, "%s%s%s%s%s%s", control_action_name(control->action),
                   *control->rate.text ? " " : "", control->rate.text, control_exception(control),
                   control->has_pattern && control->from_ms <= at_ms ? start.text : "",
                   throttle_excess_at(model, at_ms, control).text[0] ? " (no effect)" : "");
        table_cell(
            table, "%s",
            sender_within(&control->sender, control_target_title(model, &control->target).text)
                .text);
        table_cell(table, "%s", describe_time_left(control, at_ms).text);
        table_cell(table, "%s", control->by.text);
        table_cell(table, "%s", control->reason);
    }
    free(controls.list.items);
}

/* All but the target, which may be a label and so needs the database. */
static struct control_request request_of(const struct invocation *invocation)
{
    const enum control_action action = control_action_named(invocation->command->name);
    return (struct control_request){
        .action = action,
        .rate = action == CONTROL_THROTTLE ? invocation->operands.items[1] : NULL,
        .flags = &invocation->flags,
    };
}

static void print_set(struct model *model, const struct control *control)
{
    store_begin_read(model_store(model));
    const struct sentence title = control_target_title(model, &control->target);
    const int64_t hold_ms = model_config_at(model, NEVER)->gateway.hold_ms;
    const struct phrase excess = throttle_excess_at(model, NEVER, control);
    store_end(model_store(model), &(struct error){0});

    output_line("%s", control_news(control, title.text).text);
    if (control->action == CONTROL_PAUSE)
        output_line("%s calls wait it out, though a bearer token lasts only an hour. %s calls wait "
                    "%s (gateway.hold), then get a 429.",
                    control->except_urgent ? "Urgent calls still go. Other queued" : "Queued",
                    control->except_urgent ? "Other relayed" : "Relayed",
                    duration_exact(hold_ms).text);
    if (control->action == CONTROL_MUTE)
        output_line("%s Calls that already wait stay; 'chatquota queue drop' removes them.",
                    MUTE_ADVICE);
    if (control->action == CONTROL_MERGE)
        output_line("%s", MERGE_ADVICE);
    if (excess.text[0])
        output_line("It has no effect: %s.", excess.text);
    if (control->planned_ms)
        output_line("'chatquota resume %s --planned'%s cancels it.", control->target.name,
                    control->sender.text[0] ? ", with the same --sender," : "");
}

static enum exit_status set(const struct invocation *invocation, struct model *model,
                            struct error *error)
{
    struct control_request request = request_of(invocation);
    struct control control;
    bool seen;
    if (!model_parse_target(model, invocation->operands.items[0], &request.target, &seen, error))
        return EXIT_USAGE;
    if (!action_set(model, &request, &control, error))
        return EXIT_FAILED;
    if (!seen)
        warn_of_unseen(&request.target);
    if (control.sender.text[0])
        warn_of_unseen_sender(model, &control.sender);
    print_set(model, &control);
    control_print_uptake(model, control.id);
    return EXIT_DONE;
}

enum exit_status control_command(const struct invocation *invocation, struct error *error)
{
    const struct control_request request = request_of(invocation);
    return action_preview(&request, &(struct control){0}, error)
               ? with_model(invocation, STORE_WRITE, set, error)
               : EXIT_USAGE;
}
