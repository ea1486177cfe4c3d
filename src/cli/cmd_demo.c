/*
 * The stage is a process of its own, which ends when its link to this one does. So it clears up
 * however the console ends, even by SIGKILL, and carries on while the console is suspended.
 */
#include "cli/with_model.h"
#include "console/console.h"
#include "demo/script.h"
#include "demo/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static enum exit_status show(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    (void)invocation;
    return console_run(model, &(struct console_options){.demo = true}, error) ? EXIT_DONE
                                                                              : EXIT_FAILED;
}

static enum exit_status watch(struct invocation *demo, int link, struct error *error)
{
    struct stage_news news;
    if (recv(link, &news, sizeof news, MSG_WAITALL) != (ssize_t)sizeof news)
        news = (struct stage_news){.error = {"the demo's gateway ended before it was ready"}};
    if (!*news.db_path) {
        *error = news.error;
        return EXIT_FAILED;
    }
    struct invocation console = *demo;
    console.db_path = news.db_path;
    return with_model(&console, STORE_WRITE, show, error);
}

static enum exit_status stage_and_watch(struct invocation *demo, struct error *error)
{
    int link[2];
    const pid_t stage = socketpair(AF_UNIX, SOCK_STREAM, 0, link) == 0 ? fork() : -1;
    if (stage < 0) {
        error_set(error, "cannot start the demo's gateway: %s", strerror(errno));
        return EXIT_FAILED;
    }
    if (stage == 0) {
        setsid(); /* out of reach of the terminal's signals */
        close(link[0]);
        demo_stage_run(demo->config, link[1]);
        exit(EXIT_DONE);
    }
    close(link[1]);
    const enum exit_status status = watch(demo, link[0], error);
    close(link[0]);
    waitpid(stage, NULL, 0);
    return status;
}

static bool check_flags(const struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        if (strcmp(given->flag->name, "set") != 0 || text_after(given->value, "gateway.") ||
            strstr(given->value, ".listen="))
            return FAIL(error,
                        "the demo makes its own database and gateway, so it cannot take --%s %s; "
                        "use 'chatquota emulate' with 'chatquota serve' for that",
                        given->flag->name, given->value);
    }
    return true;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    /* A real gateway's settings file has no say here. */
    struct invocation demo = *invocation;
    demo.config_path = NULL;
    demo.config = config_new();
    enum exit_status status = EXIT_USAGE;
    if (check_flags(&demo, error) && script_configure(demo.config, error) &&
        invocation_apply_settings(&demo, demo.config, error))
        status = console_check_terminal(error) ? stage_and_watch(&demo, error) : EXIT_FAILED;
    config_free(demo.config);
    return status;
}

const struct command command_demo = {
    .name = "demo",
    .operands = "",
    .summary = "Try the console on made-up traffic, with no account or network",
    .run = run,
};
