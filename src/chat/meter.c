#include "chat/meter.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    SWEEP_AFTER_METERS = 20000,
};

struct meter_key {
    int64_t user;
    int64_t quota;
    char owner[NAME_SIZE];
};

struct owned_meter {
    struct meter meter;
    int64_t empty_us;
    struct meter_key key;
};

bool meter_is_full(const struct meter *meter, int64_t at_us)
{
    return (int64_t)meter->arrivals_us.count >= meter->limit.count &&
           at_us - meter->arrivals_us.items[meter->oldest] < meter->limit.window_ms * US_PER_MS;
}

void meter_add(struct meter *meter, int64_t at_us)
{
    if ((int64_t)meter->arrivals_us.count < meter->limit.count) {
        *ARRAY_PUSH(&meter->arrivals_us) = at_us;
    } else {
        meter->arrivals_us.items[meter->oldest] = at_us;
        meter->oldest = (meter->oldest + 1) % meter->arrivals_us.count;
    }
}

static struct meter_key key_of(const struct call_facts *facts, enum quota quota)
{
    const enum quota_scope scope = quota_info(quota)->scope;
    struct meter_key key = {.user = scope == SCOPE_USER ? facts->user : 0, .quota = quota};
    if (scope != SCOPE_USER)
        TEXT_COPY(key.owner, scope == SCOPE_SPACE ? facts->place.space : facts->place.project);
    return key;
}

static size_t key_size(const struct meter_key *key)
{
    return offsetof(struct meter_key, owner) + strlen(key->owner);
}

static void free_meter(void *value)
{
    struct owned_meter *owned = value;
    free(owned->meter.arrivals_us.items);
    free(owned);
}

/* Keeps memory flat however many spaces pass through. */
static void sweep(struct meter_bank *meters, int64_t at_us)
{
    struct owned_meter *owned;
    MAP_EACH (owned, &meters->by_owner) {
        if (owned->empty_us < at_us) {
            map_remove(&meters->by_owner, &owned->key, key_size(&owned->key));
            free_meter(owned);
        }
    }
    meters->sweep_at_count = map_count(&meters->by_owner) + SWEEP_AFTER_METERS;
}

quota_set meter_bank_full(const struct meter_bank *meters, const struct call_facts *facts,
                          int64_t at_us)
{
    const quota_set charged = limits_charged(meters->limits, facts->place.space, facts->quotas);
    quota_set full = 0;
    QUOTA_EACH (quota, charged) {
        const struct meter_key key = key_of(facts, quota);
        const struct owned_meter *owned = map_get(&meters->by_owner, &key, key_size(&key));
        if (owned && meter_is_full(&owned->meter, at_us))
            full |= QUOTA_BIT(quota);
    }
    return full;
}

void meter_bank_add(struct meter_bank *meters, const struct call_facts *facts, int64_t at_us)
{
    if (map_count(&meters->by_owner) > meters->sweep_at_count)
        sweep(meters, at_us);
    const quota_set charged = limits_charged(meters->limits, facts->place.space, facts->quotas);
    QUOTA_EACH (quota, charged) {
        const struct meter_key key = key_of(facts, quota);
        struct owned_meter *owned = map_get(&meters->by_owner, &key, key_size(&key));
        if (!owned) {
            const bool of_space = quota_info(quota)->scope == SCOPE_SPACE;
            const struct target owner =
                target_at(of_space ? TARGET_SPACE : TARGET_PROJECT, &facts->place);
            owned = mem_zeroed(sizeof *owned);
            owned->key = key;
            owned->meter.limit = limits_get(meters->limits, &owner, quota);
            map_put(&meters->by_owner, &key, key_size(&key), owned);
        }
        meter_add(&owned->meter, at_us);
        owned->empty_us = at_us + owned->meter.limit.window_ms * US_PER_MS;
    }
}

void meter_bank_release(struct meter_bank *meters)
{
    map_clear(&meters->by_owner, free_meter);
}
