/* Controls that aim at a sender, or let urgent calls through, on a virtual clock. */
#include "expect.h"
#include "rig.h"
#include "store/tally.h"

#define CRON "10.0.0.7 cron"
#define CI "10.0.0.8 ci"

static void control_sender(struct rig *rig, const char *sender, const char *rate, int64_t for_ms)
{
    struct control control = {.target = target_of(TARGET_SPACE, "A"),
                              .action = rate ? CONTROL_THROTTLE : CONTROL_PAUSE};
    TEXT_COPY(control.rate.text, rate);
    assert_true(sender_filter_parse(sender, &control.sender, &(struct error){""}));
    rig_apply(rig, control, for_ms);
}

static struct rig_call *post_as(struct rig *rig, const char *sender, uint32_t thread, bool urgent)
{
    struct call_details details = rig_details(sender, 1 + thread, thread);
    details.urgent = urgent;
    return rig_submit(rig, rig_facts("webhooks", "A", true), details);
}

static void a_throttled_sender_gives_a_digest_a_turn_and_leaves_the_other_slots(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    control_sender(rig, "CRON", "6/min", MS_PER_HOUR);
    for (int step = 0; step < 120; step++) {
        post_as(rig, CRON, 0, false);
        if (step % 4 == 0)
            post_as(rig, CI, 0, false);
        rig_run(rig, 500);
        if (step == 65)
            rig_kill_and_restart(rig, 10);
    }
    rig_run(rig, 12 * MS_PER_S);
    int64_t last_digest_ms = -NEVER;
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        const bool is_cron = strcmp(call->details.sender.text, CRON) == 0;
        assert_int_equal(call->shown, 1);
        assert_in_range(call->shown_ms - call->accepted_ms, 0, is_cron ? 12000 : 3000);
        if (!is_cron)
            assert_int_equal(rig_stored(rig, call).merged_into, 0);
        else if (call->shown_ms != last_digest_ms)
            assert_true(call->shown_ms - last_digest_ms >= 9900);
        last_digest_ms = is_cron ? call->shown_ms : last_digest_ms;
    }
    rig_free(rig);
}

static void a_restart_does_not_charge_earlier_attempts_to_a_throttle(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    for (int i = 0; i < 20; i++)
        rig_run_until_shown(rig, post_as(rig, CRON, 0, false));
    rig_run(rig, 500);
    control_sender(rig, "cron", "6/min", MS_PER_HOUR);
    rig_kill_and_restart(rig, 10);
    const struct rig_call *next = post_as(rig, CRON, 0, false);
    rig_run_until_shown(rig, next);
    assert_in_range(next->shown_ms - next->accepted_ms, 9000, 10000);
    rig_free(rig);
}

static void a_paused_senders_calls_do_not_age(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    rig_set(rig, "retry.expire_after", "10s");
    control_sender(rig, "10.0.0.0/29", NULL, MS_PER_MINUTE);
    const struct rig_call *held = post_as(rig, CRON, 0, true), *other = post_as(rig, CI, 0, false);
    rig_run(rig, 59 * MS_PER_S);
    assert_true(other->shown && !held->shown);
    rig_run(rig, 3 * MS_PER_S);
    assert_int_equal(held->shown, 1);
    rig_free(rig);
}

static void only_a_page_takes_a_held_senders_calls_in_its_thread_along(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    control_sender(rig, "cron", NULL, MS_PER_HOUR);
    const struct rig_call *apart = post_as(rig, CRON, 0, false);
    const struct rig_call *held = post_as(rig, CRON, 5, false),
                          *behind = post_as(rig, CI, 5, false);
    const struct rig_call *own_page = post_as(rig, CRON, 5, true);
    rig_run(rig, 10 * MS_PER_S);
    assert_int_equal(rig->messages, 0);
    const struct rig_call *page = post_as(rig, CI, 5, true), *after = post_as(rig, CRON, 5, true);
    rig_run(rig, 10 * MS_PER_S);
    assert_true(held->shown && held->shown_as < behind->shown_as);
    assert_true(behind->shown_as < own_page->shown_as && own_page->shown_as < page->shown_as);
    assert_false(apart->shown || after->shown);
    rig_free(rig);
}

static void a_control_finds_its_sender_among_a_crowd_of_products(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    control_sender(rig, "cron", NULL, MS_PER_HOUR);
    for (int i = 0; i < 20; i++)
        post_as(rig, phrase_of("10.0.0.7 agent-%d", i).text, 0, false);
    const struct rig_call *held = post_as(rig, CRON, 0, false);
    rig_run(rig, MS_PER_MINUTE);
    assert_true(rig->calls.items[19]->shown && !held->shown);
    rig_free(rig);
}

static void a_maintenance_window_lets_any_number_of_pages_through(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    rig_set(rig, "merge.after", "off");
    const struct target all = target_of(TARGET_ALL, "");
    rig_apply(rig, (struct control){.target = all, .except_urgent = true}, MS_PER_HOUR);
    const struct rig_call *routine = post_as(rig, CRON, 0, false);
    for (int i = 0; i < 10; i++)
        post_as(rig, CRON, 0, true);
    rig_run(rig, 3 * MS_PER_S);

    struct tally tally;
    store_begin_read(rig->store);
    subject_find(rig->store, &all, &tally);
    assert_true(store_end(rig->store, &(struct error){""}));
    assert_in_range(tally.lane_status.urgent_waiting, 7, 8);
    assert_int_equal(tally.lane_status.oldest_urgent_ms, routine->accepted_ms);
    rig_run(rig, 15 * MS_PER_S);
    assert_true(rig->messages == 10 && !routine->shown);
    rig_free(rig);
}

int test_core_controls(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_throttled_sender_gives_a_digest_a_turn_and_leaves_the_other_slots),
        cmocka_unit_test(a_restart_does_not_charge_earlier_attempts_to_a_throttle),
        cmocka_unit_test(a_paused_senders_calls_do_not_age),
        cmocka_unit_test(only_a_page_takes_a_held_senders_calls_in_its_thread_along),
        cmocka_unit_test(a_control_finds_its_sender_among_a_crowd_of_products),
        cmocka_unit_test(a_maintenance_window_lets_any_number_of_pages_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
