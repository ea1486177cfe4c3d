#include "whatif/google.h"

#include "base/clock.h"
#include "chat/meter.h"

#include <stdlib.h>

struct barrier {
    struct obstacle obstacle;
    struct meter meter;
};

/* The obstacles of one target. */
struct course {
    ARRAY(struct barrier) barriers; /* by their start */
    size_t begun;                   /* how many have started */
    ARRAY(size_t) active;           /* those that have started and not ended */
};

struct google {
    struct meter_bank meters;
    struct map courses; /* by target */
};

struct google *google_new(const struct limits *quotas)
{
    struct google *google = mem_zeroed(sizeof *google);
    google->meters.limits = quotas;
    return google;
}

static void free_course(void *value)
{
    struct course *course = value;
    for (size_t i = 0; i < course->barriers.count; i++)
        meter_release(&course->barriers.items[i].meter);
    free(course->barriers.items);
    free(course->active.items);
    free(course);
}

void google_free(struct google *google)
{
    meter_bank_release(&google->meters);
    map_clear(&google->courses, free_course);
    free(google);
}

void google_add_obstacle(struct google *google, const struct obstacle *obstacle)
{
    struct course *course = map_get_text(&google->courses, obstacle->target.name);
    if (!course) {
        course = mem_zeroed(sizeof *course);
        map_put_text(&google->courses, obstacle->target.name, course);
    }
    struct barrier *slot = ARRAY_PUSH(&course->barriers);
    for (; slot > course->barriers.items && slot[-1].obstacle.from_ms > obstacle->from_ms; slot--)
        *slot = slot[-1];
    *slot = (struct barrier){.obstacle = *obstacle, .meter.limit = obstacle->allowed};
}

static void advance(struct course *course, int64_t at_ms)
{
    const struct barrier *barriers = course->barriers.items;
    while (course->begun < course->barriers.count &&
           barriers[course->begun].obstacle.from_ms <= at_ms)
        *ARRAY_PUSH(&course->active) = course->begun++;
    size_t kept = 0;
    for (size_t i = 0; i < course->active.count; i++)
        if (barriers[course->active.items[i]].obstacle.to_ms >= at_ms)
            course->active.items[kept++] = course->active.items[i];
    course->active.count = kept;
}

/* Gives the obstacle that stops the call, if any. With `passing`, counts the call instead. */
static const struct obstacle *run_courses(struct google *google, const struct call_facts *facts,
                                          int64_t at_us, bool passing)
{
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++) {
        struct course *course = map_get_text(&google->courses, target_at(kind, &facts->place).name);
        if (!course)
            continue;
        advance(course, at_us / US_PER_MS);
        for (size_t i = 0; i < course->active.count; i++) {
            struct barrier *barrier = &course->barriers.items[course->active.items[i]];
            if (barrier->obstacle.writes != facts->writes)
                continue;
            if (passing)
                meter_add(&barrier->meter, at_us);
            else if (!barrier->obstacle.allowed.count || meter_is_full(&barrier->meter, at_us))
                return &barrier->obstacle;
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
    const struct obstacle *obstacle = run_courses(google, facts, at_us, false);
    if (obstacle)
        return obstacle->outage ? reply_of(503, SCOPE_NONE) : reply_of(429, obstacle->said);
    meter_bank_add(&google->meters, facts, at_us);
    run_courses(google, facts, at_us, true);
    return reply_of(status, SCOPE_NONE);
}
