#include "whatif/timeline.h"

#include "store/record.h"
#include "store/settings.h"

#include <stdlib.h>

static bool has_key(const struct config_entry *entry, const char *key)
{
    return strcmp(strrchr(entry->name, '.') + 1, key) == 0;
}

bool setting_is_quota(const struct config_entry *entry)
{
    return quota_named(strrchr(entry->name, '.') + 1) != QUOTA_NONE;
}

bool setting_is_merge_after(const struct config_entry *entry)
{
    return has_key(entry, "merge_after") || strcmp(entry->name, "merge.after") == 0;
}

/* Whether the setting says how a gateway behaves, and not what Google allows. */
static bool is_behaviour(const struct config_entry *entry)
{
    return has_key(entry, "merge_after") || has_key(entry, "expire_after") ||
           text_after(entry->name, "merge.") ||
           (text_after(entry->name, "retry.") && !has_key(entry, "keep_dead")) ||
           strcmp(entry->name, "gateway.hold") == 0;
}

bool setting_is_simulated(const struct config_entry *entry)
{
    return is_behaviour(entry) || setting_is_quota(entry) || has_key(entry, "import_mode");
}

bool setting_differs(const struct config_entry *entry, const struct config *other)
{
    const struct config_entry *theirs = map_get_text(&other->spelled, entry->name);
    return !theirs || strcmp(theirs->value, entry->value) != 0;
}

/* No gateway ran under an import's settings, which are only the importing version's defaults. */
static struct config *settings_at(struct store *store, int64_t at_ms)
{
    struct config *recorded = config_new();
    settings_load(store, at_ms, recorded);
    if (!record_read(store).from_logs)
        return recorded;
    struct config *installed = config_new();
    const struct config_entry *entry;
    CONFIG_EACH (entry, recorded)
        if (entry->recorded && !is_behaviour(entry))
            config_set(installed, entry->name, entry->value, &(struct error){""});
    config_free(recorded);
    return installed;
}

void timeline_read(struct store *store, struct span span, struct timeline *timeline)
{
    int64_t from_ms = span.from_ms;
    do {
        struct config *then = settings_at(store, from_ms);
        *ARRAY_PUSH(&timeline->periods) = (struct period){from_ms, then, config_copy(then)};
        from_ms = settings_next_change(store, from_ms);
    } while (from_ms != NEVER && from_ms <= span.to_ms);
}

void timeline_release(struct timeline *timeline)
{
    PERIOD_EACH (period, timeline) {
        config_free(period->then);
        config_free(period->tried);
    }
    free(timeline->periods.items);
}
