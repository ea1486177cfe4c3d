/* How much of a quota gets used, and how well a limit that the settings do not give is found. */
#include "suite.h"

#include "engine/round_trip.h"
#include "world.h"

enum {
    SEEDS = 30,
    SPACES = 4,
    POSTS = 25
};

static struct span span_ms(int64_t min_ms, int64_t max_ms)
{
    return (struct span){MILLISECONDS(min_ms), MILLISECONDS(max_ms)};
}

/* In thousandths: the time that the storm needs at exactly the quota, over the time that it took.
 */
static int64_t quota_used_by_storm(struct world *world)
{
    world_storm(world, "webhooks", SPACES, POSTS);
    world_drain(world, SECONDS(40));
    int64_t took_us = 0;
    for (int i = 0; i < SPACES; i++) {
        const struct world_tally tally =
            world_tally(world, phrase_of("spaces/S%d", i).text, 0, NEVER);
        took_us += tally.last_arrived_us - tally.first_arrived_us;
    }
    return 1000 * SECONDS(SPACES * (POSTS - 1)) / took_us;
}

static void a_short_storm_uses_nearly_all_of_the_quota_with_no_429(void **state)
{
    (void)state;
    const struct {
        struct span way_in, way_back;
        int64_t least_used;
    } networks[] = {
        {span_ms(20, 60), span_ms(20, 60), 938},
        {span_ms(0, 3), span_ms(200, 400), 880},
        {span_ms(40, 42), span_ms(40, 42), 980},
        {span_ms(0, 2), span_ms(0, 2), 995},
    };
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            struct world *world = world_new(seed);
            world->referee.window = (enum referee_window)(seed % REFEREE_WINDOW_COUNT);
            world->way_in = networks[i].way_in;
            world->way_back = networks[i].way_back;
            assert_in_range(quota_used_by_storm(world), networks[i].least_used, 1000);
            assert_int_equal(world->refusals, 0);
            world_free(world);
        }
    }
}

static void a_call_that_stalls_on_its_way_in_causes_no_429(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_storm(world, "webhooks", 20, 100);
    world->way_in = span_ms(120, 120); /* a cold start */
    while (world->unfinished) {
        world_run(world, MILLISECONDS(100));
        const bool stalls =
            world->attempts.count > 40 && random_between(&world->random, 1, 10) == 1;
        world->way_in = stalls ? span_ms(300, 3000) : span_ms(20, 60);
    }
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void slow_trips_on_a_steady_network_cost_only_their_own_delay(void **state)
{
    (void)state;
    struct round_trips trips = {0};
    for (int64_t i = 0; i < 100; i++) {
        const int64_t replied_us = SECONDS(i) + MILLISECONDS(i % 4 == 3 ? 120 : 80);
        const int64_t credit_us = replied_us - round_trips_add(&trips, SECONDS(i), replied_us);
        assert_in_range(credit_us, i < 8 ? 0 : MILLISECONDS(75), MILLISECONDS(75));
    }
}

static void quick_reads_and_refusals_do_not_slow_the_writes(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->way_in = world->way_back = span_ms(1, 2);
    world->fault = (struct world_fault){{"spaces/A"}, {.verdict = VERDICT_REJECTED}, 1, 100};
    world_post(world, "p", "A", 1);
    world_add(world, world_facts("p", "GET /v1/spaces/B"), 1);
    world_drain(world, SECONDS(1));
    world->way_back = span_ms(300, 310);
    assert_in_range(quota_used_by_storm(world), 960, 1000);
    world_free(world);
}

struct shortfall {
    const char *quota;
    const char *hidden;
    int64_t rival_every_ms;
    int64_t available_per_minute;
};

static struct world *backlog_under(const struct shortfall *shortfall, uint64_t seed)
{
    struct world *world = world_new(seed);
    world->referee.window = (enum referee_window)(seed % REFEREE_WINDOW_COUNT);
    if (seed % 2)
        world->way_in = world->way_back = span_ms(0, 2);
    world_limit(world, "all", QUOTA_SPACE_WRITES, shortfall->quota);
    world_hide_limit(world, "all", QUOTA_SPACE_WRITES, shortfall->hidden);
    world->rival_every_us = MILLISECONDS(shortfall->rival_every_ms);
    world->rival_insists = seed % 4 < 2;
    world_post(world, "webhooks", "A", (int)shortfall->available_per_minute * 20);
    return world;
}

static void a_lower_limit_is_found_within_15_seconds_and_forgotten_once_it_lifts(void **state)
{
    (void)state;
    static const struct shortfall shortfalls[] = {
        {"10/s", "3/s", 0, 180},
        {"10/s", "1/s", 0, 60},
        {"1/s", "1/2s", 0, 30},
        {"10/s", "10/s", 200, 300},
    };
    for (size_t i = 0; i < COUNT_OF(shortfalls); i++) {
        for (uint64_t seed = 0; seed < 12; seed++) {
            struct world *world = backlog_under(&shortfalls[i], seed);
            world_run(world, SECONDS(15 + 240));
            const struct world_tally tally = world_tally(world, "all", SECONDS(15), NEVER);
            assert_in_range(tally.delivered, shortfalls[i].available_per_minute * 4 * 3 / 4, NEVER);
            assert_in_range(tally.refused, 0, tally.delivered / 20);

            world_hide_limit(world, "all", QUOTA_SPACE_WRITES, shortfalls[i].quota);
            world->rival_every_us = 0;
            world_run(world, SECONDS(280));
            assert_int_equal(world_lane_status(world, "all").learned_per_hour, 0);
            world_free(world);
        }
    }
}

static void the_learned_limit_is_shown_until_learning_is_turned_off(void **state)
{
    (void)state;
    struct world *world = backlog_under(&(struct shortfall){"10/s", "3/s", 0, 180}, 0);
    world_run(world, SECONDS(15));
    assert_in_range(world_lane_status(world, "all").learned_per_hour, 9000, 10800);
    assert_int_equal(world_lane_status(world, "all").hold.kind, HOLD_LEARNED);

    world->settings.adaptive = false;
    world_configure(world);
    world_run(world, SECONDS(30));
    assert_int_equal(world_lane_status(world, "all").learned_per_hour, 0);
    assert_in_range(world_tally(world, "all", SECONDS(15), NEVER).refused, 14, 30);
    world_free(world);
}

static void stray_429s_cost_little_more_than_their_rests(void **state)
{
    (void)state;
    int64_t delivered[2] = {0};
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct world *world = world_new(seed / 2);
        world->settings.adaptive = seed % 2;
        world_configure(world);
        world->fault = (struct world_fault){{"all"}, {.verdict = VERDICT_RATE_LIMITED}, NEVER, 5};
        world_post(world, "webhooks", "A", 600);
        world_run(world, SECONDS(600));
        delivered[seed % 2] += world_tally(world, "all", 0, NEVER).delivered;
        world_free(world);
    }
    assert_in_range(delivered[1], delivered[0] * 9 / 10, NEVER);
}

int test_engine_speed(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_storm_uses_nearly_all_of_the_quota_with_no_429),
        cmocka_unit_test(a_call_that_stalls_on_its_way_in_causes_no_429),
        cmocka_unit_test(slow_trips_on_a_steady_network_cost_only_their_own_delay),
        cmocka_unit_test(quick_reads_and_refusals_do_not_slow_the_writes),
        cmocka_unit_test(a_lower_limit_is_found_within_15_seconds_and_forgotten_once_it_lifts),
        cmocka_unit_test(the_learned_limit_is_shown_until_learning_is_turned_off),
        cmocka_unit_test(stray_429s_cost_little_more_than_their_rests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
