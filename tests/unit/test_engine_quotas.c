/* No window is ever exceeded where it counts: on arrival at Google. */
#include "suite.h"

#include "world.h"

enum {
    SEEDS = 12
};

static int64_t pick(struct world *world, size_t count)
{
    return random_between(&world->random, 0, (int64_t)count - 1);
}

/* Any method in the route table, from one of a few projects and users, to one of a few spaces. */
static void add_any_call(struct world *world)
{
    size_t routes = 0;
    while (route_table[routes].method)
        routes++;
    const struct route *route = &route_table[pick(world, routes)];
    if (pick(world, 3) == 0) {
        world_post(world, pick(world, 2) ? "webhooks" : "p0", pick(world, 2) ? "S0" : "S1", 2);
        return;
    }
    struct call_facts facts = {
        .quotas = route->quotas,
        .user = quotas_in_scope(route->quotas, SCOPE_USER) ? 1 + pick(world, 2) : 0,
        .writes = route->effect != EFFECT_READS,
        .repeatable = pick(world, 4),
        .queued = pick(world, 2),
    };
    TEXT_COPY(facts.place.project, phrase_of("p%d", (int)pick(world, 2)).text);
    if (strchr(route->pattern, '@') || quotas_in_scope(route->quotas, SCOPE_SPACE))
        TEXT_COPY(facts.place.space, phrase_of("S%d", (int)pick(world, 3)).text);
    world_add(world, facts, pick(world, 8) ? 1 : 20);
}

static struct world *busy_world(uint64_t seed)
{
    struct world *world = world_new(seed);
    world->referee.window = (enum referee_window)(seed % REFEREE_WINDOW_COUNT);
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        if (quota_info(quota)->scope == SCOPE_PROJECT && pick(world, 2))
            world_limit(world, pick(world, 2) ? "all" : "projects/p0", quota,
                        phrase_of("%d/10s", 3 + (int)pick(world, 30)).text);
    world_limit(world, "spaces/S1", QUOTA_SPACE_WRITES, "3/s");
    world_limit(world, "projects/p1", QUOTA_SPACE_READS, "4/s");
    world_limit(world, "spaces/S2", QUOTA_PROJECT_MEMBERSHIP_READS, "1/5s");
    return world;
}

static void disturb(struct world *world)
{
    static const char *const targets[] = {"all", "projects/p0", "spaces/S0", "spaces/S1"};
    static const char *const throttles[] = {NULL, "50%", "3/s"};
    struct world_call *call = world->calls.items[pick(world, world->calls.count)];
    const int64_t choice = pick(world, 60);
    if (choice == 0)
        world_restart(world, pick(world, 2));
    else if (choice < 3)
        world_control(world, targets[pick(world, COUNT_OF(targets))],
                      throttles[pick(world, COUNT_OF(throttles))], SECONDS(1 + pick(world, 9)));
    else if (choice < 10 && call->end_reason == END_NONE && !call->engine.in_flight)
        world_withdraw(world, call);
    else if (choice < 15)
        world->fault = (struct world_fault){
            .target = {"all"},
            .reply = {.verdict = (enum verdict)(VERDICT_REJECTED + pick(world, 4)),
                      .named_scope = (enum quota_scope)pick(world, 4)},
            .count = 5,
            .percent = 30,
        };
}

static void any_mix_of_calls_stays_under_every_quota_and_is_delivered(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world *world = busy_world(seed);
        for (int i = 0; i < 300; i++) {
            add_any_call(world);
            world_run(world, pick(world, MILLISECONDS(200)));
        }
        world_drain(world, SECONDS(2 * 3600));
        assert_int_equal(world->refusals, 0);
        assert_int_equal(world_tally(world, "all", 0, NEVER).delivered, world->calls.count);
        world_free(world);
    }
}

static void faults_controls_and_restarts_break_no_quota_and_lose_no_call(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world *world = busy_world(seed);
        for (int i = 0; i < 300; i++) {
            add_any_call(world);
            disturb(world);
            world_run(world, pick(world, MILLISECONDS(400)));
        }
        world_drain(world, SECONDS(2 * 3600));
        assert_int_equal(world->refusals, 0);
        world_free(world);
    }
}

static void space_creations_keep_to_both_caps_and_direct_messages_pass_them(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    struct call_facts creation = world_facts("p", "POST /v1/spaces");
    const struct world_call *ninth = world_add(world, creation, 9);
    const struct world_call *last = world_add(world, creation, 51);
    world_run(world, SECONDS(30));
    assert_int_equal(ninth->first_sent_us, world->began_us);
    assert_int_equal(world->attempts.count, 9);

    creation.quotas &= ~QUOTAS_OF_SPACE_CREATION;
    const struct world_call *direct = world_add(world, creation, 5);
    world_run(world, SECONDS(1));
    assert_int_equal(direct->end_reason, END_DELIVERED);

    world_run(world, SECONDS(1800));
    world_restart(world, true);
    world_drain(world, SECONDS(1800));
    assert_in_range(last->first_sent_us - world->began_us, SECONDS(3600), SECONDS(3601));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void each_user_has_a_quota_across_projects(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    for (int i = 0; i < 4; i++) {
        struct call_facts facts = world_facts(i % 2 ? "p" : "q", "POST /v1/customEmojis");
        facts.user = 1 + i / 2;
        world_add(world, facts, 5);
    }
    world_drain(world, SECONDS(10));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void a_space_in_import_mode_takes_ten_messages_a_second(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world->way_in = world->way_back = (struct span){1000, 3000};
    world->referee.importing_space = "A";
    limits_set_import_mode(world->limits, &(struct target){"spaces/A"}, true);
    world_post(world, "p", "A", 50);
    world_post(world, "p", "B", 5);
    world_drain(world, SECONDS(5));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void a_projects_figure_lifts_the_default_but_not_a_spaces_own(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_hide_limit(world, "all", QUOTA_SPACE_WRITES, "5/s");
    world_limit(world, "projects/p", QUOTA_SPACE_WRITES, "5/s");
    world_limit(world, "spaces/B", QUOTA_SPACE_WRITES, "2/s");
    world_post(world, "p", "A", 25);
    world_post(world, "p", "B", 10);
    world_drain(world, SECONDS(5));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void new_settings_reach_calls_that_already_wait(void **state)
{
    (void)state;
    struct world *world = world_new(1);
    world_limit(world, "all", QUOTA_SPACE_WRITES, "1/h");
    world_post(world, "p", "A", 11);
    world_run(world, SECONDS(5));
    world_limit(world, "all", QUOTA_SPACE_WRITES, "5/s");
    world_drain(world, SECONDS(2));
    assert_int_equal(world->refusals, 0);
    world_free(world);
}

static void a_restart_at_any_moment_causes_no_burst_and_little_delay(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct world *world = world_new(seed);
        world_limit(world, "all", QUOTA_PROJECT_MESSAGE_WRITES, seed % 3 ? "100/10s" : "1200/min");
        world_storm(world, "p", 30, seed % 3 ? 10 : 50);
        world_run(world, pick(world, SECONDS(20)));
        world_restart(world, seed % 2);
        world_drain(world, SECONDS(seed % 3 ? 35 : 80) - (world->now_us - world->began_us));
        assert_int_equal(world->refusals, 0);
        world_free(world);
    }
}

int test_engine_quotas(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_calls_stays_under_every_quota_and_is_delivered),
        cmocka_unit_test(faults_controls_and_restarts_break_no_quota_and_lose_no_call),
        cmocka_unit_test(space_creations_keep_to_both_caps_and_direct_messages_pass_them),
        cmocka_unit_test(each_user_has_a_quota_across_projects),
        cmocka_unit_test(a_space_in_import_mode_takes_ten_messages_a_second),
        cmocka_unit_test(a_projects_figure_lifts_the_default_but_not_a_spaces_own),
        cmocka_unit_test(new_settings_reach_calls_that_already_wait),
        cmocka_unit_test(a_restart_at_any_moment_causes_no_burst_and_little_delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
