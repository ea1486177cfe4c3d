/* Pauses, throttles, expiry, and what the engine tells and keeps of its lanes. */
#include "suite.h"

#include "engine/state.h"
#include "world.h"

static void assert_spaced(const struct world *world, const char *target, int64_t from_s,
                          int64_t to_s, int64_t gap_ms)
{
    const struct world_tally tally = world_tally(world, target, SECONDS(from_s), SECONDS(to_s));
    assert_in_range(tally.min_gap_us, MILLISECONDS(gap_ms), MILLISECONDS(gap_ms + 2));
    assert_in_range(tally.max_gap_us, MILLISECONDS(gap_ms), MILLISECONDS(gap_ms + 2));
}

static void a_pause_stops_its_target_until_it_is_lifted_or_runs_out(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_post(world, "p", "A", 100);
    world_post(world, "q", "B", 100);
    world_run(world, SECONDS(5));
    world_control(world, "spaces/A", NULL, NEVER);
    world_control(world, "all", NULL, SECONDS(10));
    world_run(world, SECONDS(25));
    assert_int_equal(world_tally(world, "all", SECONDS(5), SECONDS(15)).attempts, 0);
    assert_int_equal(world_tally(world, "all", SECONDS(15), MILLISECONDS(15003)).attempts, 1);
    assert_int_equal(world_tally(world, "spaces/A", SECONDS(5), NEVER).attempts, 0);

    world_resume(world, "spaces/A");
    world_run(world, 1);
    assert_int_equal(world_tally(world, "spaces/A", SECONDS(30), NEVER).attempts, 1);
    world_drain(world, SECONDS(110));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void a_throttle_spaces_all_of_a_targets_calls_evenly(void **state)
{
    (void)state;
    static const char *const targets[] = {"all", "projects/p", "spaces/A"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct world *world = world_new(i);
        world_control(world, targets[i], "20/10s", NEVER);
        world_post(world, "p", "A", 50);
        world_post(world, "p", "B", 50);
        world_add(world, world_facts("p", "GET /v1/spaces/A/messages"), 50);
        world_add(world, world_facts("q", i == 1 ? "GET /v1/spaces/B" : "GET /v1/spaces/A"), 50);
        world_run(world, SECONDS(20));
        assert_spaced(world, targets[i], 0, 20, 500);
        world_free(world);
    }
}

static void a_percentage_is_of_each_quota(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_control(world, "all", "50%", NEVER);
    world_post(world, "webhooks", "A", 50);
    world_post(world, "webhooks", "B", 50);
    world_add(world, world_facts("p", "GET /v1/spaces/C"), 200);
    world_limit(world, "projects/q", QUOTA_PROJECT_MESSAGE_WRITES, "20/10s");
    world_storm(world, "q", 10, 10);
    world_run(world, SECONDS(20));
    assert_spaced(world, "spaces/A", 0, 20, 2000);
    assert_spaced(world, "spaces/B", 0, 20, 2000);
    assert_in_range(world_tally(world, "spaces/C", 0, NEVER).attempts, 148, 150);
    assert_spaced(world, "projects/q", 0, 20, 1000);
    world_free(world);
}

static void the_strictest_control_holds_and_none_lifts_a_quota(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_control(world, "all", "100/s", NEVER);
    world_control(world, "projects/p", "30/min", SECONDS(40));
    world_control(world, "spaces/A", "20/min", SECONDS(20));
    world_post(world, "p", "A", 50);
    world_run(world, SECONDS(10));
    world_restart(world, false);
    world_drain(world, SECONDS(66));
    assert_spaced(world, "all", 0, 20, 3000);
    assert_spaced(world, "all", 20, 40, 2000);
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void a_queued_call_expires_by_the_time_that_it_was_not_paused(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->expire_after_ms = 10 * MS_PER_S;
    world_limit(world, "all", QUOTA_SPACE_WRITES, "1/h");
    const struct world_call *paused = world_post(world, "webhooks", "A", 2);
    const struct world_call *unpaused = world_post(world, "webhooks", "B", 2);
    const struct world_call *relayed = world_post(world, "p", "C", 2);
    world_run(world, SECONDS(2));
    world_control(world, "spaces/A", NULL, SECONDS(30));
    world_run(world, SECONDS(1));
    world_control(world, "projects/webhooks", NULL, SECONDS(5));
    world_run(world, SECONDS(60));
    assert_int_equal(paused->end_reason, END_EXPIRED);
    assert_in_range(paused->ended_us - world->began_us, SECONDS(40), SECONDS(41));
    assert_in_range(unpaused->ended_us - world->began_us, SECONDS(15), SECONDS(16));
    assert_int_equal(relayed->end_reason, END_NONE);
    world_free(world);
}

static void assert_held(struct world *world, const struct world_call *call, const char *words,
                        struct span wait)
{
    world_run(world, MILLISECONDS(200));
    int64_t wait_us;
    char text[200];
    const struct hold hold = engine_hold(&call->engine, world->now_us, &wait_us);
    hold_describe(&hold, text, sizeof text);
    assert_string_equal(text, words);
    assert_in_range(wait_us, wait.min_us, wait.max_us);
    assert_int_equal(world_lane_status(world, "all").hold.kind, hold.kind);
}

static void a_waiting_call_says_what_holds_it_now(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    const struct world_call *call = world_post(world, "p", "A", 100);
    assert_held(world, call, "the space_writes quota of spaces/A",
                (struct span){MILLISECONDS(800), SECONDS(1)});
    world_control(world, "projects/p", NULL, NEVER);
    assert_held(world, call, "a pause on projects/p", (struct span){NEVER, NEVER});
    world_resume(world, "projects/p");
    world_control(world, "all", "1/min", NEVER);
    world_run(world, SECONDS(1));
    assert_held(world, call, "a throttle on all", (struct span){SECONDS(58), SECONDS(60)});
    world_resume(world, "all");
    world_limit(world, "all", QUOTA_SPACE_WRITES, "100/s");
    assert_held(world, call, "earlier calls to spaces/A", (struct span){0, 0});
    world_free(world);
}

static void idle_lanes_and_their_gates_are_freed(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->fault = (struct world_fault){{"all"}, {.verdict = VERDICT_RATE_LIMITED}, NEVER, 30};
    world_control(world, "all", "90%", NEVER);
    world_storm(world, "p", 100, 5);
    world_withdraw(world, world_post(world, "p", "A", 1));
    world_drain(world, SECONDS(600));
    assert_true(map_count(&world->engine->gates) > 0);
    world_run(world, SECONDS(300));
    assert_int_equal(map_count(&world->engine->lanes), 0);
    assert_int_equal(map_count(&world->engine->gates), 0);
    assert_int_equal(engine_wake_us(world->engine), NEVER);
    world_free(world);
}

int test_engine_controls(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_stops_its_target_until_it_is_lifted_or_runs_out),
        cmocka_unit_test(a_throttle_spaces_all_of_a_targets_calls_evenly),
        cmocka_unit_test(a_percentage_is_of_each_quota),
        cmocka_unit_test(the_strictest_control_holds_and_none_lifts_a_quota),
        cmocka_unit_test(a_queued_call_expires_by_the_time_that_it_was_not_paused),
        cmocka_unit_test(a_waiting_call_says_what_holds_it_now),
        cmocka_unit_test(idle_lanes_and_their_gates_are_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
