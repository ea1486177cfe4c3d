/* Where a replay stands, and how it moves. */
#pragma once

#include "model/model.h"

#define PLAYBACK_MIN_SPEED 0.25
#define PLAYBACK_MAX_SPEED 600.0

struct playback {
    bool on;
    bool playing;
    double speed;
    double position_ms; /* with the fractions that a slow speed leaves */
    int64_t end_ms;     /* of the history, when last seen */
};

/* A speed of 0 starts it stopped. */
void playback_start(struct playback *playback, int64_t at_ms, double speed);
int64_t playback_at_ms(const struct playback *playback);
void playback_advance(struct playback *playback, int64_t elapsed_ms);
/* Keeps it within the history, and stops it at the end. */
void playback_confine(struct playback *playback, const struct present *present);
/* To the next speed up or, if `direction` is below zero, down. */
void playback_shift_speed(struct playback *playback, int64_t direction);
