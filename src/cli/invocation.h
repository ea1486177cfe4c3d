/* One run of a command: its flags, its operands and the settings that they lead to. */
#pragma once

#include "cli/command.h"
#include "config/config.h"

struct invocation {
    const struct command *command;
    given_flags flags;
    ARRAY(const char *) operands;
    struct config *config;
    char *config_path; /* NULL if there is no file */
    char *db_path;
};

/* `argv[0]` is skipped. Release the invocation whatever the result. */
bool invocation_parse(struct invocation *invocation, const struct command *command, int argc,
                      char **argv, struct error *error);
/* Fills in the settings and both paths. */
bool invocation_configure(struct invocation *invocation, struct error *error);
void invocation_release(struct invocation *invocation);

/* The value given for a flag, or NULL. */
const char *invocation_flag(const struct invocation *invocation, const char *name);

/* Applies the settings file, then the flags, to `config`. */
bool invocation_apply_settings(const struct invocation *invocation, struct config *config,
                               struct error *error);
