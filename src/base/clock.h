/* The clocks, and arithmetic on their values. */
#pragma once

#include <stdint.h>

/* An instant that never comes. Half of the range, so that adding a duration cannot overflow. */
#define NEVER (INT64_MAX / 2)

enum {
    US_PER_MS = 1000,
    US_PER_S = 1000 * 1000,
    MS_PER_S = 1000,
    MS_PER_MINUTE = 60 * MS_PER_S,
    MS_PER_HOUR = 60 * MS_PER_MINUTE,
    MS_PER_DAY = 24 * MS_PER_HOUR,
};

/* Since the Unix epoch. */
int64_t clock_wall_ms(void);
/* Never jumps, and stands still during a suspend. */
int64_t clock_steady_us(void);
/* Never jumps, and runs on during a suspend. */
int64_t clock_uptime_ms(void);
/* The processor time that this thread has used. */
int64_t clock_processor_us(void);

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
