#include "console/state/playback.h"

#include "base/clock.h"

#include <math.h>

void playback_start(struct playback *playback, int64_t at_ms, double speed)
{
    *playback = (struct playback){true, speed > 0, speed > 0 ? speed : 1, (double)at_ms, NEVER};
}

int64_t playback_at_ms(const struct playback *playback)
{
    return min_i64((int64_t)playback->position_ms, playback->end_ms);
}

void playback_advance(struct playback *playback, int64_t elapsed_ms)
{
    if (playback->playing)
        playback->position_ms += playback->speed * (double)elapsed_ms;
}

void playback_confine(struct playback *playback, const struct present *present)
{
    playback->end_ms = max_i64(present->at_ms, present->record.history_from_ms);
    playback->playing = playback->playing && playback->position_ms <= (double)present->now_ms;
    playback->position_ms = fmax(fmin(playback->position_ms, (double)playback->end_ms),
                                 (double)present->record.history_from_ms);
}

void playback_shift_speed(struct playback *playback, int64_t direction)
{
    static const double speeds[] = {PLAYBACK_MIN_SPEED, 0.5, 1, 2, 5, 10, 30, 60, 120, 300,
                                    PLAYBACK_MAX_SPEED};
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        const double speed = speeds[direction > 0 ? i : COUNT_OF(speeds) - 1 - i];
        if ((speed - playback->speed) * (double)direction > 0) {
            playback->speed = speed;
            return;
        }
    }
}
