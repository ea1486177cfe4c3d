#include "cli/invocation.h"
#include "cli/output.h"
#include "gateway/gateway.h"
#include "store/keyring.h"

#include <stdio.h>
#include <stdlib.h>

struct settings_section {
    char *title;
    ARRAY(const struct config_entry *) entries;
};

static const char *key_of(const struct config_entry *entry)
{
    return strrchr(entry->name, '.') + 1;
}

/* Returns the entry's section, adding it to `sections` on first use. */
static struct settings_section *section_of(struct map *sections, const struct config_entry *entry)
{
    const size_t length = (size_t)(key_of(entry) - 1 - entry->name);
    struct settings_section *section = map_get(sections, entry->name, length);
    if (section)
        return section;
    section = mem_zeroed(sizeof *section);
    section->title = mem_copy(entry->name, length);
    char *dot = strchr(section->title, '.');
    if (dot)
        *dot = ' ';
    map_put(sections, entry->name, length, section);
    return section;
}

static void free_section(void *value)
{
    struct settings_section *section = value;
    free(section->title);
    free(section->entries.items);
    free(section);
}

static void print_settings(const struct config *config)
{
    struct map sections = {0};
    struct settings_section *section;
    const struct config_entry *entry;
    CONFIG_EACH (entry, config) {
        section = section_of(&sections, entry);
        *ARRAY_PUSH(&section->entries) = entry;
    }
    MAP_EACH (section, &sections) {
        printf("\n[%s]\n", section->title);
        for (size_t i = 0; i < section->entries.count; i++) {
            entry = section->entries.items[i];
            output_line("%s =%s%s", key_of(entry), *entry->value ? " " : "", entry->value);
        }
    }
    map_clear(&sections, free_section);
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    if (!gateway_check(invocation->config, error))
        return EXIT_USAGE;
    if (!keyring_check(invocation->config->gateway.key_file, invocation->db_path, error))
        return EXIT_FAILED;

    output_line("; settings: %s",
                invocation->config_path ? invocation->config_path : "no file, so the defaults");
    output_line("; database: %s", invocation->db_path);
    print_settings(invocation->config);
    return EXIT_DONE;
}

const struct command command_check = {
    .name = "check",
    .operands = "",
    .summary = "Validate the settings and print those in force",
    .run = run,
};
