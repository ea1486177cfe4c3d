#include "base/log.h"
#include "cli/controlling.h"
#include "cli/output.h"
#include "cli/saved_file.h"
#include "cli/whatif_output.h"
#include "cli/with_model.h"

#include <stdio.h>
#include <stdlib.h>

static bool read_target(struct model *model, const char *text, struct target *target,
                        struct error *error)
{
    bool seen;
    if (!model_parse_target(model, text, target, &seen, error))
        return false;
    if (!seen)
        log_line(LOG_LEVEL_WARNING, "the record has no call to %s", target->name);
    return true;
}

/* Reads TARGET, or for a throttle TARGET=RATE, into the control. */
static bool read_control(struct model *model, const char *text, struct control *control,
                         struct error *error)
{
    if (control->action != CONTROL_THROTTLE)
        return read_target(model, text, &control->target, error);
    const char *equals = strrchr(text, '=');
    if (!equals)
        return FAIL(error, "'%s' is not TARGET=RATE, like spaces/AAAA=10/min", text);
    if (!TEXT_COPY(control->rate.text, equals + 1))
        return FAIL(error, "'%s' is too long to be a rate", equals + 1);
    char *name = mem_copy(text, (size_t)(equals - text));
    const bool read = read_target(model, name, &control->target, error);
    free(name);
    return read;
}

static bool read_controls(const struct invocation *invocation, struct model *model,
                          struct controls *controls, struct error *error)
{
    const char *sender = invocation_flag(invocation, "sender");
    const bool except_urgent = invocation_flag(invocation, "except-urgent");
    struct control control = {0};
    if (sender && !sender_filter_parse(sender, &control.sender, error))
        return FAIL(error, "--sender: %s", error->message);
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const char *name = invocation->flags.items[i].flag->name;
        control = (struct control){.sender = control.sender, .action = control_action_named(name)};
        control.except_urgent = except_urgent && control.action == CONTROL_PAUSE;
        if (strcmp(name, control_action_name(control.action)) == 0 &&
            !(read_control(model, invocation->flags.items[i].value, &control, error) &&
              whatif_add_control(controls, &control, error)))
            return FAIL(error, "--%s: %s", name, error->message);
    }
    if (except_urgent && !invocation_flag(invocation, "pause"))
        return FAIL(error, "--except-urgent needs --pause");
    if (sender && !controls->list.count)
        return FAIL(error, "--sender needs --pause, --throttle, --mute or --merge");
    if (sender)
        warn_of_unseen_sender(model, &control.sender);
    return true;
}

/* Warns of a setting such as space.AAAA.label if the record has no call to its space or project. */
static bool check_section(struct model *model, const char *name, struct error *error)
{
    const char *own = strchr(name, '.') + 1, *key = strrchr(name, '.');
    if (key < own || !(text_after(name, "space.") || text_after(name, "project.")))
        return true;
    char *text = mem_format("%.*ss/%.*s", (int)(own - 1 - name), name, (int)(key - own), own);
    const bool read = read_target(model, text, &(struct target){0}, error);
    free(text);
    return read;
}

static bool check_setting(const struct invocation *invocation, struct model *model,
                          const struct whatif_question *question, const char *name,
                          struct error *error)
{
    /* Lateness changes no call's fate, but sets the bounds of incidents, in a saved run too. */
    const bool has_incidents = invocation->operands.count || invocation_flag(invocation, "output");
    if (has_incidents && strcmp(name, "gateway.late_after") == 0)
        return true;
    return whatif_check_setting(question->timeline, name, error) &&
           check_section(model, name, error);
}

/* Only --set is checked: the settings file is the gateway's, and rightly holds much else. */
static bool check_settings(const struct invocation *invocation, struct model *model,
                           const struct whatif_question *question, struct error *error)
{
    bool usable = true;
    for (size_t i = 0; usable && i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        if (strcmp(given->flag->name, "set") != 0)
            continue;
        char *name = mem_copy(given->value, strcspn(given->value, "="));
        usable = check_setting(invocation, model, question, name, error);
        free(name);
    }
    return usable || FAIL(error, "--set: %s", error->message);
}

static bool answer(const struct invocation *invocation, struct model *model,
                   const struct choice *choice, struct whatif_question *question,
                   struct error *error)
{
    const char *path = invocation_flag(invocation, "output");
    if (path &&
        !(question->output = saved_file_begin(path, ORIGIN_WHATIF, model_store(model), error)))
        return false;
    const struct timeline *timeline = question->timeline;
    struct whatif whatif = {0};
    bool done =
        whatif_run(model, question, &whatif, error) &&
        (whatif.comparison.rows.count ||
         FAIL(error, "no call came from %s; choose another range", choice_times(choice).text));
    if (path)
        done = saved_file_end(question->output, path, done, error);

    if (done && invocation_flag(invocation, "json")) {
        whatif_print_json(choice, &whatif);
    } else if (done) {
        whatif_print(choice, &whatif, timeline->periods.items[timeline->periods.count - 1].tried);
        if (path) {
            putchar('\n');
            output_line("Saved the simulated run. To see it: chatquota replay %s", path);
        }
    }
    whatif_release(&whatif);
    return done;
}

/* The settings to try are those of each time, then the file's, then --set. */
static bool apply_settings(const struct invocation *invocation, const struct timeline *timeline,
                           struct error *error)
{
    PERIOD_EACH (period, timeline)
        if (!invocation_apply_settings(invocation, period->tried, error))
            return false;
    return true;
}

static enum exit_status ask(const struct invocation *invocation, struct model *model,
                            const struct choice *choice, struct error *error)
{
    struct store *store = model_store(model);
    struct timeline timeline = {0};
    struct controls controls = {0};
    store_begin_read(store);
    timeline_read(store, choice->span, &timeline);
    struct whatif_question question = {choice->span, &timeline, &controls, NULL, NULL};

    enum exit_status status = store_end(store, error) ? EXIT_DONE : EXIT_FAILED;
    if (status == EXIT_DONE && (!apply_settings(invocation, &timeline, error) ||
                                !check_settings(invocation, model, &question, error) ||
                                !read_controls(invocation, model, &controls, error)))
        status = EXIT_USAGE;
    if (status == EXIT_DONE && !answer(invocation, model, choice, &question, error))
        status = EXIT_FAILED;
    free(controls.list.items);
    timeline_release(&timeline);
    return status;
}

static enum exit_status choose(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    struct choice choice;
    enum exit_status status = choice_read(invocation, model, &choice, error);
    if (status == EXIT_DONE)
        status = ask(invocation, model, &choice, error);
    choice_release(&choice);
    return status;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_READ, choose, error);
}

const struct command command_whatif = {
    .name = "whatif",
    .operands = "[INCIDENT]",
    .summary = "Estimate how recorded calls would have fared with other settings",
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            RANGE_FLAGS,
            {.name = "throttle", .value = "TARGET=RATE", .help = "try this throttle" REPEATABLE},
            {.name = "merge", .value = "TARGET", .help = "try merging its backlog" REPEATABLE},
            {.name = "mute", .value = "TARGET", .help = "try muting it" REPEATABLE},
            {.name = "pause",
             .value = "TARGET",
             .help = "try a pause for the whole range" REPEATABLE},
            {.name = "except-urgent", .help = "let urgent calls through those pauses"},
            {.name = "sender", .value = "SENDER", .help = "aim the tried controls at this sender"},
            {.name = "output",
             .value = "FILE",
             .help = "save the simulated run, for replay",
             .letter = 'o'},
            {.name = "json", .help = "print JSON"},
            {0},
        },
    .run = run,
};
