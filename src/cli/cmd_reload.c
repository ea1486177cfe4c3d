#include "actions/actions.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/output.h"
#include "cli/with_model.h"
#include "store/reloads.h"

#include <unistd.h>

enum {
    ANSWER_WAIT_US = 30 * US_PER_S,
    ANSWER_POLL_US = 10 * US_PER_MS,
};

static bool has_gateway(struct model *model)
{
    const struct present present = model_present(model);
    return present.running || present.hung;
}

static bool ask(struct model *model, struct reloads *request, struct error *error)
{
    struct store *store = model_store(model);
    store_begin_read(store);
    const bool is_running = has_gateway(model);
    if (!store_end(store, error))
        return false;
    if (!is_running)
        return FAIL(error, "no gateway is running on %s", store_path(store));
    store_begin_write(store, false);
    reloads_ask(store);
    *request = reloads_read(store);
    return store_end(store, error) ||
           FAIL(error, "%s; SIGHUP reloads without the database", error->message);
}

static bool await_answer(struct model *model, const struct reloads *request, struct reloads *latest,
                         struct error *error)
{
    struct store *store = model_store(model);
    const int64_t until_us = clock_steady_us() + ANSWER_WAIT_US;
    while (clock_steady_us() < until_us) {
        usleep(ANSWER_POLL_US);
        store_begin_read(store);
        *latest = reloads_read(store);
        const bool is_running = has_gateway(model);
        if (!store_end(store, error))
            return false;
        const bool is_same_run = latest->run_id == request->run_id;
        if (is_same_run && latest->answered >= request->asked)
            return !*latest->refusal.message ||
                   FAIL(error, "the gateway kept its old settings: %s", latest->refusal.message);
        if (!is_same_run || !is_running)
            return FAIL(error, "the gateway stopped before it answered; see its log");
    }
    return FAIL(error, "the gateway has not answered yet; see its log");
}

static enum exit_status reload(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    struct reloads request = {0}, answer = {0};
    if (!action_is_possible(model, error) || !ask(model, &request, error) ||
        !await_answer(model, &request, &answer, error))
        return EXIT_FAILED;
    output_line("The gateway on %s reloaded its settings.", invocation->db_path);
    if (answer.needs_restart)
        log_line(LOG_LEVEL_WARNING, "a changed listen address needs a restart");
    return EXIT_DONE;
}

/* The gateway reads its own file and flags. Here a setting can only say which gateway is meant. */
static bool check_no_settings(const given_flags *flags, struct error *error)
{
    for (size_t i = 0; i < flags->count; i++)
        if (strcmp(flags->items[i].flag->name, "set") == 0 &&
            !text_after(flags->items[i].value, "gateway.db="))
            return FAIL(error, "--set does not reach the gateway; put the setting in its file, "
                               "then reload");
    return true;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    if (!check_no_settings(&invocation->flags, error))
        return EXIT_USAGE;
    return with_model(invocation, STORE_WRITE, reload, error);
}

const struct command command_reload = {
    .name = "reload",
    .operands = "",
    .summary = "Have the gateway reload its settings, and fail if it refuses",
    .run = run,
};
