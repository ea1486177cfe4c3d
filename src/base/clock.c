#include "base/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

int64_t clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / US_PER_MS;
}

int64_t clock_uptime_ms(void)
{
    return read_us(CLOCK_BOOTTIME) / US_PER_MS;
}

int64_t clock_steady_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_processor_us(void)
{
    return read_us(CLOCK_THREAD_CPUTIME_ID);
}
