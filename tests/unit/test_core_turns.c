/* Senders, conversations and the start of merging, with the default settings on a virtual clock. */
#include "expect.h"
#include "rig.h"

static struct rig_call *post_as(struct rig *rig, const char *sender, uint32_t group,
                                uint32_t thread)
{
    return rig_submit(rig, rig_facts("webhooks", "A", true), rig_details(sender, group, thread));
}

static struct rig_call *page_as(struct rig *rig, const char *sender, uint32_t thread)
{
    struct call_details details = rig_details(sender, 1 + thread, thread);
    details.urgent = true;
    return rig_submit(rig, rig_facts("webhooks", "A", true), details);
}

/* Every call must have shown once. */
static int64_t longest_wait_ms(const struct rig *rig)
{
    int64_t longest_ms = 0;
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        assert_int_equal(call->shown, 1);
        longest_ms = max_i64(longest_ms, call->shown_ms - call->accepted_ms);
    }
    return longest_ms;
}

static void a_burst_goes_as_it_came_and_a_storm_merges_until_it_is_over(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    static const struct {
        int calls;
        int64_t then_ms, messages;
    } bursts[] = {{8, 30000, 8}, {40, 4000, 2}, {4, 8000, 2}, {4, 15000, 2}, {4, 8000, 4}};
    for (size_t i = 0; i < COUNT_OF(bursts); i++) {
        const int64_t before = rig->messages;
        for (int k = 0; k < bursts[i].calls; k++)
            post_as(rig, "cron", 1, 0);
        rig_run(rig, bursts[i].then_ms);
        assert_int_equal(rig->messages - before, bursts[i].messages);
    }
    rig_free(rig);
}

static void a_flood_does_not_bury_a_quiet_senders_line(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    const struct rig_call *quiet = NULL;
    for (int i = 0; i < 600; i++) {
        post_as(rig, "cron", 1, 0);
        if (i == 300)
            quiet = post_as(rig, "ci", 1, 0);
        rig_run(rig, 100);
    }
    rig_run(rig, 5000);
    assert_in_range(longest_wait_ms(rig), 0, 4000);
    assert_int_equal(rig_stored(rig, quiet).merged_into, 0);
    rig_free(rig);
}

static void senders_share_a_message_when_turns_would_be_too_slow(void **state)
{
    (void)state;
    static const struct {
        int senders;
        uint32_t thread;
    } crowds[] = {{200, 0}, {2, 5}};
    for (size_t i = 0; i < COUNT_OF(crowds); i++) {
        struct rig *rig = rig_new(1);
        for (int k = 0; k < 200; k++) {
            post_as(rig, phrase_of("10.0.0.%d", k % crowds[i].senders).text, 1, crowds[i].thread);
            rig_run(rig, 100);
        }
        rig_run(rig, 15000);
        assert_in_range(longest_wait_ms(rig), 0, 12000);
        rig_free(rig);
    }
}

static void a_sender_that_keeps_changing_its_product_gains_few_turns(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    for (int i = 0; i < 500; i++)
        post_as(rig, phrase_of("10.0.0.7 agent-%d", i).text, 0, 0);
    rig_run(rig, 100);
    const struct rig_call *first = post_as(rig, "10.0.0.8 ci", 0, 0);
    rig_run_until_shown(rig, first);
    assert_in_range(first->shown_as, 2, 12);
    for (int i = 0; i < 20; i++) {
        post_as(rig, phrase_of("10.0.0.7 later-%d", i).text, 0, 0);
        post_as(rig, "10.0.0.8 ci", 0, 0);
    }
    rig_run(rig, 46 * MS_PER_S);
    assert_int_equal(rig->calls.items[rig->calls.count - 1]->shown, 1);
    rig_free(rig);
}

static void the_last_word_in_a_thread_is_true(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    for (uint32_t i = 0; i < 20; i++)
        post_as(rig, "cron", 100 + i, 100 + i);
    const struct rig_call *words[] = {page_as(rig, "monitor", 7), post_as(rig, "cron", 8, 7),
                                      page_as(rig, "monitor", 7)};
    rig_run(rig, 30 * MS_PER_S);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_int_equal(words[i]->shown_as, 2 + i);
    rig_free(rig);
}

static void a_lone_message_that_is_late_or_was_overtaken_says_when(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    const struct rig_call *fresh = post_as(rig, "cron", 1, 0), *passed = post_as(rig, "cron", 1, 0);
    const struct rig_call *other = post_as(rig, "ci", 1, 0), *page = page_as(rig, "cron", 0);
    rig_run(rig, 10 * MS_PER_S);
    rig_control(rig, CONTROL_PAUSE, "all", rig->config->gateway.late_after_ms + MS_PER_S);
    const struct rig_call *late = post_as(rig, "ci", 1, 0);
    rig_run(rig, rig->config->gateway.late_after_ms + 5 * MS_PER_S);
    assert_true(passed->says_when && late->says_when);
    assert_false(fresh->says_when || other->says_when || page->says_when);
    rig_free(rig);
}

static void a_call_that_keeps_drawing_500s_holds_up_no_page(void **state)
{
    (void)state;
    static const char *const senders[] = {"cron", "monitor"};
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        struct rig *rig = rig_new(1);
        post_as(rig, "cron", 1, 0)->draws_500 = true;
        rig_run(rig, 70 * MS_PER_S);
        assert_in_range(rig->attempts, 6, 7);
        const struct rig_call *page = page_as(rig, senders[i], 0);
        rig_run(rig, 1500);
        assert_int_equal(page->shown, 1);
        rig_free(rig);
    }
}

static void a_short_run_of_500s_changes_no_threads_order(void **state)
{
    (void)state;
    for (int64_t fault_ms = 1000; fault_ms < 15000; fault_ms += 2000) {
        struct rig *rig = rig_new(1);
        rig->failing_status = 500;
        post_as(rig, "monitor", 0, 0)->draws_500 = true;
        const struct rig_call *firing = post_as(rig, "monitor", 0, 7);
        post_as(rig, "monitor", 0, 0);
        const struct rig_call *resolved = post_as(rig, "monitor", 0, 7);
        rig_run(rig, fault_ms);
        rig->failing_status = 0;
        rig_run(rig, 2 * MS_PER_MINUTE);
        assert_true(firing->shown && firing->shown_as < resolved->shown_as);
        rig_free(rig);
    }
}

static void a_quiet_sender_does_not_wait_out_a_flood_of_pages(void **state)
{
    (void)state;
    struct rig *rig = rig_new(1);
    for (uint32_t i = 1; i <= 60; i++)
        page_as(rig, "monitor", i);
    for (int i = 0; i < 5; i++) {
        rig_run(rig, 1300);
        const int64_t before = rig->messages;
        const struct rig_call *quiet = post_as(rig, "ci", 1, 0);
        rig_run_until_shown(rig, quiet);
        assert_in_range(quiet->shown_as, before + 1, before + 2);
    }
    rig_free(rig);
}

int test_core_turns(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_goes_as_it_came_and_a_storm_merges_until_it_is_over),
        cmocka_unit_test(a_flood_does_not_bury_a_quiet_senders_line),
        cmocka_unit_test(senders_share_a_message_when_turns_would_be_too_slow),
        cmocka_unit_test(a_sender_that_keeps_changing_its_product_gains_few_turns),
        cmocka_unit_test(a_call_that_keeps_drawing_500s_holds_up_no_page),
        cmocka_unit_test(a_short_run_of_500s_changes_no_threads_order),
        cmocka_unit_test(a_quiet_sender_does_not_wait_out_a_flood_of_pages),
        cmocka_unit_test(the_last_word_in_a_thread_is_true),
        cmocka_unit_test(a_lone_message_that_is_late_or_was_overtaken_says_when),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
