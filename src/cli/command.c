#include "cli/command.h"

const struct command *const command_table[] = {
#define COMMAND(name) &command_##name,
#include "commands.inc"
    NULL,
};

const struct flag common_flags[] = {
    {.name = "db", .value = "FILE", .help = "the database"},
    {.name = "config", .value = "FILE", .help = "the settings file"},
    {.name = "set", .value = "SECTION.KEY=VALUE", .help = "change one setting" REPEATABLE},
    {.name = "help", .help = "show this help", .letter = 'h'},
    {0},
};
