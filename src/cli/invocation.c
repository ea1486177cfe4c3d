#include "cli/invocation.h"

#include "config/file.h"

#include <getopt.h>
#include <stdlib.h>

enum {
    MAX_FLAGS = 32,
    OPERAND = 1,      /* what getopt gives for one */
    FIRST_LONG = 256, /* above every letter */
};

struct known_flags {
    const struct flag *flags[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 3];
    int count;
};

static void add_flags(struct known_flags *known, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++, known->count++) {
        known->flags[known->count] = flag;
        known->options[known->count] = (struct option){
            .name = flag->name,
            .has_arg = flag->value ? required_argument : no_argument,
            .val = flag->letter ? flag->letter : FIRST_LONG + known->count,
        };
        if (flag->letter)
            stpcpy(strchr(known->letters, '\0'),
                   phrase_of("%c%s", flag->letter, flag->value ? ":" : "").text);
    }
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    if (invocation->operands.count > command->max_operands)
        return FAIL(error, "did not expect '%s'; see 'chatquota %s --help'",
                    invocation->operands.items[command->max_operands], command->name);
    return invocation->operands.count >= command->min_operands ||
           FAIL(error, "something is missing; usage: chatquota %s %s", command->name,
                command->operands);
}

bool invocation_parse(struct invocation *invocation, const struct command *command, int argc,
                      char **argv, struct error *error)
{
    *invocation = (struct invocation){.command = command};
    struct known_flags known = {.letters = "-:"};
    add_flags(&known, command->flags);
    add_flags(&known, common_flags);

    for (int found, at = 1;
         (found = getopt_long(argc, argv, known.letters, known.options, NULL)) != -1; at = optind) {
        if (found == ':')
            return FAIL(error, "%s needs a value; see 'chatquota %s --help'", argv[at],
                        command->name);
        if (found == '?')
            return FAIL(error, "%s is not a flag of %s; %ssee 'chatquota %s --help'", argv[at],
                        command->name,
                        command->takes_text ? "put -- before text that starts with a dash, or "
                                            : "",
                        command->name);
        if (found == OPERAND)
            *ARRAY_PUSH(&invocation->operands) = optarg;
        for (int i = 0; i < known.count; i++)
            if (known.options[i].val == found &&
                !flags_give(&invocation->flags, known.flags[i], optarg ? optarg : "", error))
                return false;
    }
    while (optind < argc)
        *ARRAY_PUSH(&invocation->operands) = argv[optind++];
    return invocation_flag(invocation, "help") || check_operands(invocation, error);
}

const char *invocation_flag(const struct invocation *invocation, const char *name)
{
    return flags_value(&invocation->flags, name);
}

static bool apply_assignment(struct config *config, const char *assignment, struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return FAIL(error, "'%s' is not SECTION.KEY=VALUE", assignment);
    char *name = mem_copy(assignment, (size_t)(equals - assignment));
    const bool applied = config_set(config, name, equals + 1, error);
    free(name);
    return applied;
}

bool invocation_apply_settings(const struct invocation *invocation, struct config *config,
                               struct error *error)
{
    if (invocation->config_path && !config_read_file(config, invocation->config_path, error))
        return false;
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct flag *flag = invocation->flags.items[i].flag;
        const char *value = invocation->flags.items[i].value;
        if ((flag->setting && !config_set(config, flag->setting, value, error)) ||
            (strcmp(flag->name, "set") == 0 && !apply_assignment(config, value, error)))
            return FAIL(error, "--%s: %s", flag->name, error->message);
    }
    return true;
}

/* Refuses a --set of the setting, if `rival` gives another value and so one would be ignored. */
static bool check_no_rival(const struct invocation *invocation, const char *setting,
                           const char *rival, const char *rival_value, struct error *error)
{
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        const char *value = text_after(given->value, phrase_of("%s=", setting).text);
        if (strcmp(given->flag->name, "set") == 0 && value && *value &&
            strcmp(value, rival_value) != 0)
            return FAIL(error, "--set %s and %s differ; give only one", setting, rival);
    }
    return true;
}

static bool check_settings_agree(const struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        if (given->flag->setting &&
            !check_no_rival(invocation, given->flag->setting,
                            phrase_of("--%s", given->flag->name).text, given->value, error))
            return false;
    }
    return flags_check_keys(&invocation->flags, "set", error) &&
           check_no_rival(invocation, "gateway.db",
                          invocation_flag(invocation, "db") ? "--db" : "CHATQUOTA_DB",
                          invocation->db_path, error);
}

bool invocation_configure(struct invocation *invocation, struct error *error)
{
    const char *file = invocation_flag(invocation, "config");
    const char *db = invocation_flag(invocation, "db");
    if (db && !*db)
        return FAIL(error, "--db needs a file's name");
    invocation->config_path = file ? mem_text(file) : config_find_file();
    invocation->config = config_new();
    if (!invocation_apply_settings(invocation, invocation->config, error))
        return false;
    invocation->db_path = db ? mem_text(db) : config_find_database(invocation->config);
    return check_settings_agree(invocation, error);
}

void invocation_release(struct invocation *invocation)
{
    free(invocation->flags.items);
    free(invocation->operands.items);
    config_free(invocation->config);
    free(invocation->config_path);
    free(invocation->db_path);
}
