/* Rests, retries, and the ends that a call can come to. */
#include "suite.h"

#include "world.h"

static void fail_next(struct world *world, int64_t count, struct reply reply)
{
    world->fault = (struct world_fault){{"spaces/A"}, reply, count, 100};
}

/* The time from the end of one attempt to the start of the next. */
static int64_t backoff_after_ms(const struct world *world, size_t index)
{
    assert_in_range(index + 1, 1, world->attempts.count - 1);
    return (world->attempts.items[index + 1]->sent_us - world->attempts.items[index]->ended_us) /
           US_PER_MS;
}

static void assert_rung(const struct world *world, size_t index, int rung)
{
    const struct backoff backoff = world->attempts.items[index]->backoff;
    const int64_t max_ms = world->settings.max_backoff_ms, base_ms = (int64_t)MS_PER_S << rung;
    assert_in_range(backoff.duration_ms, min_i64(base_ms, max_ms), min_i64(base_ms + 1000, max_ms));
    assert_int_equal(backoff.number, rung + 1);
    assert_in_range(backoff_after_ms(world, index), backoff.duration_ms, backoff.duration_ms + 2);
}

static void rests_double_with_fresh_jitter_until_the_retries_are_used_up(void **state)
{
    (void)state;
    struct span jitter = {NEVER, 0};
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct world *world = world_new(seed);
        fail_next(world, NEVER, (struct reply){.verdict = VERDICT_RATE_LIMITED + seed % 3});
        const struct world_call *call = world_post(world, seed % 3 ? "p" : "webhooks", "A", 1);
        world_drain(world, SECONDS(1100));
        assert_int_equal(call->end_reason, END_EXHAUSTED);
        assert_int_equal(world->attempts.count, 21);
        for (int rung = 0; rung < 20; rung++)
            assert_rung(world, (size_t)rung, rung);

        const int64_t change_us =
            MILLISECONDS(backoff_after_ms(world, 1) - backoff_after_ms(world, 0));
        jitter =
            (struct span){min_i64(jitter.min_us, change_us), max_i64(jitter.max_us, change_us)};
        world_free(world);
    }
    assert_true(jitter.max_us - jitter.min_us > SECONDS(1));
}

static void success_resets_the_ladder(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->settings.max_backoff_ms = 4500;
    world_configure(world);
    for (size_t first = 0; first < 15; first += 5) {
        fail_next(world, 4, (struct reply){.verdict = VERDICT_RATE_LIMITED});
        world_post(world, "p", "A", 1);
        world_drain(world, SECONDS(30));
        for (int rung = 0; rung < 4; rung++)
            assert_rung(world, first + (size_t)rung, rung);
    }
    world_free(world);
}

static void a_rest_lasts_as_long_as_google_asks_even_across_a_restart(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    fail_next(world, 1, (struct reply){.verdict = VERDICT_RATE_LIMITED, .retry_after_ms = 90000});
    world_post(world, "webhooks", "A", 1);
    world_run(world, SECONDS(10));
    world_restart(world, true);
    world_run(world, SECONDS(10));

    const struct lane_status lane_status = world_lane_status(world, "spaces/A");
    const int64_t until_ms = world->attempts.items[0]->ended_us / US_PER_MS + 90000;
    assert_int_equal(lane_status.hold.kind, HOLD_BACKOFF);
    assert_in_range(lane_status.backoff_until_ms, until_ms - 1, until_ms + 1);

    fail_next(world, 1, (struct reply){.verdict = VERDICT_RATE_LIMITED, .retry_after_ms = 500});
    world_drain(world, SECONDS(90));
    assert_in_range(backoff_after_ms(world, 0), 90000, 90002);
    assert_rung(world, 1, 1);
    world_free(world);
}

static void a_long_stop_resets_the_ladder(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    fail_next(world, 4, (struct reply){.verdict = VERDICT_RATE_LIMITED});
    world_post(world, "webhooks", "A", 1);
    world_run(world, SECONDS(6));
    world->now_us += SECONDS(600);
    world_restart(world, false);
    world_drain(world, SECONDS(3));
    assert_rung(world, 3, 0);
    world_free(world);
}

static void refusals_in_flight_together_start_one_rest_and_one_call_is_tried_alone(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    fail_next(world, 11, (struct reply){.verdict = VERDICT_RATE_LIMITED});
    world_add(world, world_facts("p", "GET /v1/spaces/A/messages"), 5);
    world_add(world, world_facts("q", "GET /v1/spaces/A"), 5);
    world_run(world, MILLISECONDS(500));
    assert_int_equal(world_lane_status(world, "all").backoff_number, 1);
    world_drain(world, SECONDS(6));

    struct world_attempt **attempts = world->attempts.items;
    assert_int_equal(world->attempts.count, 21);
    assert_rung(world, 10, 1);
    assert_int_equal(attempts[12]->sent_us, attempts[11]->ended_us);
    assert_int_equal(attempts[20]->sent_us, attempts[11]->ended_us);
    world_free(world);
}

static void a_429_rests_the_space_or_else_the_project_quota_that_it_names(void **state)
{
    (void)state;
    for (int named = 0; named < 2; named++) {
        struct world *world = world_new(1);
        fail_next(world, 1,
                  (struct reply){.verdict = VERDICT_RATE_LIMITED,
                                 .retry_after_ms = 10000,
                                 .named_scope = named ? SCOPE_PROJECT : SCOPE_NONE});
        world_post(world, "p", "A", 1);
        world_run(world, SECONDS(2));
        const struct world_call *same_space = world_post(world, "q", "A", 1);
        const struct world_call *same_project = world_post(world, "p", "B", 1);
        const struct world_call *read = world_add(world, world_facts("p", "GET /v1/spaces/A"), 1);
        world_run(world, SECONDS(7));
        assert_int_equal(world->attempts.items[0]->backoff.quota,
                         named ? QUOTA_PROJECT_MESSAGE_WRITES : QUOTA_SPACE_WRITES);
        assert_int_equal(same_space->end_reason, named ? END_DELIVERED : END_NONE);
        assert_int_equal(same_project->end_reason, named ? END_NONE : END_DELIVERED);
        assert_int_equal(read->end_reason, END_DELIVERED);
        world_drain(world, SECONDS(3));
        world_free(world);
    }
}

static void a_call_with_no_space_rests_its_own_lane_only(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->fault = (struct world_fault){{"all"}, {.verdict = VERDICT_RATE_LIMITED}, 1, 100};
    world_add(world, world_facts("p", "POST /v1/spaces"), 1);
    world_run(world, MILLISECONDS(200));
    const struct world_call *other = world_add(world, world_facts("p", "GET /v1/spaces"), 1);
    const struct world_call *same = world_add(world, world_facts("p", "POST /v1/spaces"), 1);
    world_run(world, MILLISECONDS(700));
    assert_int_equal(other->end_reason, END_DELIVERED);
    assert_false(same->first_sent_us);
    world_drain(world, SECONDS(2));
    world_free(world);
}

static void an_hours_outage_kills_no_queued_call(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct world *world = world_new(seed);
        world->settings.max_retries = 0;
        world_configure(world);
        world_storm(world, "webhooks", 20, 6);
        world_run(world, MILLISECONDS(2200));
        world->fault =
            (struct world_fault){{"all"}, {.verdict = VERDICT_UNAVAILABLE + seed % 2}, NEVER, 100};
        world_run(world, SECONDS(3600));
        world->fault.count = 0;
        world_drain(world, SECONDS(70));
        assert_int_equal(world_tally(world, "all", 0, NEVER).delivered, world->calls.count);
        world_free(world);
    }
}

static void a_queued_call_that_alone_keeps_failing_ends_and_its_lane_moves_on(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->settings.max_retries = 3;
    world_configure(world);
    fail_next(world, 4, (struct reply){.verdict = VERDICT_UNKNOWN});
    world_limit(world, "spaces/B", QUOTA_SPACE_WRITES, "10/s");
    world_post(world, "webhooks", "B", 300);
    const struct world_call *poison = world_post(world, "webhooks", "A", 1);
    const struct world_call *next = world_post(world, "webhooks", "A", 1);
    world_drain(world, SECONDS(40));
    assert_int_equal(poison->end_reason, END_EXHAUSTED);
    assert_int_equal(poison->engine.tries, 4);
    assert_int_equal(next->end_reason, END_DELIVERED);
    world_free(world);
}

static void a_call_is_tried_again_only_if_that_is_harmless_and_could_help(void **state)
{
    (void)state;
    static const struct {
        enum verdict verdict;
        bool repeatable;
        enum end_reason end_reason;
        int32_t tries;
    } cases[] = {
        {VERDICT_UNKNOWN, false, END_UNKNOWN, 1},
        {VERDICT_UNKNOWN, true, END_DELIVERED, 2},
        {VERDICT_UNAVAILABLE, false, END_DELIVERED, 2},
        {VERDICT_RATE_LIMITED, false, END_DELIVERED, 2},
        {VERDICT_REJECTED, true, END_REJECTED, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct world *world = world_new(i);
        struct call_facts facts = world_facts("webhooks", "POST /v1/spaces/A/messages");
        facts.repeatable = cases[i].repeatable;
        fail_next(world, 1, (struct reply){.verdict = cases[i].verdict});
        const struct world_call *call = world_add(world, facts, 1);
        const struct world_call *next = world_add(world, facts, 1);
        world_drain(world, SECONDS(4));
        assert_int_equal(call->end_reason, cases[i].end_reason);
        assert_int_equal(call->engine.tries, cases[i].tries);
        assert_int_equal(world->attempts.items[0]->record_first, !cases[i].repeatable);
        assert_int_equal(next->end_reason, END_DELIVERED);
        world_free(world);
    }
}

int test_engine_backoff(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rests_double_with_fresh_jitter_until_the_retries_are_used_up),
        cmocka_unit_test(success_resets_the_ladder),
        cmocka_unit_test(a_rest_lasts_as_long_as_google_asks_even_across_a_restart),
        cmocka_unit_test(a_long_stop_resets_the_ladder),
        cmocka_unit_test(refusals_in_flight_together_start_one_rest_and_one_call_is_tried_alone),
        cmocka_unit_test(a_429_rests_the_space_or_else_the_project_quota_that_it_names),
        cmocka_unit_test(a_call_with_no_space_rests_its_own_lane_only),
        cmocka_unit_test(an_hours_outage_kills_no_queued_call),
        cmocka_unit_test(a_queued_call_that_alone_keeps_failing_ends_and_its_lane_moves_on),
        cmocka_unit_test(a_call_is_tried_again_only_if_that_is_harmless_and_could_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
