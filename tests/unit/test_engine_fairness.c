/* Who goes next, and who need not wait for whom. */
#include "suite.h"

#include "world.h"

enum {
    SEEDS = 12
};

static int64_t wait_us(const struct world_call *call)
{
    assert_true(call->first_sent_us);
    return call->first_sent_us - call->engine.queued_us;
}

static void spaces_take_turns_at_a_projects_quota_and_a_quiet_one_goes_soon(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world *world = world_new(seed);
        world_limit(world, "all", QUOTA_PROJECT_MESSAGE_WRITES, "100/10s");
        world_storm(world, "p", 30, 25);
        const size_t backlog = world->calls.count;
        while (world->now_us < world->began_us + SECONDS(55)) {
            world_run(world, random_between(&world->random, 1, SECONDS(3)));
            world_post(world, "p", phrase_of("quiet%zu", world->calls.count).text, 1);
        }
        world_run(world, SECONDS(5));

        assert_int_equal(world->refusals, 0);
        assert_in_range(world_tally(world, "all", SECONDS(10), SECONDS(60)).attempts, 480, 500);
        for (size_t i = backlog; i < world->calls.count; i++)
            assert_in_range(wait_us(world->calls.items[i]), 0, MILLISECONDS(3500));
        for (int i = 0; i < 30; i++)
            assert_in_range(
                world_tally(world, phrase_of("spaces/S%d", i).text, 0, SECONDS(60)).attempts, 17,
                20);
        world_free(world);
    }
}

static void a_backlog_spreads_a_projects_minute(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_storm(world, "p", 150, 45);
    world_run(world, SECONDS(120));
    const struct world_tally tally = world_tally(world, "all", 0, NEVER);
    assert_in_range(tally.attempts, 5900, 6000);
    assert_in_range(tally.max_gap_us, 0, MILLISECONDS(1500));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void projects_take_turns_in_a_shared_space(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_post(world, "webhooks", "A", 20);
    world_run(world, SECONDS(3));
    world_post(world, "p", "A", 10);
    world_post(world, "q", "A", 10);
    world_run(world, SECONDS(30));
    struct world_attempt **attempts = world->attempts.items;
    for (size_t i = 5; i < world->attempts.count; i++)
        for (size_t back = 1; back <= 2; back++)
            assert_string_not_equal(attempts[i]->call->facts.place.project,
                                    attempts[i - back]->call->facts.place.project);
    assert_in_range(world->attempts.count, 30, 33);
    world_free(world);
}

/* Each way of blocking project p or space B, beside a backlog of project q's in space A. */
static void a_blocked_space_or_project_delays_no_other(void **state)
{
    (void)state;
    const struct reply project_is_full = {.verdict = VERDICT_RATE_LIMITED,
                                          .named_scope = SCOPE_PROJECT};
    for (int way = 0; way < 6; way++) {
        struct world *world = world_new(1);
        if (way == 0)
            world_control(world, "projects/p", NULL, NEVER);
        if (way == 1)
            world_control(world, "projects/p", "1/h", NEVER);
        if (way == 2)
            world_limit(world, "projects/p", QUOTA_PROJECT_MESSAGE_WRITES, "1/h");
        if (way == 3)
            world->fault = (struct world_fault){{"projects/p"}, project_is_full, NEVER, 100};
        if (way == 4)
            world_control(world, "spaces/B", NULL, NEVER);
        if (way == 5)
            world->fault =
                (struct world_fault){{"spaces/B"}, {.verdict = VERDICT_RATE_LIMITED}, NEVER, 100};
        world_post(world, way < 4 ? "p" : "q", way < 4 ? "A" : "B", 100);
        world_post(world, "q", "A", 100);
        world_run(world, SECONDS(60));
        assert_in_range(world_tally(world, "spaces/A", 0, NEVER).attempts, 56, 60);
        assert_in_range(world_tally(world, "projects/q", 0, NEVER).delivered, 50, 60);
        world_free(world);
    }
}

static void a_lane_that_needs_two_busy_quotas_is_not_starved(void **state)
{
    (void)state;
    static const char *const rates[] = {"100/10s", "60/min", "10/min", "1/s", "3/s"};
    for (uint64_t seed = 0; seed < 4 * COUNT_OF(rates); seed++) {
        struct world *world = world_new(seed);
        if (seed % 2)
            world->way_back = (struct span){MILLISECONDS(900), MILLISECONDS(1100)};
        world_limit(world, "all", QUOTA_PROJECT_MESSAGE_WRITES, rates[seed % COUNT_OF(rates)]);
        world_storm(world, "p", 12, 300);
        world_post(world, "webhooks", "A", 300);
        world_run(world, random_between(&world->random, SECONDS(1), SECONDS(5)));
        world_post(world, "p", "A", 300);
        world_run(world, SECONDS(300));

        const int64_t space = world_tally(world, "spaces/A", 0, NEVER).attempts;
        const int64_t project = world_tally(world, "projects/p", 0, NEVER).attempts;
        const int64_t both = space - world_tally(world, "projects/webhooks", 0, NEVER).attempts;
        const int64_t fair = min_i64(space / 2, project / 13);
        assert_in_range(both, fair / 2, fair + 2);
        assert_in_range(space, 230, 305);
        assert_int_equal(world->refusals, 0);
        world_free(world);
    }
}

static void a_stream_of_new_spaces_starves_no_old_one(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_limit(world, "all", QUOTA_PROJECT_MESSAGE_WRITES, "100/10s");
    world_post(world, "p", "A", 100);
    for (int i = 0; i < 660; i++) {
        world_post(world, "p", phrase_of("new%d", i).text, 1);
        world_run(world, MILLISECONDS(90));
    }
    assert_in_range(world_tally(world, "spaces/A", SECONDS(30), NEVER).attempts, 2, 30);
    world_free(world);
}

static void calls_that_come_back_take_their_old_places(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_post(world, "webhooks", "A", 40);
    for (int i = 0; i < 200; i++) {
        struct world_call *call = world->calls.items[random_between(&world->random, 0, 39)];
        engine_remove(world->engine, &call->engine, world->now_us);
        engine_add(world->engine, &call->engine, &call->facts, "", world->now_us);
    }
    world_drain(world, SECONDS(45));
    for (size_t i = 0; i < world->calls.count; i++)
        assert_ptr_equal(world->attempts.items[i]->call, world->calls.items[i]);
    world_free(world);
}

int test_engine_fairness(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_take_turns_at_a_projects_quota_and_a_quiet_one_goes_soon),
        cmocka_unit_test(a_backlog_spreads_a_projects_minute),
        cmocka_unit_test(projects_take_turns_in_a_shared_space),
        cmocka_unit_test(a_blocked_space_or_project_delays_no_other),
        cmocka_unit_test(a_lane_that_needs_two_busy_quotas_is_not_starved),
        cmocka_unit_test(a_stream_of_new_spaces_starves_no_old_one),
        cmocka_unit_test(calls_that_come_back_take_their_old_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
