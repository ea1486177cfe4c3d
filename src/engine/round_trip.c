#include "engine/round_trip.h"

#include "base/clock.h"

#include <math.h>

enum {
    /* The best of n round trips nears the fastest possible about as 1 / sqrt(n) does. */
    EARLY_MARGIN_US = 80 * US_PER_MS,
    LASTING_MARGIN_US = 10 * US_PER_MS,

    /* The first calls may all have met the same cold start, which the next ones will not. */
    COLD_MARGIN_US = 150 * US_PER_MS,

    /* If the fastest few are close together, a few times their spread is enough. Slow trips say
     * nothing about how fast one can be, so a busy machine does not widen this. */
    MIN_MARGIN_US = 5 * US_PER_MS,
    SPREADS_OF_MARGIN = 4,

    /* By chance alone, about one sample in a thousand is this far from the fastest trip. */
    SPREADS_OF_CHANGE = 6,
    MIN_CHANGE_US = 30 * US_PER_MS,
};

/* A change spoils one sample, and shows in the next. Much jitter hides it from the short one. */
static const int64_t recent_lengths_s[RECENT_SAMPLE_COUNT] = {20, 180};

static int64_t spread_us(const struct trip_sample *sample)
{
    return sample->fastest_us[FASTEST_TRIPS_KEPT - 1] - sample->fastest_us[0];
}

static int64_t margin_us(const struct trip_sample *sample, int64_t left_us)
{
    if (left_us < sample->first_reply_us)
        return COLD_MARGIN_US;
    const int64_t usual_us =
        LASTING_MARGIN_US + llround(EARLY_MARGIN_US / sqrt((double)sample->count));
    if (sample->count < FASTEST_TRIPS_KEPT)
        return usual_us;
    return min_i64(usual_us, MIN_MARGIN_US + SPREADS_OF_MARGIN * spread_us(sample));
}

static void sample_add(struct trip_sample *sample, int64_t took_us, int64_t replied_us)
{
    for (int64_t i = 0; i < min_i64(sample->count, FASTEST_TRIPS_KEPT); i++) {
        const int64_t kept_us = sample->fastest_us[i];
        sample->fastest_us[i] = min_i64(kept_us, took_us);
        took_us = max_i64(kept_us, took_us);
    }
    if (sample->count < FASTEST_TRIPS_KEPT)
        sample->fastest_us[sample->count] = took_us;
    if (!sample->count++)
        sample->first_reply_us = replied_us;
}

static void forget_if_slower(struct trip_sample *lasting, struct trip_sample *recent,
                             int64_t length_us, int64_t now_us)
{
    if (recent->count < FASTEST_TRIPS_KEPT || now_us < recent->first_reply_us + length_us)
        return;
    const int64_t change_us = recent->fastest_us[0] - lasting->fastest_us[0];
    if (change_us > max_i64(MIN_CHANGE_US, SPREADS_OF_CHANGE * spread_us(recent)))
        *lasting = *recent;
    *recent = (struct trip_sample){0};
}

int64_t round_trips_add(struct round_trips *trips, int64_t left_us, int64_t replied_us)
{
    struct trip_sample *lasting = &trips->lasting;
    sample_add(lasting, replied_us - left_us, replied_us);
    for (int i = 0; i < RECENT_SAMPLE_COUNT; i++) {
        sample_add(&trips->recent[i], replied_us - left_us, replied_us);
        forget_if_slower(lasting, &trips->recent[i], recent_lengths_s[i] * US_PER_S, replied_us);
    }
    return replied_us - max_i64(lasting->fastest_us[0] - margin_us(lasting, left_us), 0);
}
