#include "actions/orders.h"
#include "base/clock.h"
#include "cli/controlling.h"
#include "cli/output.h"
#include "cli/queue_list.h"
#include "cli/with_model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ORDER_WAIT_US = 60 * US_PER_S,
    ORDER_POLL_US = 10 * US_PER_MS,
};

static bool has_verb(const struct invocation *invocation, const char *verb)
{
    return strcmp(invocation->operands.items[0], verb) == 0;
}

static bool read_selection(const struct invocation *invocation, struct model *model,
                           struct selection *selection, struct error *error)
{
    const char *which = invocation->operands.count > 1 ? invocation->operands.items[1] : "all";
    const char *age = invocation_flag(invocation, "older-than");
    *selection = selection_of_all();
    selection->dead_only = invocation_flag(invocation, "dead") || has_verb(invocation, "retry");
    bool seen = true;
    if (count_parse(which, &selection->first_id, error))
        selection->last_id = selection->first_id;
    else if (!model_parse_target(model, which, &selection->target, &seen, error))
        return false;
    if (!seen)
        warn_of_unseen(&selection->target);

    int64_t age_ms, now_ms;
    if (!age)
        return true;
    if (!duration_parse(age, &age_ms, error))
        return FAIL(error, "--older-than: %s", error->message);
    if (!model_parse_time(model, "now", &now_ms, error))
        return false;
    selection->before_ms = now_ms - age_ms;
    return true;
}

struct matches {
    int64_t calls[OUTCOME_COUNT];
    int64_t last_id;
};

static bool count_match(void *context, const struct queued_call *queued)
{
    struct matches *matches = context;
    matches->calls[queued->call.outcome]++;
    matches->last_id = queued->call.id;
    return true;
}

/* It asks on standard error, so that the output can be JSON. */
static bool confirm_drop(const struct matches *matches, struct error *error)
{
    const int64_t waiting = matches->calls[OUTCOME_WAITING], dead = matches->calls[OUTCOME_DEAD];
    fprintf(stderr, "Drop %s (%" PRId64 " waiting, %" PRId64 " dead) for good? [y/N] ",
            count_of(waiting + dead, "call").text, waiting, dead);
    char answer[16];
    const bool answered = fgets(answer, sizeof answer, stdin);
    if (!answered || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    return (answered && rpmatch(answer) == 1) ||
           FAIL(error, "nothing was dropped; answer y, or give --yes");
}

static bool carry_out(struct model *model, enum order_action action,
                      const struct selection *selection, struct order *order, struct error *error)
{
    const int64_t until_us = clock_steady_us() + ORDER_WAIT_US;
    *order = (struct order){.action = action, .selection = *selection};
    bool going = action_order(model, order, error);
    while (going && order->done_ms == NEVER) {
        if (clock_steady_us() > until_us)
            return FAIL(error, "the order is written, but the gateway has not carried it out yet");
        usleep(ORDER_POLL_US);
        going = action_order_progress(model, order, error);
    }
    return going;
}

static void print_change(const struct invocation *invocation, enum order_action action,
                         int64_t changed, int64_t matched)
{
    const bool dropping = action == ORDER_DROP;
    if (invocation_flag(invocation, "json"))
        output_json(json_pack("{s:I}", dropping ? "dropped" : "retried", (json_int_t)changed));
    else
        output_line("%s %s in %s.%s", dropping ? "Dropped" : "Retrying",
                    count_of(changed, dropping ? "call" : "dead call").text, invocation->db_path,
                    dropping && changed < matched
                        ? " The others are being sent, and are dropped if that attempt fails."
                        : "");
}

static bool change(const struct invocation *invocation, struct model *model,
                   struct selection selection, struct error *error)
{
    const enum order_action action = has_verb(invocation, "drop") ? ORDER_DROP : ORDER_RETRY;
    struct matches matches = {0};
    store_begin_read(model_store(model));
    outbox_each(model_store(model), &selection, count_match, &matches);
    if (!store_end(model_store(model), error) || !action_is_possible(model, error))
        return false;
    const int64_t matched = matches.calls[OUTCOME_WAITING] + matches.calls[OUTCOME_DEAD];
    if (!matched && selection.first_id == selection.last_id)
        return FAIL(error, "there is no such %s call as %" PRId64 "; see 'chatquota queue list'",
                    selection.dead_only ? "dead" : "queued", selection.first_id);

    /* Calls that come while the operator thinks were not counted, so they stay. */
    selection.last_id = matches.last_id;
    struct order order = {0};
    const bool asks = action == ORDER_DROP && !invocation_flag(invocation, "yes");
    if (matched && ((asks && !confirm_drop(&matches, error)) ||
                    !carry_out(model, action, &selection, &order, error)))
        return false;
    print_change(invocation, action, order.counts.calls, matched);
    return true;
}

static bool list(const struct invocation *invocation, struct model *model,
                 const struct selection *selection, struct error *error)
{
    store_begin_read(model_store(model));
    (invocation_flag(invocation, "json") ? queue_print_json : queue_print_table)(model, selection);
    return store_end(model_store(model), error);
}

static enum exit_status work_on_queue(const struct invocation *invocation, struct model *model,
                                      struct error *error)
{
    struct selection selection;
    if (!read_selection(invocation, model, &selection, error))
        return EXIT_USAGE;
    const bool done = has_verb(invocation, "list") ? list(invocation, model, &selection, error)
                                                   : change(invocation, model, selection, error);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const bool listing = has_verb(invocation, "list");
    if (listing || has_verb(invocation, "retry") || has_verb(invocation, "drop"))
        return with_model(invocation, listing ? STORE_READ : STORE_WRITE, work_on_queue, error);
    error_set(error, "'%s' is not list, retry or drop", invocation->operands.items[0]);
    return EXIT_USAGE;
}

const struct command command_queue = {
    .name = "queue",
    .operands = "list|retry|drop [TARGET|ID]",
    .summary = "List waiting and dead calls, retry dead ones, or drop some",
    .min_operands = 1,
    .max_operands = 2,
    .flags =
        (const struct flag[]){
            {"dead", NULL, "only dead calls", 0, NULL},
            {"older-than", "DURATION", "only calls accepted that long ago or more", 0, NULL},
            {"yes", NULL, "drop without asking", 0, NULL},
            {"json", NULL, "print JSON", 0, NULL},
            {0},
        },
    .run = run,
};
