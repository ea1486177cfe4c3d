#include "actions/orders.h"
#include "base/clock.h"
#include "cli/controlling.h"
#include "cli/output.h"
#include "cli/queue_list.h"
#include "cli/token_file.h"
#include "cli/with_model.h"
#include "store/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ORDER_STALL_US = 60 * US_PER_S,
    ORDER_POLL_US = 10 * US_PER_MS,
};

/* The first three are the orders of the same names. */
enum verb {
    VERB_RETRY = ORDER_RETRY,
    VERB_DROP = ORDER_DROP,
    VERB_PROMOTE = ORDER_PROMOTE,
    VERB_LIST,
    VERB_SHOW,
    VERB_COUNT,
};

static const char *const verb_names[VERB_COUNT] = {
    [VERB_RETRY] = "retry", [VERB_DROP] = "drop", [VERB_PROMOTE] = "promote",
    [VERB_LIST] = "list",   [VERB_SHOW] = "show",
};

enum {
    ALL_BUT_SHOW = (1 << VERB_SHOW) - 1,
};

/* The flags that only some verbs take, with a bit for each of those. */
static const struct {
    const char *name;
    unsigned verbs;
} flag_verbs[] = {
    {"match", ALL_BUT_SHOW},
    {"sender", ALL_BUT_SHOW},
    {"older-than", ALL_BUT_SHOW},
    {"newer-than", ALL_BUT_SHOW},
    {"reason", ALL_BUT_SHOW},
    {"dead", ALL_BUT_SHOW & ~(1U << VERB_PROMOTE)},
    {"waiting", ALL_BUT_SHOW & ~(1U << VERB_RETRY)},
    {"text", 1U << VERB_LIST | 1U << VERB_DROP | 1U << VERB_SHOW},
    {"group-by", 1U << VERB_LIST},
    {"urgent", 1U << VERB_DROP},
    {"via", 1U << VERB_RETRY},
    {"token-file", 1U << VERB_RETRY},
};

static enum verb verb_of(const struct invocation *invocation)
{
    enum verb verb = 0;
    while (verb < VERB_COUNT && strcmp(invocation->operands.items[0], verb_names[verb]) != 0)
        verb++;
    return verb;
}

static bool check_usage(const struct invocation *invocation, struct error *error)
{
    const enum verb verb = verb_of(invocation);
    if (verb == VERB_COUNT)
        return FAIL(error, "'%s' is not list, retry, drop, promote or show",
                    invocation->operands.items[0]);
    for (size_t i = 0; i < COUNT_OF(flag_verbs); i++)
        if (invocation_flag(invocation, flag_verbs[i].name) && !(flag_verbs[i].verbs >> verb & 1))
            return FAIL(error, "--%s does not go with 'queue %s'", flag_verbs[i].name,
                        verb_names[verb]);
    if (invocation_flag(invocation, "dead") && invocation_flag(invocation, "waiting"))
        return FAIL(error, "no call is both --dead and --waiting; give one, or neither for both");
    const bool has_token = invocation_flag(invocation, "token-file");
    if (has_token && invocation_flag(invocation, "via"))
        return FAIL(error,
                    "--via is for a webhook's calls, and --token-file for an app's; give one");
    if (has_token &&
        (invocation->operands.count == 1 || !strcmp(invocation->operands.items[1], "all")))
        return FAIL(error, "a bearer token is one app's, so --token-file needs ids, a space or a "
                           "project, and not all");
    int64_t id;
    if (verb == VERB_SHOW && (invocation->operands.count != 2 ||
                              !count_parse(invocation->operands.items[1], &id, error)))
        return FAIL(error, "'queue show' takes the id of one call");
    return action_check_reason(invocation_flag(invocation, "reason"), error);
}

static bool read_ids(const struct invocation *invocation, struct call_ids *ids,
                     struct selection *selection, struct error *error)
{
    const size_t given = invocation->operands.count - 1;
    for (size_t i = 1; i <= given; i++)
        if (!count_parse(invocation->operands.items[i], ARRAY_PUSH(&ids->list), error))
            return FAIL(error, "did not expect '%s'; give one target, or only ids",
                        invocation->operands.items[i > 1 ? i : 2]);
    call_ids_sort(ids);
    selection->ids = ids->list.items;
    selection->id_count = ids->list.count;
    return true;
}

static bool read_operands(const struct invocation *invocation, struct model *model,
                          struct call_ids *ids, struct selection *selection, struct error *error)
{
    if (invocation->operands.count == 1)
        return true;
    const char *first = invocation->operands.items[1];
    int64_t id;
    if (invocation->operands.count > 2 || count_parse(first, &id, error))
        return read_ids(invocation, ids, selection, error);
    bool seen;
    if (!model_parse_target(model, first, &selection->target, &seen, error))
        return false;
    if (!seen)
        warn_of_unseen(&selection->target);
    return true;
}

/* Leaves `at_ms` alone if the flag is not given. */
static bool read_age(const struct invocation *invocation, struct model *model, const char *flag,
                     int64_t *at_ms, struct error *error)
{
    const char *age = invocation_flag(invocation, flag);
    int64_t age_ms, now_ms;
    if (!age)
        return true;
    if (!duration_parse(age, &age_ms, error))
        return FAIL(error, "--%s: %s", flag, error->message);
    if (!model_parse_time(model, "now", &now_ms, error))
        return false;
    *at_ms = now_ms - age_ms;
    return true;
}

static bool read_sender(const struct invocation *invocation, struct model *model,
                        struct sender_filter *filter, struct error *error)
{
    const char *sender = invocation_flag(invocation, "sender");
    if (!sender)
        return true;
    if (!sender_filter_parse(sender, filter, error))
        return FAIL(error, "--sender: %s", error->message);
    warn_of_unseen_sender(model, filter);
    return true;
}

/* An empty pattern would select every call, and is most likely a script's unset variable. */
static bool read_match(const struct invocation *invocation, struct selection *selection,
                       struct error *error)
{
    selection->pattern = invocation_flag(invocation, "match");
    if (!selection->pattern)
        return true;
    if (!*selection->pattern)
        return FAIL(error, "--match: the pattern is empty");
    struct pattern *pattern = pattern_new(selection->pattern, error);
    if (!pattern)
        return FAIL(error, "--match: %s", error->message);
    pattern_free(pattern);
    return true;
}

/* The gateway records each named webhook's space, since an operator may not read its file. */
static bool narrow_to_via(const struct invocation *invocation, struct model *model,
                          struct selection *selection, struct error *error)
{
    const char *name = invocation_flag(invocation, "via");
    if (!name)
        return true;
    struct config *recorded = config_new();
    store_begin_read(model_store(model));
    settings_load(model_store(model), NEVER, recorded);
    const struct webhook_settings *webhook = map_get_text(&recorded->webhooks, name);
    const bool known = webhook && webhook->space;
    const struct target space = target_of(TARGET_SPACE, known ? webhook->space : "");
    config_free(recorded);
    if (!store_end(model_store(model), error))
        return false;
    if (!known)
        return FAIL(error, "--via: the gateway has no webhook of that name; add a [webhook NAME] "
                           "section and reload");
    if (target_kind(&selection->target) != TARGET_ALL && !target_equals(&selection->target, &space))
        return FAIL(error, "--via: the webhook '%s' is for %s, so give that space, or ids in it",
                    name, space.name);
    selection->target = space;
    return true;
}

/* The selection points into `ids`. */
static bool read_selection(const struct invocation *invocation, struct model *model,
                           struct call_ids *ids, struct selection *selection, struct error *error)
{
    *selection = selection_of_all();
    selection->dead_only = invocation_flag(invocation, "dead");
    selection->waiting_only = invocation_flag(invocation, "waiting");
    return read_operands(invocation, model, ids, selection, error) &&
           narrow_to_via(invocation, model, selection, error) &&
           read_sender(invocation, model, &selection->sender, error) &&
           read_match(invocation, selection, error) &&
           read_age(invocation, model, "older-than", &selection->before_ms, error) &&
           read_age(invocation, model, "newer-than", &selection->after_ms, error);
}

static bool read_format(const struct invocation *invocation, struct queue_format *format,
                        struct error *error)
{
    *format = (struct queue_format){.json = invocation_flag(invocation, "json"),
                                    .text = invocation_flag(invocation, "text")};
    const char *name = invocation_flag(invocation, "group-by");
    for (enum grouping grouping = GROUP_BY_SENDER; name && grouping < GROUPING_COUNT; grouping++)
        if (strcmp(name, grouping_name(grouping)) == 0)
            format->grouping = grouping;
    return !name || format->grouping || FAIL(error, "--group-by: '%s' is not sender or text", name);
}

/* It asks on standard error, so that the output can be JSON. */
static bool confirm_drop(const struct invocation *invocation, struct model *model,
                         const struct order_plan *plan, struct error *error)
{
    store_begin_read(model_store(model));
    queue_print_sample(model, plan,
                       invocation_flag(invocation, "text") || plan->order.selection.pattern);
    if (!store_end(model_store(model), error))
        return false;
    if (plan->spared)
        fprintf(stderr, "This spares %s.\n", count_of(plan->spared, "urgent call").text);
    if (plan->urgent)
        fprintf(stderr, "This includes %s.\n", count_of(plan->urgent, "urgent call").text);
    if (plan->taken_apart)
        fprintf(stderr, "%s\n", order_plan_warning(plan).text);
    fprintf(stderr, "Drop %s (%" PRId64 " waiting, %" PRId64 " dead) for good? [y/N] ",
            count_of(plan->waiting + plan->dead, "call").text, plan->waiting, plan->dead);
    char answer[16];
    const bool answered = fgets(answer, sizeof answer, stdin);
    if (!answered || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    return (answered && rpmatch(answer) == 1) ||
           FAIL(error, "nothing was dropped; answer y, or give --yes");
}

/* Waits for as long as the gateway gets on with it. */
static bool carry_out(struct model *model, struct order *order, struct error *error)
{
    int64_t advanced_us = clock_steady_us();
    bool going = action_order(model, order, error);
    while (going && order->done_ms == NEVER) {
        if (clock_steady_us() > advanced_us + ORDER_STALL_US)
            return FAIL(error, "the order is written, but the gateway has not carried it out yet");
        usleep(ORDER_POLL_US);
        const int64_t next_id = order->next_id;
        going = action_order_progress(model, order, error);
        if (order->next_id != next_id)
            advanced_us = clock_steady_us();
    }
    return going;
}

static void print_result(const struct invocation *invocation, const struct order_plan *plan)
{
    static const char *const openings[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = "Retrying", [ORDER_DROP] = "Dropped", [ORDER_PROMOTE] = "Promoted"};
    const enum order_action action = plan->order.action;
    struct order_counts counts = plan->order.counts;
    counts.spared = max_i64(counts.spared, plan->spared);
    const struct sentence left =
        plan->order.has_token ? token_file_remark(counts.spared) : (struct sentence){""};
    if (plan->order.has_token)
        counts.spared = 0;
    const struct sentence warning =
        action == ORDER_RETRY && plan->in_doubt && !counts.taken_apart
            ? sentence_of(" %s may have been carried out already, and so may show twice.",
                          count_of(plan->in_doubt, "call").text)
            : (struct sentence){""};
    const struct sentence remarks = sentence_of(
        "%s%s%s%s", left.text, order_remarks(action, &counts).text, warning.text,
        action == ORDER_DROP && counts.spared ? " Only an id or --urgent drops an urgent call."
                                              : "");
    if (!invocation_flag(invocation, "json")) {
        output_line("%s %s in %s.%s", openings[action],
                    count_of(counts.calls, action == ORDER_RETRY ? "dead call" : "call").text,
                    invocation->db_path, remarks.text);
        return;
    }
    output_json(json_pack("{s:I}", order_past_tense(action), (json_int_t)counts.calls));
    if (remarks.text[0])
        fprintf(stderr, "chatquota:%s\n", remarks.text);
}

static bool note_first_id(void *id, const struct queued_call *queued)
{
    *(int64_t *)id = queued->call.id;
    return false;
}

/* The first of the ids that only the selectors leave out, or 0. Needs a transaction. */
static int64_t first_id_left_out(struct store *store, const struct order_plan *plan)
{
    const struct selection *given = &plan->order.selection;
    if (!given->id_count || plan->ids.list.count || plan->spared)
        return 0;
    struct selection unfiltered = selection_of_all();
    unfiltered.ids = given->ids;
    unfiltered.id_count = given->id_count;
    unfiltered.dead_only = given->dead_only;
    unfiltered.waiting_only = given->waiting_only;
    int64_t id = 0;
    outbox_each(store, &unfiltered, note_first_id, &id);
    return id;
}

/* A call may be delivered at any moment, so some ids that are gone do not stop the rest. */
static bool check_ids(const struct selection *given, const struct order_plan *plan,
                      int64_t left_out_id, struct error *error)
{
    const struct selection *selection = &plan->order.selection;
    const char *state = selection->dead_only      ? "dead"
                        : selection->waiting_only ? "waiting"
                                                  : "queued";
    const size_t found = plan->ids.list.count + (size_t)plan->spared;
    if (left_out_id)
        return FAIL(
            error,
            "call %" PRId64
            " is %s, but does not meet the selectors%s; see 'chatquota queue show %" PRId64 "'",
            left_out_id, state, given->id_count > 1 ? ", nor do the others" : "", left_out_id);
    if (given->id_count && !found)
        return FAIL(
            error,
            "there is no such %s call as %" PRId64 "%s; see 'chatquota queue show %" PRId64 "'",
            state, given->ids[0], given->id_count > 1 ? ", or the others" : "", given->ids[0]);
    if (found < given->id_count)
        fprintf(stderr, "chatquota: only %zu of the %zu ids select a %s call\n", found,
                given->id_count, state);
    return true;
}

static bool change(const struct invocation *invocation, struct model *model,
                   const struct selection *selection, struct error *error)
{
    struct order order = {
        .action = (enum order_action)verb_of(invocation),
        .selection = *selection,
        .with_urgent = selection->id_count || invocation_flag(invocation, "urgent"),
    };
    TEXT_COPY(order.reason, invocation_flag(invocation, "reason"));
    TEXT_COPY(order.via, invocation_flag(invocation, "via"));
    const char *token_path = invocation_flag(invocation, "token-file");
    order.has_token = token_path != NULL;
    if (token_path && !token_file_seal(token_path, model_store(model), &order.token, error))
        return false;
    struct order_plan plan;
    bool going = order_plan_make(model_store(model), &order, &plan, error);
    store_begin_read(model_store(model));
    const int64_t left_out_id = first_id_left_out(model_store(model), &plan);
    going = store_end(model_store(model), error) && going && action_is_possible(model, error) &&
            check_ids(selection, &plan, left_out_id, error) && token_file_suits(&plan, error);

    if (going && plan.ids.list.count) {
        const bool asks = order.action == ORDER_DROP && !invocation_flag(invocation, "yes");
        going = (!asks || confirm_drop(invocation, model, &plan, error)) &&
                carry_out(model, &plan.order, error);
    }
    if (going)
        print_result(invocation, &plan);
    free(plan.ids.list.items);
    sealed_free(order.token);
    return going;
}

static bool print(const struct invocation *invocation, struct model *model,
                  const struct selection *selection, struct queue_format format,
                  struct error *error)
{
    bool found = true;
    store_begin_read(model_store(model));
    if (verb_of(invocation) == VERB_SHOW)
        found = queue_print_story(model, selection->ids[0], format);
    else
        queue_print_list(model, selection, format);
    const int64_t last_id = record_read(model_store(model)).last_call_id;
    if (!store_end(model_store(model), error))
        return false;
    return found || FAIL(error, "there is no call %" PRId64 " in %s%s", selection->ids[0],
                         invocation->db_path,
                         selection->ids[0] && selection->ids[0] <= last_id
                             ? "; it is from before the history that is kept"
                             : "");
}

static enum exit_status work_on_queue(const struct invocation *invocation, struct model *model,
                                      struct error *error)
{
    struct call_ids ids = {0};
    struct selection selection;
    struct queue_format format;
    enum exit_status status = EXIT_USAGE;
    if (read_selection(invocation, model, &ids, &selection, error) &&
        read_format(invocation, &format, error)) {
        const bool done = verb_of(invocation) >= VERB_LIST
                              ? print(invocation, model, &selection, format, error)
                              : change(invocation, model, &selection, error);
        status = done ? EXIT_DONE : EXIT_FAILED;
    }
    free(ids.list.items);
    return status;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    if (!check_usage(invocation, error))
        return EXIT_USAGE;
    return with_model(invocation, verb_of(invocation) >= VERB_LIST ? STORE_READ : STORE_WRITE,
                      work_on_queue, error);
}

const struct command command_queue = {
    .name = "queue",
    .operands = "list|retry|drop|promote|show [TARGET|ID...]",
    .summary = "List, retry, drop or promote queued calls, or show one's story",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags =
        (const struct flag[]){
            {"match", "REGEX", "only calls whose text or cards match", 0, NULL},
            {"sender", "SENDER", "only calls of this name, address, product or range", 0, NULL},
            {"older-than", "DURATION", "only calls accepted that long ago or more", 0, NULL},
            {"newer-than", "DURATION", "only calls accepted that long ago or less", 0, NULL},
            {"dead", NULL, "only dead calls", 0, NULL},
            {"waiting", NULL, "only waiting calls", 0, NULL},
            {"text", NULL, "show what each call says", 0, NULL},
            {"group-by", "sender|text", "list counts in place of calls", 0, NULL},
            {"urgent", NULL, "drop urgent calls too", 0, NULL},
            {"via", "WEBHOOK", "retry with this named webhook's token", 0, NULL},
            {"token-file", "FILE", "retry with the bearer token in this file; - is standard input",
             0, NULL},
            {"reason", "TEXT", "why, for the record", 0, NULL},
            {"yes", NULL, "drop without asking", 0, NULL},
            {"json", NULL, "print JSON", 0, NULL},
            {0},
        },
    .run = run,
};
