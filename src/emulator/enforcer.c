#include "emulator/enforcer.h"

#include "base/clock.h"

#include <stdlib.h>

#define SPACE_WRITE_QUOTAS (QUOTA_BIT(QUOTA_SPACE_WRITES) | QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES))

struct enforcer {
    const struct behaviour *behaviour;
    struct meter_bank meters;
    int64_t lifts_us; /* NEVER until the first call */
};

struct enforcer *enforcer_new(const struct behaviour *behaviour)
{
    struct enforcer *enforcer = mem_zeroed(sizeof *enforcer);
    *enforcer = (struct enforcer){
        .behaviour = behaviour,
        .meters = {.limits = behaviour->limits, .kind = behaviour->meter_kind},
        .lifts_us = NEVER,
    };
    return enforcer;
}

void enforcer_free(struct enforcer *enforcer)
{
    meter_bank_release(&enforcer->meters);
    free(enforcer);
}

bool enforcer_admit(struct enforcer *enforcer, const struct call_facts *facts, int64_t now_us,
                    enum quota *full)
{
    const struct behaviour *behaviour = enforcer->behaviour;
    const char *space = facts->place.space;
    const quota_set writes =
        limits_charged(behaviour->limits, space, facts->quotas) & SPACE_WRITE_QUOTAS;
    if (behaviour->lift_after_ms && enforcer->lifts_us == NEVER)
        enforcer->lifts_us = now_us + behaviour->lift_after_ms * US_PER_MS;
    const bool contested = writes && now_us < enforcer->lifts_us;
    const struct rate *rival = contested ? space_rates_find(&behaviour->rivals, space) : NULL;
    const struct rate *limit =
        contested ? space_rates_find(&behaviour->hidden_limits, space) : NULL;

    struct meter_bank *meters = &enforcer->meters;
    if (rival)
        QUOTA_EACH (quota, writes)
            meter_add_rival(meter_bank_of_quota(meters, facts, quota), *rival, now_us);
    struct meter *hidden = limit ? meter_bank_extra(meters, space, *limit) : NULL;
    const quota_set without_room = meter_bank_full(meters, facts, now_us);
    *full = without_room ? quota_next(without_room, 0) : QUOTA_NONE;
    if (without_room || (hidden && meter_is_full(hidden, now_us)))
        return false;
    if (hidden)
        meter_add(hidden, now_us);
    meter_bank_add(meters, facts, now_us);
    return true;
}
