#include "cli/help.h"

#include "base/text.h"

#include <stdio.h>

static void print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        const struct phrase letter =
            flag->letter ? phrase_of("-%c, ", flag->letter) : phrase_of("%s", "");
        printf("  %-26s %s\n",
               phrase_of("%s--%s %s", letter.text, flag->name, flag->value ? flag->value : "").text,
               flag->help);
    }
}

void help_print_commands(void)
{
    puts("usage: chatquota [COMMAND] [FLAG]...\n\n"
         "Paces calls to Google Chat under its quotas, and shows what is held up and why.\n"
         "With no command, opens the live console.\n\nCommands:");
    for (const struct command *const *command = command_table; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    puts("\nFlags of every command:");
    print_flags(common_flags);
    puts("\nValues:\n"
         "  TARGET     all, spaces/AAAA, projects/NAME, or a label or name that the console shows\n"
         "  RATE       2/s, 0.5/s, 10/min, 60/h, 100/10s; for a throttle also 50%\n"
         "  DURATION   500ms, 30s, 10m, 2h, 1h30m, 7d\n"
         "  TIME       RFC 3339; local '2026-03-01 14:05[:30]' or 14:05; -10m, or ahead +10m\n\n"
         "'chatquota COMMAND --help' gives a command's own flags; 'chatquota --version' the "
         "version.");
}

void help_print_command(const struct command *command)
{
    printf("usage: chatquota %s%s%s [FLAG]...\n\n%s\n\n", command->name,
           *command->operands ? " " : "", command->operands, command->summary);
    print_flags(command->flags);
    print_flags(common_flags);
}
