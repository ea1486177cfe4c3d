/* Setting a world up, and reading what happened in it. world_run.c makes time pass. */
#include "world.h"

#include "suite.h"

#include <stdlib.h>

static struct target target_named(const char *text)
{
    struct target target;
    struct error error;
    assert_true(target_parse(text, &target, &error));
    return target;
}

struct world *world_new(uint64_t seed)
{
    struct world *world = mem_zeroed(sizeof *world);
    world->random.state = seed;
    world->now_us = world->began_us = random_between(&world->random, SECONDS(1), SECONDS(7200));
    world->survey_us = world->rival_us = world->now_us + random_between(&world->random, 0, 500000);
    world->way_in = world->way_back = (struct span){MILLISECONDS(20), MILLISECONDS(60)};
    world->oversleep = (struct span){0, MILLISECONDS(2)};
    world->limits = limits_new();
    world->settings = (struct engine_settings){world->limits, 64 * MS_PER_S, 20, 0, true};
    world->expire_after_ms = MS_PER_DAY;
    world->engine = engine_new(&world->settings, ~seed);
    return world;
}

void world_free(struct world *world)
{
    for (size_t i = 0; i < world->attempts.count; i++) {
        if (world->attempts.items[i]->flying)
            engine_finish(world->engine, world->attempts.items[i]->flying, &(struct reply){0},
                          (struct flight){0}, world->now_us);
        free(world->attempts.items[i]);
    }
    engine_free(world->engine);
    for (size_t i = 0; i < world->calls.count; i++)
        free(world->calls.items[i]);
    free(world->calls.items);
    free(world->attempts.items);
    free(world->controls.items);
    heap_release(&world->events);
    map_clear(&world->last_writes, NULL);
    referee_release(&world->referee);
    limits_free(world->limits);
    free(world);
}

void world_configure(struct world *world)
{
    engine_configure(world->engine, &world->settings, world->now_us);
    engine_set_controls(world->engine, world->controls.items, world->controls.count, world->now_us);
}

void world_hide_limit(struct world *world, const char *target, enum quota quota, const char *rate)
{
    struct referee_rule rule = {.target = target_named(target), .quota = quota};
    struct error error;
    assert_true(rate_parse(rate, &rule.rate, &error));
    *ARRAY_PUSH(&world->referee.rules) = rule;
}

void world_limit(struct world *world, const char *target, enum quota quota, const char *rate)
{
    world_hide_limit(world, target, quota, rate);
    const struct referee_rule *rule = &world->referee.rules.items[world->referee.rules.count - 1];
    limits_set(world->limits, &rule->target, quota, rule->rate);
    world_configure(world);
}

void world_control(struct world *world, const char *target, const char *throttle, int64_t for_us)
{
    struct engine_control control = {
        .id = (int64_t)world->controls.count + 1,
        .target = target_named(target),
        .action = throttle ? CONTROL_THROTTLE : CONTROL_PAUSE,
        .from_us = world->now_us,
        .until_us = min_i64(world->now_us + for_us, NEVER),
    };
    struct error error;
    assert_true(!throttle || throttle_parse(throttle, &control.throttle, &error));
    *ARRAY_PUSH(&world->controls) = control;
    world_configure(world);
}

void world_resume(struct world *world, const char *target)
{
    for (size_t i = 0; i < world->controls.count; i++) {
        struct engine_control *control = &world->controls.items[i];
        if (strcmp(control->target.name, target) == 0)
            control->until_us = min_i64(control->until_us, world->now_us);
    }
    world_configure(world);
}

struct call_facts world_facts(const char *project, const char *request)
{
    const char *path = strchr(request, ' ') + 1;
    const struct phrase verb = phrase_of("%.*s", (int)(path - 1 - request), request);
    const bool webhook = strcmp(project, "webhooks") == 0;
    const struct call_request parts = {verb.text, path, "token=t&requestId=r",
                                       webhook ? NULL : "Bearer b", project};
    struct call_facts facts;
    struct route route;
    struct error error;
    assert_int_equal(call_classify(&parts, &facts, &route, &path, &error), ROUTE_FOUND);
    return facts;
}

struct world_call *world_add(struct world *world, struct call_facts facts, int count)
{
    struct world_call *call = NULL;
    for (int i = 0; i < count; i++) {
        call = mem_zeroed(sizeof *call);
        *ARRAY_PUSH(&world->calls) = call;
        call->facts = facts;
        call->engine.id = (int64_t)world->calls.count;
        call->engine.accepted_ms = world->now_us / US_PER_MS;
        call->engine.queued_us = world->now_us;
        engine_add(world->engine, &call->engine, &facts, "", world->now_us);
        world->unfinished++;
    }
    return call;
}

struct world_call *world_post(struct world *world, const char *project, const char *space,
                              int count)
{
    const struct phrase request = phrase_of("POST /v1/spaces/%s/messages", space);
    return world_add(world, world_facts(project, request.text), count);
}

void world_storm(struct world *world, const char *project, int spaces, int count)
{
    for (int i = 0; i < spaces; i++)
        world_post(world, project, phrase_of("S%d", i).text, count);
}

struct world_tally world_tally(const struct world *world, const char *target, int64_t from_us,
                               int64_t to_us)
{
    const struct target wanted = target_named(target);
    struct world_tally tally = {.min_gap_us = NEVER};
    const struct world_attempt *last = NULL;
    for (size_t i = 0; i < world->attempts.count; i++) {
        const struct world_attempt *attempt = world->attempts.items[i];
        const int64_t sent_us = attempt->sent_us - world->began_us;
        if (sent_us < from_us || sent_us >= to_us ||
            !target_covers(&wanted, &attempt->call->facts.place))
            continue;
        tally.attempts++;
        tally.delivered += attempt->arrived_us && attempt->reply.verdict == VERDICT_DELIVERED;
        tally.refused += attempt->reply.verdict == VERDICT_RATE_LIMITED;
        if (last) {
            tally.min_gap_us = min_i64(tally.min_gap_us, attempt->sent_us - last->sent_us);
            tally.max_gap_us = max_i64(tally.max_gap_us, attempt->sent_us - last->sent_us);
        } else {
            tally.first_arrived_us = attempt->arrived_us;
        }
        tally.last_arrived_us = attempt->arrived_us;
        last = attempt;
    }
    return tally;
}

struct search {
    struct target target;
    struct lane_status found;
};

static void keep_oldest(void *context, const struct place *place, const char *sender,
                        const struct lane_status *lane_status)
{
    (void)sender;
    struct search *search = context;
    if (target_covers(&search->target, place) &&
        (!search->found.oldest_ms ||
         (lane_status->oldest_ms && lane_status->oldest_ms < search->found.oldest_ms)))
        search->found = *lane_status;
}

struct lane_status world_lane_status(struct world *world, const char *target)
{
    struct search search = {.target = target_named(target)};
    engine_survey(world->engine, world->now_us, world->now_us / US_PER_MS, keep_oldest, &search);
    return search.found;
}
