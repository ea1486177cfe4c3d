#include "gateway/state.h"

#include "base/loop.h"

struct instant gateway_now(struct gateway *gateway)
{
    const int64_t now_us = clock_steady_us();
    return (struct instant){now_us, record_clock_at(&gateway->clock, now_us)};
}

/* With no room for attempts it may set no timer: a reply, a commit or a tick brings it back. */
void gateway_advance(struct gateway *gateway)
{
    core_advance(gateway->core);
    const int64_t wake_us = core_wake_us(gateway->core);
    if (wake_us < NEVER)
        loop_wait(gateway->wake, wake_us - clock_steady_us());
    /* It runs after the other events of this turn, whose calls then share the sync. */
    if (journal_is_due(gateway->journal))
        event_active(gateway->commit, 0, 0);
}

static bool has_other_address(const struct config *config, const struct config *other)
{
    const struct config_entry *entry;
    CONFIG_EACH (entry, config) {
        const struct config_entry *twin = map_get_text(&other->spelled, entry->name);
        const char *key = strrchr(entry->name, '.') + 1;
        if ((strcmp(key, "listen") == 0 || strcmp(key, "tls_listen") == 0) &&
            (!twin || strcmp(twin->value, entry->value) != 0))
            return true;
    }
    return false;
}

bool gateway_needs_restart(const struct gateway *gateway)
{
    return has_other_address(gateway->config, gateway->first_config) ||
           has_other_address(gateway->first_config, gateway->config);
}
