#include "whatif/google.h"

#include "base/clock.h"
#include "call/meter.h"

#include <stdlib.h>

struct metered_obstacle {
    struct obstacle obstacle;
    struct meter meter;
};

/* The obstacles of one target. */
struct schedule {
    ARRAY(struct metered_obstacle) obstacles; /* by their start */
    size_t begun;                             /* how many have started */
    ARRAY(size_t) active;                     /* those that have started and not ended */
};

struct google {
    struct meter_bank meters;
    struct map schedules; /* by target */
};

struct google *google_new(const struct limits *quotas)
{
    struct google *google = mem_zeroed(sizeof *google);
    google->meters.limits = quotas;
    return google;
}

static void free_schedule(void *value)
{
    struct schedule *schedule = value;
    for (size_t i = 0; i < schedule->obstacles.count; i++)
        meter_release(&schedule->obstacles.items[i].meter);
    free(schedule->obstacles.items);
    free(schedule->active.items);
    free(schedule);
}

void google_free(struct google *google)
{
    meter_bank_release(&google->meters);
    map_clear(&google->schedules, free_schedule);
    free(google);
}

void google_add_obstacle(struct google *google, const struct obstacle *obstacle)
{
    struct schedule *schedule = map_get_text(&google->schedules, obstacle->target.name);
    if (!schedule) {
        schedule = mem_zeroed(sizeof *schedule);
        map_put_text(&google->schedules, obstacle->target.name, schedule);
    }
    struct metered_obstacle *slot = ARRAY_PUSH(&schedule->obstacles);
    for (; slot > schedule->obstacles.items && slot[-1].obstacle.from_ms > obstacle->from_ms;
         slot--)
        *slot = slot[-1];
    *slot = (struct metered_obstacle){.obstacle = *obstacle, .meter.limit = obstacle->allowed};
}

static void advance(struct schedule *schedule, int64_t at_ms)
{
    const struct metered_obstacle *obstacles = schedule->obstacles.items;
    while (schedule->begun < schedule->obstacles.count &&
           obstacles[schedule->begun].obstacle.from_ms <= at_ms)
        *ARRAY_PUSH(&schedule->active) = schedule->begun++;
    size_t kept = 0;
    for (size_t i = 0; i < schedule->active.count; i++)
        if (obstacles[schedule->active.items[i]].obstacle.to_ms >= at_ms)
            schedule->active.items[kept++] = schedule->active.items[i];
    schedule->active.count = kept;
}

/* The schedules of a call's targets, advanced to its time. NULL for a target with none. */
struct schedules_met {
    struct schedule *of[TARGET_KIND_COUNT];
};

static struct schedules_met schedules_at(const struct google *google, const struct place *place,
                                         int64_t at_us)
{
    struct schedules_met met;
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++) {
        met.of[kind] = map_get_text(&google->schedules, target_at(kind, place).name);
        if (met.of[kind])
            advance(met.of[kind], at_us / US_PER_MS);
    }
    return met;
}

/* Gives the obstacle that stops the call, if any. With `passing`, counts the call instead. */
static const struct obstacle *meet_obstacles(const struct schedules_met *met,
                                             const struct call_facts *facts, int64_t at_us,
                                             bool passing)
{
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++) {
        const struct schedule *schedule = met->of[kind];
        for (size_t i = 0; schedule && i < schedule->active.count; i++) {
            struct metered_obstacle *metered =
                &schedule->obstacles.items[schedule->active.items[i]];
            if (metered->obstacle.writes != facts->writes)
                continue;
            if (passing)
                meter_add(&metered->meter, at_us);
            else if (!metered->obstacle.allowed.count || meter_is_full(&metered->meter, at_us))
                return &metered->obstacle;
        }
    }
    return NULL;
}

static struct reply reply_of(int32_t status, enum quota_scope said)
{
    return (struct reply){
        .verdict = reply_verdict(status),
        .status = status,
        .named_scope = said,
        .code = status == 429 ? "RESOURCE_EXHAUSTED" : NULL,
    };
}

struct reply google_answer(struct google *google, const struct call_facts *facts, int32_t status,
                           int64_t at_us)
{
    const quota_set full = meter_bank_full(&google->meters, facts, at_us);
    if (full) {
        struct reply reply = reply_of(429, quota_info(quota_next(full, 0))->scope);
        reply.names_creation = full & QUOTAS_OF_SPACE_CREATION;
        return reply;
    }
    const struct schedules_met met = schedules_at(google, &facts->place, at_us);
    const struct obstacle *obstacle = meet_obstacles(&met, facts, at_us, false);
    if (obstacle)
        return obstacle->outage ? reply_of(503, SCOPE_NONE) : reply_of(429, obstacle->said);
    meter_bank_add(&google->meters, facts, at_us);
    meet_obstacles(&met, facts, at_us, true);
    return reply_of(status, SCOPE_NONE);
}
