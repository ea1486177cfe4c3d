#include "emulator/enforcer.h"

#include "base/clock.h"
#include "base/map.h"
#include "emulator/meter.h"

#include <stdlib.h>

#define SPACE_WRITE_QUOTAS (QUOTA_BIT(QUOTA_SPACE_WRITES) | QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES))

enum {
    SWEEP_US = 10 * US_PER_S,
};

/* Has no padding, so that it can be hashed. */
struct account_key {
    int64_t quota, user;
    char owner[NAME_SIZE];
};

struct quota_account {
    struct account_key key;
    struct meter *meter;
};

struct enforcer {
    const struct behaviour *behaviour;
    struct map accounts;
    int64_t swept_us;
    int64_t lifts_us; /* NEVER until the first call */
};

struct enforcer *enforcer_new(const struct behaviour *behaviour)
{
    struct enforcer *enforcer = mem_zeroed(sizeof *enforcer);
    enforcer->behaviour = behaviour;
    enforcer->lifts_us = NEVER;
    return enforcer;
}

static void free_account(void *value)
{
    struct quota_account *account = value;
    meter_free(account->meter);
    free(account);
}

void enforcer_free(struct enforcer *enforcer)
{
    map_clear(&enforcer->accounts, free_account);
    free(enforcer);
}

static void sweep(struct enforcer *enforcer, int64_t now_us)
{
    struct quota_account *account;
    MAP_EACH (account, &enforcer->accounts) {
        if (meter_is_idle(account->meter, now_us)) {
            map_remove(&enforcer->accounts, &account->key, sizeof account->key);
            free_account(account);
        }
    }
    enforcer->swept_us = now_us;
}

static struct quota_account *account_for(struct enforcer *enforcer, enum quota quota,
                                         const char *owner, int64_t user, struct rate rate)
{
    struct account_key key = {.quota = quota, .user = user};
    TEXT_COPY(key.owner, owner);
    struct quota_account *account = map_get(&enforcer->accounts, &key, sizeof key);
    if (!account) {
        account = mem_zeroed(sizeof *account);
        *account = (struct quota_account){key, meter_new(enforcer->behaviour->meter_kind, rate)};
        map_put(&enforcer->accounts, &key, sizeof key, account);
    }
    return account;
}

static struct quota_account *quota_account(struct enforcer *enforcer, enum quota quota,
                                           const struct call_facts *facts)
{
    const enum quota_scope scope = quota_info(quota)->scope;
    const struct target target =
        target_at(scope == SCOPE_SPACE ? TARGET_SPACE : TARGET_PROJECT, &facts->place);
    const struct rate rate = limits_get(enforcer->behaviour->limits, &target, quota);
    return scope == SCOPE_USER ? account_for(enforcer, quota, "", facts->user, rate)
                               : account_for(enforcer, quota, target_bare_name(&target), 0, rate);
}

bool enforcer_admit(struct enforcer *enforcer, const struct call_facts *facts, int64_t now_us,
                    enum quota *full)
{
    if (now_us - enforcer->swept_us >= SWEEP_US)
        sweep(enforcer, now_us);

    const struct behaviour *behaviour = enforcer->behaviour;
    const char *space = facts->place.space;
    const quota_set quotas = limits_charged(behaviour->limits, space, facts->quotas);
    if (behaviour->lift_after_ms && enforcer->lifts_us == NEVER)
        enforcer->lifts_us = now_us + behaviour->lift_after_ms * US_PER_MS;
    const bool lifted = now_us >= enforcer->lifts_us;
    const struct rate *rival = lifted ? NULL : space_rates_find(&behaviour->rivals, space);
    const struct rate *hidden = lifted ? NULL : space_rates_find(&behaviour->hidden_limits, space);

    struct quota_account *accounts[QUOTA_COUNT + 1];
    size_t count = 0;
    QUOTA_EACH (quota, quotas) {
        struct quota_account *account = accounts[count++] = quota_account(enforcer, quota, facts);
        if (rival && (QUOTA_BIT(quota) & SPACE_WRITE_QUOTAS))
            meter_take_for_rival(account->meter, *rival, now_us);
    }
    if (hidden && (quotas & SPACE_WRITE_QUOTAS))
        accounts[count++] = account_for(enforcer, QUOTA_NONE, space, 0, *hidden);

    for (size_t i = 0; i < count; i++) {
        if (!meter_has_room(accounts[i]->meter, now_us)) {
            *full = (enum quota)accounts[i]->key.quota;
            return false;
        }
    }
    for (size_t i = 0; i < count; i++)
        meter_take(accounts[i]->meter, now_us);
    return true;
}
