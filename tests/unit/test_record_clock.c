#include "suite.h"

#include "base/clock.h"
#include "gateway/record_clock.h"

#define DAY_US ((int64_t)MS_PER_DAY * US_PER_MS)

/* To the clock, a wall that has jumped a day ahead. */
static struct record_clock a_day_behind(void)
{
    struct record_clock clock = record_clock_start(0);
    clock.offset_us -= DAY_US;
    return clock;
}

static void a_jump_ahead_is_followed_once_it_has_lasted(void **state)
{
    (void)state;
    struct record_clock clock = a_day_behind();
    int64_t ahead_ms;
    assert_false(record_clock_follow_wall(&clock, &ahead_ms));
    assert_in_range(-ahead_ms, MS_PER_DAY - MS_PER_S, MS_PER_DAY + MS_PER_S);

    clock.off_since_us -= (int64_t)9 * MS_PER_MINUTE * US_PER_MS;
    assert_false(record_clock_follow_wall(&clock, &ahead_ms));
    clock.off_since_us -= (int64_t)MS_PER_MINUTE * US_PER_MS;
    assert_true(record_clock_follow_wall(&clock, &ahead_ms));
    assert_int_equal(ahead_ms, 0);
}

static void a_sleep_of_the_machine_is_followed_at_once(void **state)
{
    (void)state;
    struct record_clock clock = a_day_behind();
    int64_t ahead_ms;
    clock.slept_ms -= MS_PER_DAY;
    assert_true(record_clock_follow_wall(&clock, &ahead_ms));
    assert_int_equal(ahead_ms, 0);
}

int test_record_clock(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jump_ahead_is_followed_once_it_has_lasted),
        cmocka_unit_test(a_sleep_of_the_machine_is_followed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
