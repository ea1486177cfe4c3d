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
};

static int64_t margin_us(const struct round_trips *trips, int64_t left_us)
{
    if (left_us < trips->first_reply_us)
        return COLD_MARGIN_US;
    const int64_t usual_us =
        LASTING_MARGIN_US + llround(EARLY_MARGIN_US / sqrt((double)trips->count));
    if (trips->count < FASTEST_TRIPS_KEPT)
        return usual_us;
    const int64_t spread_us = trips->fastest_us[FASTEST_TRIPS_KEPT - 1] - trips->fastest_us[0];
    return min_i64(usual_us, MIN_MARGIN_US + SPREADS_OF_MARGIN * spread_us);
}

static void keep_if_fast(struct round_trips *trips, int64_t took_us)
{
    for (int64_t i = 0; i < min_i64(trips->count, FASTEST_TRIPS_KEPT); i++) {
        const int64_t kept_us = trips->fastest_us[i];
        trips->fastest_us[i] = min_i64(kept_us, took_us);
        took_us = max_i64(kept_us, took_us);
    }
    if (trips->count < FASTEST_TRIPS_KEPT)
        trips->fastest_us[trips->count] = took_us;
}

int64_t round_trips_add(struct round_trips *trips, int64_t left_us, int64_t replied_us)
{
    keep_if_fast(trips, replied_us - left_us);
    if (!trips->count++)
        trips->first_reply_us = replied_us;
    return replied_us - max_i64(trips->fastest_us[0] - margin_us(trips, left_us), 0);
}
