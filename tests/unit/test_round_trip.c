/* Pacing on a network whose speed changes. */
#include "suite.h"

#include "world.h"

enum {
    SEEDS = 12,
};

struct network {
    int64_t in_ms, back_ms, jitter_ms; /* the jitter is added each way */
};

static void use_network(struct world *world, struct network network)
{
    const int64_t jitter_us = MILLISECONDS(network.jitter_ms);
    const int64_t in_us = MILLISECONDS(network.in_ms), back_us = MILLISECONDS(network.back_ms);
    world->way_in = (struct span){in_us, in_us + jitter_us};
    world->way_back = (struct span){back_us, back_us + jitter_us};
}

static struct world *backlog_on(struct network network, uint64_t seed, int spaces, int posts)
{
    struct world *world = world_new(seed);
    world->referee.window = (enum referee_window)(seed % REFEREE_WINDOW_COUNT);
    use_network(world, network);
    world_storm(world, "webhooks", spaces, posts);
    return world;
}

static int64_t percent_used_in_a_minute(struct world *world, int spaces)
{
    const int64_t from_us = world->now_us - world->began_us;
    world_run(world, SECONDS(60));
    return world_tally(world, "all", from_us, NEVER).delivered * 100 / 60 / spaces;
}

static void a_change_of_speed_is_followed_within_a_minute(void **state)
{
    (void)state;
    static const struct network fast = {25, 25, 1};
    static const struct network slow[] = {
        {400, 400, 0}, {25, 775, 2}, {775, 25, 2}, {380, 380, 40}, {120, 120, 20},
    };
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            const int spaces = seed % 4 == 3 ? 4 : 1;
            struct world *world = backlog_on(fast, seed, spaces, 320);
            world_run(world, MILLISECONDS(1500 + 3777 * seed));
            use_network(world, slow[i]);
            world_run(world, SECONDS(60));
            assert_in_range(percent_used_in_a_minute(world, spaces), 89, 102);
            assert_int_equal(world->refusals, 0);

            use_network(world, fast);
            world_run(world, SECONDS(60));
            assert_in_range(percent_used_in_a_minute(world, spaces), 95, 102);
            assert_in_range(world->refusals, 0, spaces);
            world_free(world);
        }
    }
}

static void a_change_that_jitter_hides_is_followed_within_minutes(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
        struct world *world = backlog_on((struct network){25, 25, 1}, seed, 1, 700);
        world_run(world, SECONDS(2));
        use_network(world, (struct network){25, 500, 0});
        world->way_back.max_us = MILLISECONDS(900);
        world_run(world, SECONDS(400));
        /* The jitter alone leaves about 81%, and the old trips would leave 60%. */
        assert_in_range(percent_used_in_a_minute(world, 1), 75, 100);
        world_free(world);
    }
}

static void jitter_is_not_taken_for_a_change(void **state)
{
    (void)state;
    static const struct network networks[] = {{20, 20, 40}, {20, 200, 200}, {50, 50, 400}};
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
            struct world *world = backlog_on(networks[i], seed, 1, 1500);
            world_run(world, SECONDS(300));
            const int64_t while_learning = world->refusals;
            world_run(world, SECONDS(1200));
            /* As many as the worst of these has if nothing is ever forgotten. */
            assert_in_range(world->refusals - while_learning, 0, 3);
            world_free(world);
        }
    }
}

static void a_slow_spell_of_a_few_seconds_causes_no_429(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world *world = backlog_on((struct network){25, 25, 2}, seed, 2, 200);
        for (int spell = 0; spell < 6; spell++) {
            world_run(world, MILLISECONDS(5000 + 1313 * seed));
            use_network(world, (struct network){400, 400, 2});
            world_run(world, SECONDS(15));
            use_network(world, (struct network){25, 25, 2});
        }
        assert_int_equal(world->refusals, 0);
        world_free(world);
    }
}

int test_round_trip(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_of_speed_is_followed_within_a_minute),
        cmocka_unit_test(a_change_that_jitter_hides_is_followed_within_minutes),
        cmocka_unit_test(jitter_is_not_taken_for_a_change),
        cmocka_unit_test(a_slow_spell_of_a_few_seconds_causes_no_429),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
