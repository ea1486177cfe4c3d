#include "gateway/record_clock.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "store/gaps.h"
#include "store/record.h"

#include <stdlib.h>

enum {
    SAME_TIME_MS = 20,
    MAX_LOST_PER_TICK_MS = 100,
    BELIEVE_JUMP_AFTER_MS = 10 * MS_PER_MINUTE,
    /* Running slow makes up for this much in five hours. */
    MIN_REPAIRED_MS = MS_PER_HOUR,
};

static int64_t machine_slept_ms(void)
{
    return clock_uptime_ms() - clock_steady_us() / US_PER_MS;
}

void record_clock_repair(struct store *store)
{
    const int64_t wall_ms = clock_wall_ms();
    struct error failure;
    store_begin_write(store, true);
    const bool is_ahead = record_read(store).history_to_ms - wall_ms > MIN_REPAIRED_MS;
    const int64_t moved_ms = is_ahead ? gaps_undo_jump(store, wall_ms) : 0;
    const int64_t seen_ms = run_at(store, NEVER).seen_ms;
    record_recall_controls(store);
    const bool written = store_end(store, &failure);

    if (moved_ms && written)
        log_line(LOG_LEVEL_WARNING,
                 "the system clock had jumped ahead, so the record since then was moved back by %s",
                 duration_brief(moved_ms).text);
    else if (moved_ms)
        log_line(LOG_LEVEL_ERROR, "the record is %s ahead, and could not be moved back: %s",
                 duration_brief(moved_ms).text, failure.message);
    else if (seen_ms && wall_ms - seen_ms > MIN_REPAIRED_MS)
        log_line(LOG_LEVEL_WARNING,
                 "by the system clock the last gateway ran %s ago; that time does not count toward "
                 "retry.keep_dead or history.keep",
                 duration_brief(wall_ms - seen_ms).text);
}

struct record_clock record_clock_start(int64_t earliest_ms)
{
    const int64_t now_ms = max_i64(clock_wall_ms(), earliest_ms);
    return (struct record_clock){.offset_us = now_ms * US_PER_MS - clock_steady_us(),
                                 .latest_ms = now_ms,
                                 .slept_ms = machine_slept_ms()};
}

int64_t record_clock_at(struct record_clock *clock, int64_t steady_us)
{
    clock->latest_ms = max_i64(clock->latest_ms, (steady_us + clock->offset_us) / US_PER_MS);
    return clock->latest_ms;
}

/* The process may be stopped between two readings, so each side gets the benefit of doubt. */
static int64_t record_clock_lead_ms(const struct record_clock *clock)
{
    const int64_t before_us = clock_steady_us();
    const int64_t wall_ms = clock_wall_ms();
    const int64_t min_ms = (before_us + clock->offset_us) / US_PER_MS - wall_ms;
    const int64_t max_ms = (clock_steady_us() + clock->offset_us) / US_PER_MS - wall_ms;
    return max_ms < -SAME_TIME_MS ? max_ms : min_ms > SAME_TIME_MS ? min_ms : 0;
}

/* How far to move toward a wall clock that is `behind_ms` ahead. */
static int64_t record_clock_catch_up_ms(const struct record_clock *clock, int64_t behind_ms,
                                        int64_t slept_ms)
{
    if (behind_ms - slept_ms < MIN_GAP_MS)
        return behind_ms;
    if (!clock->off_since_us || !clock->wall_is_ahead ||
        clock_steady_us() - clock->off_since_us < (int64_t)BELIEVE_JUMP_AFTER_MS * US_PER_MS)
        return slept_ms > SAME_TIME_MS ? slept_ms : 0;
    log_line(LOG_LEVEL_WARNING, "the system clock has stayed ahead, so the record now jumps by %s",
             duration_brief(behind_ms).text);
    return behind_ms;
}

static void record_clock_log(struct record_clock *clock, int64_t lead_ms)
{
    const bool is_off = llabs(lead_ms) >= MIN_GAP_MS, wall_is_ahead = lead_ms < 0;
    if (is_off == (clock->off_since_us != 0) && (!is_off || wall_is_ahead == clock->wall_is_ahead))
        return;
    clock->off_since_us = is_off ? clock_steady_us() : 0;
    clock->wall_is_ahead = wall_is_ahead;
    if (!is_off)
        log_line(LOG_LEVEL_INFO, "the record's time agrees with the system clock again");
    else if (wall_is_ahead)
        log_line(LOG_LEVEL_WARNING,
                 "the system clock jumped %s ahead; the record follows only if that lasts for %s",
                 duration_brief(-lead_ms).text, duration_exact(BELIEVE_JUMP_AFTER_MS).text);
    else
        log_line(
            LOG_LEVEL_WARNING,
            "the system clock is %s behind the record, whose time runs slow until they agree%s",
            duration_brief(lead_ms).text,
            lead_ms > MIN_REPAIRED_MS ? "; if the clock had jumped ahead and is right now, "
                                        "restart the gateway to move the record back"
                                      : "");
}

bool record_clock_follow_wall(struct record_clock *clock, int64_t *ahead_ms)
{
    const int64_t lead_ms = record_clock_lead_ms(clock);
    const int64_t slept_ms = machine_slept_ms() - clock->slept_ms;
    const int64_t change_ms = lead_ms < 0 ? record_clock_catch_up_ms(clock, -lead_ms, slept_ms)
                                          : -min_i64(lead_ms, MAX_LOST_PER_TICK_MS);
    clock->slept_ms += slept_ms;
    clock->offset_us += change_ms * US_PER_MS;
    *ahead_ms = lead_ms + change_ms;
    record_clock_log(clock, *ahead_ms);
    return change_ms != 0;
}
