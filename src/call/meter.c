#include "call/meter.h"

#include "base/clock.h"

#include <math.h>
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
    struct meter_key key;
};

static int64_t window_us(const struct meter *meter)
{
    return meter->limit.window_ms * US_PER_MS;
}

/* For a fixed window or a bucket. */
static double used_at(const struct meter *meter, int64_t at_us)
{
    if (meter->kind == METER_FIXED)
        return at_us / window_us(meter) == meter->last_us / window_us(meter) ? meter->used : 0;
    const double limit = (double)meter->limit.count;
    const double refilled = (double)(at_us - meter->last_us) * limit / (double)window_us(meter);
    return fmax(0, fmin(meter->used, limit) - refilled);
}

bool meter_is_full(const struct meter *meter, int64_t at_us)
{
    const double rounding = 1e-9;
    if (meter->kind != METER_SLIDING)
        return used_at(meter, at_us) + 1 > (double)meter->limit.count + rounding;
    return (int64_t)(meter->arrivals_us.count - meter->first) >= meter->limit.count &&
           at_us - meter->arrivals_us.items[meter->first] < window_us(meter);
}

static void slide(struct meter *meter, int64_t at_us)
{
    *ARRAY_PUSH(&meter->arrivals_us) = at_us;
    int64_t *const arrivals_us = meter->arrivals_us.items;
    size_t kept = meter->arrivals_us.count - meter->first;
    while ((int64_t)kept > meter->limit.count ||
           (kept > 1 && arrivals_us[meter->first] < at_us - window_us(meter))) {
        meter->first++;
        kept--;
    }
    if (meter->first > kept) {
        memmove(arrivals_us, arrivals_us + meter->first, kept * sizeof *arrivals_us);
        meter->arrivals_us.count = kept;
        meter->first = 0;
    }
}

void meter_add(struct meter *meter, int64_t at_us)
{
    if (meter->kind == METER_SLIDING)
        slide(meter, at_us);
    else
        meter->used = used_at(meter, at_us) + 1;
    meter->last_us = at_us;
}

void meter_add_rival(struct meter *meter, struct rate rival, int64_t at_us)
{
    const int64_t step_us = rival.window_ms * US_PER_MS / rival.count;
    const int64_t from_us = max_i64(meter->last_us, at_us - window_us(meter));
    for (int64_t sent_us = (from_us / step_us + 1) * step_us; sent_us <= at_us; sent_us += step_us)
        meter_add(meter, sent_us);
}

void meter_release(struct meter *meter)
{
    free(meter->arrivals_us.items);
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
    meter_release(&owned->meter);
    free(owned);
}

/* Keeps memory flat however many spaces pass through. */
static void sweep(struct meter_bank *meters, int64_t at_us)
{
    struct owned_meter *owned;
    MAP_EACH (owned, &meters->by_owner) {
        if (owned->meter.last_us + window_us(&owned->meter) < at_us) {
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

/* A new one has no limit yet. */
static struct meter *find_or_add(struct meter_bank *meters, const struct meter_key *key)
{
    struct owned_meter *owned = map_get(&meters->by_owner, key, key_size(key));
    if (!owned) {
        owned = mem_zeroed(sizeof *owned);
        *owned = (struct owned_meter){.meter.kind = meters->kind, .key = *key};
        map_put(&meters->by_owner, key, key_size(key), owned);
    }
    return &owned->meter;
}

struct meter *meter_bank_of_quota(struct meter_bank *meters, const struct call_facts *facts,
                                  enum quota quota)
{
    const struct meter_key key = key_of(facts, quota);
    struct meter *meter = find_or_add(meters, &key);
    if (!meter->limit.window_ms) {
        const bool of_space = quota_info(quota)->scope == SCOPE_SPACE;
        const struct target owner =
            target_at(of_space ? TARGET_SPACE : TARGET_PROJECT, &facts->place);
        meter->limit = limits_get(meters->limits, &owner, quota);
    }
    return meter;
}

struct meter *meter_bank_extra(struct meter_bank *meters, const char *space, struct rate limit)
{
    struct meter_key key = {.quota = QUOTA_NONE};
    TEXT_COPY(key.owner, space);
    struct meter *meter = find_or_add(meters, &key);
    meter->limit = limit;
    return meter;
}

void meter_bank_add(struct meter_bank *meters, const struct call_facts *facts, int64_t at_us)
{
    if (map_count(&meters->by_owner) > meters->sweep_at_count)
        sweep(meters, at_us);
    const quota_set charged = limits_charged(meters->limits, facts->place.space, facts->quotas);
    QUOTA_EACH (quota, charged)
        meter_add(meter_bank_of_quota(meters, facts, quota), at_us);
}

void meter_bank_release(struct meter_bank *meters)
{
    map_clear(&meters->by_owner, free_meter);
}
