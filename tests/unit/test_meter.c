#include "suite.h"

#include "base/clock.h"
#include "call/meter.h"

/* Offers a call every millisecond of [from_ms, to_ms), and gives how many were taken. */
static int taken(struct meter *meter, const struct rate *rival, int64_t from_ms, int64_t to_ms)
{
    int count = 0;
    for (int64_t now_us = from_ms * US_PER_MS; now_us < to_ms * US_PER_MS; now_us += US_PER_MS) {
        if (rival)
            meter_add_rival(meter, *rival, now_us);
        if (!meter_is_full(meter, now_us)) {
            meter_add(meter, now_us);
            count++;
        }
    }
    return count;
}

static void each_kind_of_window_frees_its_room_in_its_own_way(void **state)
{
    (void)state;
    static const int half_a_second_after_a_burst[METER_KIND_COUNT] = {
        [METER_SLIDING] = 0, [METER_FIXED] = 10, [METER_BUCKET] = 5};
    for (enum meter_kind kind = 0; kind < METER_KIND_COUNT; kind++) {
        struct meter *meter = &(struct meter){.limit = {10, MS_PER_S}, .kind = kind};
        assert_int_equal(taken(meter, NULL, 900, 950), 10);
        assert_int_equal(taken(meter, NULL, 950, 1450), half_a_second_after_a_burst[kind]);
        assert_int_equal(taken(meter, NULL, 1450, 61450), 600);
        assert_int_equal(taken(meter, NULL, 63000, 63050), 10);
        meter_release(meter);
    }
}

static void a_rival_at_half_the_rate_leaves_about_half(void **state)
{
    (void)state;
    struct meter *meter = &(struct meter){.limit = {10, MS_PER_S}};
    assert_in_range(taken(meter, &(struct rate){5, MS_PER_S}, 5000, 65000), 295, 305);
    meter_release(meter);
}

static void a_bank_forgets_only_the_meters_that_are_empty(void **state)
{
    (void)state;
    struct meter_bank bank = {.limits = limits_new()};
    meter_add(meter_bank_extra(&bank, "slow", (struct rate){1, MS_PER_HOUR}), 0);
    for (int64_t i = 0; i < 50000; i++) {
        struct call_facts facts = {.quotas = QUOTA_BIT(QUOTA_SPACE_WRITES)};
        TEXT_COPY(facts.place.space, phrase_of("%d", (int)i).text);
        meter_bank_add(&bank, &facts, i * US_PER_MS);
    }
    assert_in_range(map_count(&bank.by_owner), 1000, 22000);
    assert_true(meter_is_full(meter_bank_extra(&bank, "slow", (struct rate){1, MS_PER_HOUR}),
                              50 * US_PER_S));
    meter_bank_release(&bank);
    limits_free((struct limits *)bank.limits);
}

int test_meter(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_window_frees_its_room_in_its_own_way),
        cmocka_unit_test(a_rival_at_half_the_rate_leaves_about_half),
        cmocka_unit_test(a_bank_forgets_only_the_meters_that_are_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
