#include "base/log.h"
#include "cli/help.h"
#include "cli/invocation.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

static const struct command *command_named(const char *name)
{
    const struct command *const *command = command_table;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static enum exit_status run_command(const struct command *command, int argc, char **argv,
                                    struct error *error)
{
    struct invocation invocation;
    enum exit_status status = EXIT_USAGE;
    if (invocation_parse(&invocation, command, argc, argv, error)) {
        if (invocation_flag(&invocation, "help")) {
            help_print_command(command);
            status = EXIT_DONE;
        } else if (invocation_configure(&invocation, error)) {
            status = command->run(&invocation, error);
        }
    }
    invocation_release(&invocation);
    return status;
}

static enum exit_status run(int argc, char **argv, struct error *error)
{
    const char *first = argc > 1 ? argv[1] : "--";
    if (strcmp(first, "--version") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_DONE;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        help_print_commands();
        return EXIT_DONE;
    }

    const bool named = first[0] != '-';
    const struct command *command = command_named(named ? first : "top");
    if (!command) {
        error_set(error, "'%s' is not a command; 'chatquota --help' lists them", first);
        return EXIT_USAGE;
    }
    return run_command(command, argc - named, argv + named, error);
}

int main(int argc, char **argv)
{
    /* Text is UTF-8 whatever the user's locale. Only the console, which draws, asks for that. */
    setlocale(LC_CTYPE, "C.UTF-8");

    struct error error = {""};
    enum exit_status status = run(argc, argv, &error);
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        error_set(&error, "cannot write the output: %s", strerror(errno));
        status = EXIT_FAILED;
    }
    if (status != EXIT_DONE && *error.message)
        log_line(LOG_LEVEL_ERROR, "%s", error.message);
    return (int)status;
}
