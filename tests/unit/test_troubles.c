#include "expect.h"

#include "base/clock.h"
#include "base/random.h"
#include "gateway/notify/quota_watch.h"
#include "gateway/notify/troubles.h"

#include <stdlib.h>

enum {
    TICK_MS = 500,
};

static const struct trouble_words words = {"bad.", "good.", "died", "it is over"};

static struct target space_numbered(int64_t number)
{
    return target_of(TARGET_SPACE, phrase_of("S%d", (int)number).text);
}

static void see(struct troubles *troubles, int64_t space, int64_t calls, int64_t now_ms)
{
    troubles_see(
        troubles,
        &(struct sighting){.target = space_numbered(space), .calls = calls, .what = {"why."}},
        now_ms);
}

/* NULL words ask that no notice be due. */
static void expect_notice(struct troubles *troubles, int64_t now_ms, const char *expected)
{
    char *text = troubles_tell(troubles, false, now_ms).text;
    assert_string_equal(text ? text : "none", expected ? expected : "none");
    free(text);
}

static char *read_long_page(void *context, int64_t call_id)
{
    (void)context;
    return mem_format("page-%d %0*d é", (int)call_id, (int)(call_id * 37 % 5000), 0);
}

static void the_first_goes_at_once_and_the_rest_a_minute_later(void **state)
{
    (void)state;
    struct troubles troubles = {.words = &words};
    see(&troubles, 1, 1, 1000);
    expect_notice(&troubles, 1000, "bad.\nspaces/S1: 1 call died: why.");
    see(&troubles, 1, 5, 2000);
    see(&troubles, 2, 1, 3000);
    const struct target second = space_numbered(2), first = space_numbered(1);
    troubles_end(&troubles, &second, NULL, 4000);
    expect_notice(&troubles, 60999, NULL);
    expect_notice(&troubles, 61000,
                  "bad.\nspaces/S1: 5 calls died. Last cause: why.\n"
                  "spaces/S2: it is over. Earlier: 1 call died: why.");
    troubles_end(&troubles, &first, "another culprit", 200000);
    expect_notice(&troubles, 200000, NULL);
    troubles_end(&troubles, &first, NULL, 200000);
    expect_notice(&troubles, 200000, "good.\nspaces/S1: it is over.");
    expect_notice(&troubles, 900000, NULL);
    troubles_clear(&troubles);
}

static void a_trouble_that_flaps_or_lasts_does_not_flood(void **state)
{
    (void)state;
    for (int64_t period_ms = MS_PER_S; period_ms < 20 * (int64_t)MS_PER_MINUTE; period_ms *= 3) {
        struct troubles troubles = {.words = &words};
        int64_t notices = 0;
        bool alarms = false;
        for (int64_t now_ms = TICK_MS; now_ms < 8 * (int64_t)MS_PER_HOUR; now_ms += TICK_MS) {
            if (now_ms < 6 * (int64_t)MS_PER_HOUR && now_ms / period_ms % 2)
                see(&troubles, 1, 1, now_ms);
            troubles_end_unseen(&troubles, now_ms);
            const struct bulletin bulletin = troubles_tell(&troubles, false, now_ms);
            notices += bulletin.text != NULL;
            alarms = bulletin.text ? bulletin.alarms : alarms;
            free(bulletin.text);
        }
        assert_in_range(notices, 2, 30); /* one a minute would be 360 */
        assert_false(alarms);
        troubles_clear(&troubles);
    }
}

static void any_storm_is_spaced_and_bounded_and_loses_no_quiet_spaces_page(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct random random = {seed};
        struct troubles troubles = {.words = &words};
        const struct target noisy = space_numbered(0), quiet = space_numbered(1);
        int64_t last_ms = -MS_PER_MINUTE, call_id = 0, quiet_id = 0;
        for (int64_t now_ms = TICK_MS; now_ms < 5 * (int64_t)MS_PER_MINUTE; now_ms += TICK_MS) {
            for (int64_t i = random_between(&random, 0, 10); i > 0; i--) {
                see(&troubles, random_between(&random, 0, 3000), 1, now_ms);
                quotes_add(&troubles.quotes, &noisy, ++call_id);
            }
            if (!quiet_id && random_between(&random, 0, 60) == 0)
                quotes_add(&troubles.quotes, &quiet, quiet_id = ++call_id);
            quotes_read(&troubles.quotes, read_long_page, NULL);
            char *text = troubles_tell(&troubles, false, now_ms).text;
            if (text) {
                assert_true(now_ms - last_ms >= MS_PER_MINUTE);
                assert_true(strlen(text) <= MAX_NOTICE_BYTES - NOTICE_LEAD_BYTES);
                assert_true(!quiet_id || strstr(text, phrase_of("page-%d ", (int)quiet_id).text));
                last_ms = now_ms;
                quiet_id = 0;
            }
            assert_true(now_ms - last_ms < MS_PER_MINUTE || !troubles.quotes.count);
            free(text);
        }
        troubles_clear(&troubles);
    }
}

static void note_strain(void *is_strained, const struct quota_strain *strain)
{
    *(bool *)is_strained = strain->quota == QUOTA_PROJECT_MESSAGE_WRITES;
}

/* Google's quota is 3,000 a minute. Gives whether it is strained after that long. */
static bool use(struct quota_watch *watch, int64_t *now_ms, int64_t per_s, int64_t seconds)
{
    struct limits *limits = limits_new();
    bool is_strained = false;
    for (int64_t second = 0; second < seconds; second++) {
        for (int64_t i = 0; i < per_s; i++)
            quota_watch_count(watch, "busy",
                              QUOTA_BIT(QUOTA_PROJECT_MESSAGE_WRITES) |
                                  QUOTA_BIT(QUOTA_SPACE_WRITES));
        is_strained = false;
        quota_watch_survey(watch, limits, *now_ms += MS_PER_S, note_strain, &is_strained);
    }
    limits_free(limits);
    return is_strained;
}

static void a_quota_is_strained_after_five_minutes_over_four_fifths(void **state)
{
    (void)state;
    struct quota_watch watch = {0};
    int64_t now_ms = 0;
    assert_false(use(&watch, &now_ms, 39, 900));
    assert_false(use(&watch, &now_ms, 42, 290));
    assert_true(use(&watch, &now_ms, 42, 60));
    assert_true(use(&watch, &now_ms, 38, 300));
    assert_false(use(&watch, &now_ms, 30, 90));
    assert_false(use(&watch, &now_ms, 0, 62));
    assert_int_equal(map_count(&watch.gauges), 0);
    quota_watch_release(&watch);
}

static void a_full_quota_that_goes_in_bursts_is_strained(void **state)
{
    (void)state;
    struct quota_watch watch = {0};
    int64_t now_ms = 0;
    for (int32_t burst = 0; burst < 6; burst++) {
        use(&watch, &now_ms, 3000, 1);
        assert_int_equal(use(&watch, &now_ms, 0, 65), burst >= 4);
    }
    quota_watch_release(&watch);
}

int test_troubles(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_goes_at_once_and_the_rest_a_minute_later),
        cmocka_unit_test(a_trouble_that_flaps_or_lasts_does_not_flood),
        cmocka_unit_test(any_storm_is_spaced_and_bounded_and_loses_no_quiet_spaces_page),
        cmocka_unit_test(a_quota_is_strained_after_five_minutes_over_four_fifths),
        cmocka_unit_test(a_full_quota_that_goes_in_bursts_is_strained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
