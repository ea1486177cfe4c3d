/* A call's life through failing commits, hang-ups, orders and kills. */
#include "expect.h"
#include "rig.h"
#include "store/tally.h"

#include <stdlib.h>

static void submit_at_random(struct rig *rig)
{
    struct random *random = &rig->random;
    const char *space = random_between(random, 0, 1) ? "A" : "B";
    const int64_t choice = random_between(random, 0, 19);
    if (choice < 2) {
        rig_submit(rig, rig_facts("app", space, false), (struct call_details){0});
    } else if (choice < 3) {
        rig_submit(rig, rig_facts("webhooks", space, true), (struct call_details){0});
    } else {
        struct rig_call *call = rig_post(rig, space, (uint32_t)random_between(random, 0, 9) / 4);
        call->guilty = choice == 3;
    }
}

static void act_at_random(struct rig *rig)
{
    struct random *random = &rig->random;
    struct selection some = selection_of_all();
    some.first_id = random_between(random, 1, (int64_t)rig->calls.count);
    some.last_id = some.first_id + random_between(random, 0, 8);
    struct rig_call *last = rig->calls.items[rig->calls.count - 1];
    const int64_t choice = random_between(random, 0, 39);
    if (choice < 6)
        rig_order(rig, (enum order_action)(choice % ORDER_ACTION_COUNT), some);
    else if (choice < 9)
        rig_kill_and_restart(rig, random_between(random, 1, 3000));
    else if (choice < 11)
        rig->failing_until_us = rig->now_us + random_between(random, 1, 4000) * US_PER_MS;
    else if (choice < 15)
        rig_control(rig, choice < 13 ? CONTROL_PAUSE : CONTROL_MERGE,
                    choice % 2 ? "all" : "spaces/A", random_between(random, 1, 8000));
    else if (choice < 16)
        rig_set(rig, "merge.after", random_between(random, 0, 1) ? "off" : "0s");
    else if (choice < 20 && last->call)
        core_hang_up(rig->core, last->call);
}

static bool count_queued(void *count, const struct queued_call *queued)
{
    (void)queued;
    ++*(int64_t *)count;
    return true;
}

static void check_call(const struct rig *rig, const struct rig_call *call,
                       const struct stored_call *stored)
{
    assert_in_range(call->answers, 0, 1);
    assert_null(call->call);
    /* Only an operator's retry of a call with no requestId may repeat it. */
    const bool has_id = call->details.id_slot != ID_NONE && rig->config->retry.add_request_id;
    assert_true(call->shown <= 1 || (call->passed_by_order && !has_id));
    if (call->answers && call->answer.kind == ANSWER_NOT_STORED)
        assert_true(!stored->id && !call->attempts);
    else if (call->answers && call->facts.queued)
        assert_int_equal(stored->id, call->id);
    if (call->answers && call->answer.kind == ANSWER_GAVE_UP && !call->answer.in_doubt)
        assert_int_equal(call->shown, 0);
    if (!stored->id)
        return;
    assert_int_not_equal(stored->outcome, OUTCOME_WAITING);
    if (stored->outcome == OUTCOME_DELIVERED)
        assert_true(call->shown);
}

static void check_order_within_groups(const struct rig *rig)
{
    int64_t latest[2][3] = {{0}};
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        if (!call->shown || call->passed_by_order || !call->facts.queued)
            continue;
        int64_t *last = &latest[call->facts.place.space[0] - 'A'][call->details.traits.group];
        assert_true(call->shown_as >= *last);
        *last = call->shown_as;
    }
}

static void check_all(struct rig *rig)
{
    int64_t outcomes[OUTCOME_COUNT] = {0}, merged = 0, in_outbox = 0;
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct stored_call stored = rig_stored(rig, rig->calls.items[i]);
        check_call(rig, rig->calls.items[i], &stored);
        outcomes[stored.outcome] += stored.id != 0;
        merged += stored.outcome == OUTCOME_DELIVERED && stored.merged_into;
    }
    check_order_within_groups(rig);

    struct tally tally;
    const struct selection all = selection_of_all();
    store_begin_read(rig->store);
    subject_find(rig->store, &all.target, &tally);
    outbox_each(rig->store, &all, count_queued, &in_outbox);
    assert_true(store_end(rig->store, &(struct error){""}));
    assert_memory_equal(tally.calls, outcomes, sizeof outcomes);
    assert_int_equal(tally.merged, merged);
    assert_int_equal(in_outbox, outcomes[OUTCOME_DEAD]);
}

static void whatever_happens_no_call_is_lost_or_doubled(void **state)
{
    (void)state;
    const char *wanted = getenv("CHATQUOTA_SEEDS");
    const uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : 20;
    int64_t shared = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        struct rig *rig = rig_new(seed);
        rig->fault_percent = (int64_t)seed % 3 * 15;
        rig_set(rig, "retry.max_backoff", "2s");
        rig_set(rig, "retry.expire_after", seed % 4 ? "40s" : "8s");
        rig_set(rig, "retry.add_request_id", seed % 5 ? "true" : "false");
        for (int step = 0; step < 150; step++) {
            submit_at_random(rig);
            rig_run(rig, random_between(&rig->random, 0, 15));
            act_at_random(rig);
            rig_run(rig, random_between(&rig->random, 0, 1) * random_between(&rig->random, 0, 700));
        }
        rig_run(rig, 60 * MS_PER_S);
        check_all(rig);
        for (size_t i = 0; i < rig->calls.count; i++)
            shared += rig->calls.items[i]->shown;
        shared -= rig->messages;
        rig_free(rig);
    }
    assert_true(shared > (int64_t)seeds);
}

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
        cmocka_unit_test(whatever_happens_no_call_is_lost_or_doubled),
        cmocka_unit_test(a_call_dropped_in_flight_ends_with_that_attempt),
        cmocka_unit_test(a_drop_just_after_a_retry_finds_the_calls),
        cmocka_unit_test(a_retried_call_shields_no_other_from_expiry),
        cmocka_unit_test(an_attempt_that_waited_for_the_database_obeys_a_new_pause),
        cmocka_unit_test(a_call_that_keeps_drawing_500s_is_passed_and_then_dies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
