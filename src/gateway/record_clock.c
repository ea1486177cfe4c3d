#include "gateway/record_clock.h"

#include "base/clock.h"

enum {
    SAME_TIME_MS = 20,
    MAX_LOST_PER_TICK_MS = 100,
};

struct record_clock record_clock_start(int64_t earliest_ms)
{
    const int64_t now_ms = max_i64(clock_wall_ms(), earliest_ms);
    return (struct record_clock){now_ms * US_PER_MS - clock_steady_us(), now_ms};
}

int64_t record_clock_at(struct record_clock *clock, int64_t steady_us)
{
    clock->latest_ms = max_i64(clock->latest_ms, (steady_us + clock->offset_us) / US_PER_MS);
    return clock->latest_ms;
}

bool record_clock_follow_wall(struct record_clock *clock, int64_t *ahead_ms)
{
    const int64_t before_us = clock_steady_us();
    const int64_t wall_ms = clock_wall_ms();
    /* The process may be stopped between two readings, so each side gets the benefit of doubt. */
    const int64_t min_ms = (before_us + clock->offset_us) / US_PER_MS - wall_ms;
    const int64_t max_ms = (clock_steady_us() + clock->offset_us) / US_PER_MS - wall_ms;
    const int64_t change_ms = max_ms < -SAME_TIME_MS  ? -max_ms
                              : min_ms > SAME_TIME_MS ? -min_i64(min_ms, MAX_LOST_PER_TICK_MS)
                                                      : 0;
    clock->offset_us += change_ms * US_PER_MS;
    *ahead_ms = change_ms < 0 ? min_ms + change_ms : 0;
    return change_ms != 0;
}
