/* A call's life through failing commits, hang-ups, orders and kills. */
#include "expect.h"
#include "rig.h"

static void a_call_dropped_in_flight_ends_with_that_attempt(void **state)
{
    (void)state;
    for (int killed = 0; killed < 2; killed++) {
        struct rig *rig = rig_new(1);
        struct rig_call *call = rig_post(rig, "A", 1);
        call->draws_500 = true;
        rig_run(rig, 15);
        const int64_t order = rig_order(rig, ORDER_DROP, rig_only(call));
        rig_run(rig, 20);
        if (killed)
            rig_kill_and_restart(rig, 10);
        rig_run(rig, 10 * MS_PER_S);
        assert_int_equal(rig_stored_order(rig, order).counts.in_flight, 1);
        assert_int_equal(rig_stored(rig, call).outcome, OUTCOME_DROPPED);
        assert_int_equal(call->attempts, 1);
        rig_free(rig);
    }
}

static void a_drop_just_after_a_retry_finds_the_calls(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    struct rig_call *call = rig_post(rig, "A", 1);
    call->guilty = true;
    rig_run(rig, MS_PER_S);
    rig_control(rig, CONTROL_PAUSE, "all", 5 * MS_PER_S);
    rig_order(rig, ORDER_RETRY, selection_of_all());
    const int64_t drop = rig_order(rig, ORDER_DROP, selection_of_all());
    rig_run(rig, 10 * MS_PER_S);
    assert_int_equal(rig_stored_order(rig, drop).counts.calls, 1);
    assert_int_equal(call->attempts, 1);
    rig_free(rig);
}

static void a_retried_call_shields_no_other_from_expiry(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    rig_set(rig, "retry.expire_after", "10s");
    rig->fault_percent = 100;
    rig_post(rig, "A", 1)->draws_500 = true;
    rig_run(rig, 5 * MS_PER_S);
    struct rig_call *later = rig_post(rig, "A", 1);
    later->draws_500 = true;
    rig_run(rig, 8 * MS_PER_S);
    const int64_t retry = rig_order(rig, ORDER_RETRY, selection_of_all());
    rig_run(rig, 3 * MS_PER_S);
    assert_int_equal(rig_stored_order(rig, retry).counts.calls, 1);
    assert_int_equal(rig_stored(rig, later).outcome, OUTCOME_DEAD);
    assert_int_equal(rig_stored(rig, rig->calls.items[0]).outcome, OUTCOME_WAITING);
    rig_free(rig);
}

static void an_attempt_that_waited_for_the_database_obeys_a_new_pause(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    rig_post(rig, "A", 0);
    struct rig_call *call =
        rig_submit(rig, rig_facts("webhooks", "A", true), (struct call_details){0});
    rig_run(rig, 500);
    rig->failing_until_us = rig->now_us + 3 * US_PER_S;
    rig_run(rig, 2 * MS_PER_S);
    rig_control(rig, CONTROL_PAUSE, "spaces/A", 10 * MS_PER_S);
    rig_run(rig, 9 * MS_PER_S);
    assert_int_equal(call->attempts, 0);
    rig_run(rig, 2 * MS_PER_S);
    assert_int_equal(call->shown, 1);
    rig_free(rig);
}

static void a_call_that_keeps_drawing_500s_is_passed_and_then_dies(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    rig_set(rig, "retry.max_retries", "5");
    struct call_details on_message = {.id_slot = ID_IN_QUERY, .traits.message = 7};
    struct rig_call *bad = rig_submit(rig, rig_facts("webhooks", "A", true), on_message);
    struct rig_call *follower = rig_submit(rig, rig_facts("webhooks", "A", true), on_message);
    struct rig_call *also_bad = rig_post(rig, "A", 0);
    bad->draws_500 = also_bad->draws_500 = true;
    rig_set(rig, "retry.max_backoff", "4s");
    for (int i = 0; i < 5; i++)
        rig_post(rig, "A", 0);
    rig_run(rig, 2 * MS_PER_MINUTE);

    assert_int_equal(rig_stored(rig, bad).outcome, OUTCOME_DEAD);
    assert_int_equal(rig_stored(rig, also_bad).outcome, OUTCOME_DEAD);
    assert_int_equal(also_bad->attempts, 6);
    assert_true(follower->shown_ms >= rig_stored(rig, bad).ended_ms);
    for (size_t i = 3; i < rig->calls.count; i++) {
        assert_int_equal(rig->calls.items[i]->shown, 1);
        assert_true(rig->calls.items[i]->shown_ms < rig_stored(rig, also_bad).ended_ms);
        assert_true(i == 3 || rig->calls.items[i]->shown_as > rig->calls.items[i - 1]->shown_as);
    }
    rig_free(rig);
}

int test_core(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_dropped_in_flight_ends_with_that_attempt),
        cmocka_unit_test(a_drop_just_after_a_retry_finds_the_calls),
        cmocka_unit_test(a_retried_call_shields_no_other_from_expiry),
        cmocka_unit_test(an_attempt_that_waited_for_the_database_obeys_a_new_pause),
        cmocka_unit_test(a_call_that_keeps_drawing_500s_is_passed_and_then_dies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
