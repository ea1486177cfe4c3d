#include "call/limits.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/mem.h"

#include <stdlib.h>

struct own_limits {
    struct rate rates[QUOTA_COUNT]; /* a count of 0 is not set */
    bool import_mode;
};

struct limits {
    struct own_limits defaults;
    struct map by_target;
    int64_t longest_window_ms[QUOTA_COUNT];
};

struct limits *limits_new(void)
{
    struct limits *limits = mem_zeroed(sizeof *limits);
    const struct target all = target_of(TARGET_ALL, "");
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        limits_set(limits, &all, quota, quota_info(quota)->published);
    return limits;
}

void limits_free(struct limits *limits)
{
    map_clear(&limits->by_target, free);
    free(limits);
}

static struct own_limits *figures_for(struct limits *limits, const struct target *target)
{
    if (target_kind(target) == TARGET_ALL)
        return &limits->defaults;
    struct own_limits *figures = map_get_text(&limits->by_target, target->name);
    if (!figures) {
        figures = mem_zeroed(sizeof *figures);
        map_put_text(&limits->by_target, target->name, figures);
    }
    return figures;
}

void limits_set(struct limits *limits, const struct target *target, enum quota quota,
                struct rate rate)
{
    figures_for(limits, target)->rates[quota] = rate;
    limits->longest_window_ms[quota] = max_i64(limits->longest_window_ms[quota], rate.window_ms);
}

void limits_set_import_mode(struct limits *limits, const struct target *space, bool on)
{
    figures_for(limits, space)->import_mode = on;
}

bool limits_get_own(const struct limits *limits, const struct target *target, enum quota quota,
                    struct rate *rate)
{
    const struct own_limits *figures = map_get_text(&limits->by_target, target->name);
    if (!figures || !figures->rates[quota].count)
        return false;
    *rate = figures->rates[quota];
    return true;
}

struct rate limits_get(const struct limits *limits, const struct target *target, enum quota quota)
{
    struct rate rate = limits->defaults.rates[quota];
    limits_get_own(limits, target, quota, &rate);
    return rate;
}

quota_set limits_charged(const struct limits *limits, const char *space, quota_set quotas)
{
    const quota_set both = QUOTA_BIT(QUOTA_SPACE_WRITES) | QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES);
    if ((quotas & both) != both)
        return quotas;
    const struct target target = target_of(TARGET_SPACE, space);
    const struct own_limits *figures = map_get_text(&limits->by_target, target.name);
    const bool importing = figures && figures->import_mode;
    return quotas & ~QUOTA_BIT(importing ? QUOTA_SPACE_WRITES : QUOTA_SPACE_IMPORT_WRITES);
}

int64_t limits_longest_window_ms(const struct limits *limits, enum quota quota)
{
    return limits->longest_window_ms[quota];
}
