#include "store/settings.h"

#include "store/record.h"

#include <stdlib.h>

static void apply_setting(void *config, const struct setting_text *setting)
{
    struct error from_another_version;
    config_set(config, setting->name, setting->value, &from_another_version);
}

void settings_load(struct store *store, int64_t at_ms, struct config *config)
{
    settings_each(store, settings_version(store, at_ms), apply_setting, config);
}

void settings_save(struct store *store, int64_t at_ms, const struct config *config)
{
    ARRAY(struct setting_text) settings = {0};
    const struct config_entry *entry;
    CONFIG_EACH (entry, config)
        if (entry->recorded)
            *ARRAY_PUSH(&settings) = (struct setting_text){entry->name, entry->value};
    settings_write(store, at_ms, settings.items, settings.count);
    free(settings.items);
}
