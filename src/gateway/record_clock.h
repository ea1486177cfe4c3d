/*
 * The time that the record uses: the wall's, except that it never goes back while the gateway runs,
 * and follows a large jump ahead only once that has lasted.
 */
#pragma once

#include "store/db/store.h"

struct record_clock {
    int64_t offset_us; /* from the steady clock */
    int64_t latest_ms;
    int64_t slept_ms;     /* how long the machine had slept, in all, at the last tick */
    int64_t off_since_us; /* when the wall was first seen far off; 0 while the clocks agree */
    bool wall_is_ahead;   /* at off_since_us */
};

/* Before a start: moves the record back from a jump that the wall clock has since undone. */
void record_clock_repair(struct store *store);
/* `earliest_ms` is where the record has got to. */
struct record_clock record_clock_start(int64_t earliest_ms);
int64_t record_clock_at(struct record_clock *clock, int64_t steady_us);
/*
 * At each tick: jumps to a wall clock that is ahead, or runs slow while the wall clock is behind.
 * Gives whether the record's clock moved against the steady clock. `*ahead_ms` gets the record's
 * lead on the wall clock, which is negative while a jump is being waited out.
 */
bool record_clock_follow_wall(struct record_clock *clock, int64_t *ahead_ms);
