/* Merging and urgency, on a virtual clock. */
#include "expect.h"
#include "rig.h"

static struct rig *rig_with_merging_off(void)
{
    struct rig *rig = rig_new(1);
    rig_set(rig, "merge.after", "off");
    return rig;
}

static struct rig *merging_rig(void)
{
    struct rig *rig = rig_new(1);
    rig_set(rig, "merge.after", "0s");
    return rig;
}

/* They wait behind a pause that ends after a second. */
static struct rig_call **backlog(struct rig *rig, int count)
{
    rig_control(rig, CONTROL_PAUSE, "all", MS_PER_S);
    for (int i = 0; i < count; i++)
        rig_post(rig, "A", 1);
    rig_run(rig, 100);
    return rig->calls.items + rig->calls.count - (size_t)count;
}

static struct rig_call *page(struct rig *rig, const char *project, uint32_t message)
{
    const struct call_details details = {
        .urgent = true, .id_slot = ID_IN_QUERY, .traits.message = message};
    return rig_submit(rig, rig_facts(project, "A", true), details);
}

static struct rig_call *edit(struct rig *rig, uint32_t message, uint32_t mask, bool queued)
{
    struct call_facts facts = rig_facts("app", "A", queued);
    facts.repeatable = true;
    const struct merge_traits traits = {.kind = mask ? MERGE_EDIT : MERGE_NEVER,
                                        .group = mask ? 100 * message + mask : 0,
                                        .message = message,
                                        .credential = 1};
    return rig_submit(rig, facts, (struct call_details){.traits = traits});
}

static void a_storm_in_three_groups_is_never_more_than_a_few_slots_behind(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    for (uint32_t i = 0; i < 300; i++) {
        rig_post(rig, "A", 1 + i % 3);
        rig_run(rig, 100);
    }
    rig_run(rig, 5 * MS_PER_S);
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        assert_int_equal(call->shown, 1);
        assert_in_range(call->shown_ms - rig_stored(rig, call).accepted_ms, 0, 3500);
    }
    rig_free(rig);
}

static void nothing_is_gathered_past_a_call_of_the_same_credential_that_cannot_merge(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    backlog(rig, 2);
    rig_submit(rig, rig_facts("webhooks", "A", true),
               (struct call_details){.traits.credential = 2});
    rig_post(rig, "A", 1);
    rig_post(rig, "A", 0);
    rig_post(rig, "A", 1);
    rig_run(rig, 10 * MS_PER_S);
    static const int64_t shown_as[] = {1, 1, 2, 1, 3, 4};
    for (size_t i = 0; i < COUNT_OF(shown_as); i++)
        assert_int_equal(rig->calls.items[i]->shown_as, shown_as[i]);
    rig_free(rig);
}

static void halving_lets_only_the_guilty_die(void **state)
{
    (void)state;
    for (int guilty = 0; guilty < 20; guilty += 3) {
        struct rig *rig = merging_rig();
        struct rig_call **calls = backlog(rig, 20);
        calls[guilty]->guilty = true;
        rig_run(rig, 30 * MS_PER_S);
        for (int i = 0; i < 20; i++)
            assert_int_equal(rig_stored(rig, calls[i]).outcome,
                             i == guilty ? OUTCOME_DEAD : OUTCOME_DELIVERED);
        assert_in_range(rig->attempts, 5, 15);

        /* Size was not the cause, so the next backlog goes whole. */
        const int64_t before = rig->attempts;
        backlog(rig, 20);
        rig_run(rig, 5 * MS_PER_S);
        assert_int_equal(rig->attempts - before, 1);
        rig_free(rig);
    }
}

static void a_size_that_was_rejected_is_not_tried_again_for_an_hour(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    rig->max_members = 12;
    backlog(rig, 40);
    rig_run(rig, 20 * MS_PER_S);
    const int64_t rejected = rig->attempts - rig->messages;
    assert_int_equal(rejected, 2);
    backlog(rig, 40);
    rig_run(rig, 20 * MS_PER_S);
    assert_int_equal(rig->attempts - rig->messages, rejected);

    rig->max_members = 0;
    rig->now_us = rig->tick_us = rig->now_us + (int64_t)MS_PER_HOUR * US_PER_MS;
    struct rig_call **calls = backlog(rig, 40);
    rig_run(rig, 5 * MS_PER_S);
    assert_int_equal(calls[0]->shown_as, calls[39]->shown_as);
    rig_free(rig);
}

/* Four calls, posted once in a message whose replies are lost from now on. */
static struct rig_call **message_in_doubt(struct rig *rig)
{
    struct rig_call **calls = backlog(rig, 4);
    rig->loses_replies = true;
    rig_run(rig, 1500);
    assert_int_equal(calls[3]->shown, 1);
    return calls;
}

static void a_message_in_doubt_stays_whole_until_a_retry_by_id(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    rig_set(rig, "retry.expire_after", "20s");
    struct rig_call **calls = message_in_doubt(rig);
    rig_kill_and_restart(rig, 10);
    rig_run(rig, 25 * MS_PER_S);
    assert_int_equal(rig_stored(rig, calls[2]).outcome, OUTCOME_DEAD);

    rig_order(rig, ORDER_RETRY, selection_of_all());
    rig_run(rig, 2 * MS_PER_MINUTE);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(calls[i]->attempts, rig->attempts);
        assert_int_equal(rig_stored(rig, calls[i]).merged_into, calls[0]->id);
    }

    rig->loses_replies = false;
    rig_set(rig, "retry.expire_after", "1h");
    const int64_t retry = rig_order(rig, ORDER_RETRY, rig_only(calls[1]));
    rig_run(rig, 2 * MS_PER_MINUTE);
    assert_int_equal(rig_stored_order(rig, retry).counts.taken_apart, 1);
    assert_int_equal(rig->messages, 1 + 4);
    rig_free(rig);
}

static void any_member_of_a_message_in_doubt_can_be_dropped(void **state)
{
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        struct rig *rig = merging_rig();
        struct rig_call **calls = message_in_doubt(rig), *dropped = calls[variant % 2 * 2];
        for (const int64_t before = rig->attempts; variant & 2 && rig->attempts == before;)
            rig_run(rig, 10);
        const int64_t drop = rig_order(rig, ORDER_DROP, rig_only(dropped));
        rig->loses_replies = false;
        rig_run(rig, 25);
        if (variant & 4)
            rig_kill_and_restart(rig, 10);
        rig_run(rig, MS_PER_MINUTE);
        assert_int_equal(rig_stored_order(rig, drop).counts.taken_apart, 1);
        for (int i = 0; i < 4; i++)
            assert_int_equal(rig_stored(rig, calls[i]).outcome,
                             calls[i] == dropped ? OUTCOME_DROPPED : OUTCOME_DELIVERED);
        rig_free(rig);
    }
}

static void only_the_member_that_draws_500s_is_set_aside(void **state)
{
    (void)state;
    for (int bad = 0; bad < 41; bad += 10) {
        struct rig *rig = rig_new(1);
        struct rig_call **calls = backlog(rig, 41);
        calls[bad]->draws_500 = true;
        rig_run(rig, 40 * MS_PER_S);
        for (int i = 0, last = -1; i < 41; last = i == bad ? last : i, i++) {
            assert_int_equal(calls[i]->shown, i != bad);
            assert_true(i == bad || last < 0 || calls[last]->shown_as <= calls[i]->shown_as);
        }
        /* The bad call now backs off alone, and holds up nobody. */
        rig_run(rig, 3 * MS_PER_MINUTE);
        const struct rig_call *later = rig_post(rig, "A", 1);
        rig_run(rig, 1500);
        assert_int_equal(later->shown, 1);
        rig_free(rig);
    }
}

static void a_rejection_after_a_lost_reply_still_halves(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    struct rig_call **calls = backlog(rig, 20);
    calls[7]->guilty = rig->loses_replies = true;
    rig_run(rig, 1500);
    rig->loses_replies = false;
    rig_run(rig, 30 * MS_PER_S);
    for (int i = 0; i < 20; i++)
        assert_int_equal(calls[i]->shown, i != 7);
    rig_free(rig);
}

static void no_member_expires_before_its_own_time(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    rig_set(rig, "retry.expire_after", "30s");
    rig_set(rig, "retry.max_backoff", "2s");
    rig->failing_status = 503;
    rig_post(rig, "A", 1);
    rig_run(rig, 20 * MS_PER_S);
    const struct rig_call *young = rig_post(rig, "A", 1);
    rig_run(rig, 3 * MS_PER_S);
    rig->failing_status = 502;
    rig_run(rig, 20 * MS_PER_S);
    rig->failing_status = 0;
    rig_run(rig, 5 * MS_PER_S);
    assert_int_equal(rig_stored(rig, young).outcome, OUTCOME_DELIVERED);
    assert_int_equal(rig_stored(rig, young).merged_into, 1);
    rig_free(rig);
}

static void while_the_database_fails_messages_go_alone(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    struct rig_call **calls = backlog(rig, 30);
    rig->failing_until_us = rig->now_us + 6 * US_PER_S;
    rig_run(rig, 5 * MS_PER_S);
    assert_int_equal(calls[3]->shown_as, 4);
    rig_run(rig, 5 * MS_PER_S);
    for (int i = 0; i < 30; i++)
        assert_int_equal(calls[i]->shown, 1);
    rig_free(rig);
}

static void a_crash_with_merging_off_doubles_nothing_once_merging_is_on(void **state)
{
    (void)state;
    struct rig *rig = rig_with_merging_off();
    struct rig_call **calls = backlog(rig, 30);
    rig_run_until_shown(rig, calls[1]);
    rig_kill_and_restart(rig, 1500);
    rig_control(rig, CONTROL_MERGE, "spaces/A", MS_PER_HOUR);
    rig_run(rig, 8 * MS_PER_S);
    for (int i = 0; i < 30; i++)
        assert_int_equal(calls[i]->shown, 1);
    assert_int_equal(calls[2]->shown_as, calls[29]->shown_as);
    rig_free(rig);
}

static void a_later_edit_replaces_earlier_ones_but_not_across_another_call(void **state)
{
    (void)state;
    struct rig *rig = merging_rig();
    rig_control(rig, CONTROL_PAUSE, "all", MS_PER_S);
    struct rig_call *first = edit(rig, 1, 1, false), *other = edit(rig, 2, 1, false);
    struct rig_call *second = edit(rig, 1, 1, true), *deletion = edit(rig, 1, 0, false);
    struct rig_call *third = edit(rig, 1, 1, false), *bad = edit(rig, 1, 1, false);
    bad->guilty = true;
    rig_run(rig, 10 * MS_PER_S);

    assert_int_equal(first->attempts, 0);
    assert_int_equal(first->answer.reason, END_DELIVERED);
    assert_int_equal(rig_stored(rig, first).merged_into, second->id);
    assert_int_equal(second->shown_as, 1);
    assert_int_equal(other->shown_as, 2);
    assert_int_equal(deletion->shown_as, 3);
    assert_int_equal(third->shown_as, 4);
    assert_int_equal(bad->answer.reason, END_REJECTED);
    rig_free(rig);
}

static void a_page_takes_the_next_slot_from_any_project_even_after_a_restart(void **state)
{
    (void)state;
    struct rig *rig = rig_with_merging_off();
    struct rig_call **calls = backlog(rig, 20);
    const struct rig_call *promoted = calls[15];
    rig_order(rig, ORDER_PROMOTE, rig_only(promoted));
    rig_run(rig, 100);
    rig_kill_and_restart(rig, 10);
    rig_run(rig, 3500);
    assert_int_equal(promoted->shown_as, 1);

    for (int i = 0; i < 3; i++) {
        const struct rig_call *urgent = page(rig, i % 2 ? "webhooks" : "pager", 0);
        rig_run(rig, 15);
        const int64_t before = rig->messages;
        rig_run(rig, 2300);
        assert_in_range(urgent->shown_as, before, before + 1);
    }
    rig_free(rig);
}

static void under_a_flood_of_urgent_calls_others_get_one_slot_in_five(void **state)
{
    (void)state;
    static const char *const projects[] = {"webhooks", "pager"};
    for (size_t i = 0; i < COUNT_OF(projects); i++) {
        struct rig *rig = rig_with_merging_off();
        backlog(rig, 10);
        for (int k = 0; k < 40; k++)
            page(rig, projects[i], 0);
        rig_run(rig, MS_PER_MINUTE);
        for (size_t k = 0; k < rig->calls.count; k++)
            assert_int_equal(rig->calls.items[k]->shown_as,
                             k < 10 ? 5 * (k + 1) : k - 9 + (k - 10) / 4);
        rig_free(rig);
    }
}

static void an_urgent_call_never_passes_an_earlier_one_on_its_message(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    backlog(rig, 5);
    const struct rig_call *earlier = rig_submit(rig, rig_facts("webhooks", "A", true),
                                                (struct call_details){.traits.message = 9});
    const struct rig_call *urgent = page(rig, "webhooks", 9);
    rig_run(rig, 10 * MS_PER_S);
    assert_int_equal(earlier->shown_as, 1);
    assert_int_equal(urgent->shown_as, 2);
    rig_free(rig);
}

int test_core_merging(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_storm_in_three_groups_is_never_more_than_a_few_slots_behind),
        cmocka_unit_test(nothing_is_gathered_past_a_call_of_the_same_credential_that_cannot_merge),
        cmocka_unit_test(halving_lets_only_the_guilty_die),
        cmocka_unit_test(a_size_that_was_rejected_is_not_tried_again_for_an_hour),
        cmocka_unit_test(a_message_in_doubt_stays_whole_until_a_retry_by_id),
        cmocka_unit_test(any_member_of_a_message_in_doubt_can_be_dropped),
        cmocka_unit_test(only_the_member_that_draws_500s_is_set_aside),
        cmocka_unit_test(a_rejection_after_a_lost_reply_still_halves),
        cmocka_unit_test(no_member_expires_before_its_own_time),
        cmocka_unit_test(while_the_database_fails_messages_go_alone),
        cmocka_unit_test(a_crash_with_merging_off_doubles_nothing_once_merging_is_on),
        cmocka_unit_test(a_later_edit_replaces_earlier_ones_but_not_across_another_call),
        cmocka_unit_test(a_page_takes_the_next_slot_from_any_project_even_after_a_restart),
        cmocka_unit_test(under_a_flood_of_urgent_calls_others_get_one_slot_in_five),
        cmocka_unit_test(an_urgent_call_never_passes_an_earlier_one_on_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
