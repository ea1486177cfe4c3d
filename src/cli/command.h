/* A command is a record; each lives in its own cmd_NAME.c. */
#pragma once

#include "base/flag.h"

#include <stddef.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

struct invocation;

struct command {
    const char *name;
    const char *operands; /* as help shows them */
    const char *summary;
    size_t min_operands, max_operands;
    bool takes_text;          /* an operand is free text, which may start with a dash */
    const struct flag *flags; /* ends with a NULL name; NULL if it has only the common ones */
    /* Sets `error` unless it gives EXIT_DONE. */
    enum exit_status (*run)(const struct invocation *invocation, struct error *error);
};

#define COMMAND(name) extern const struct command command_##name;
#include "commands.inc"
#undef COMMAND

/* Ends with NULL. */
extern const struct command *const command_table[];
/* The flags that every command takes. */
extern const struct flag common_flags[];
