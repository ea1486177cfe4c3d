/*
 * The slots of one quota. Google does not say how its windows work, so this is the strictest kind:
 * never more than the limit in any stretch of the window's length.
 */
#pragma once

#include "base/mem.h"

#include <stdint.h>

struct window {
    int64_t limit; /* 0 for none */
    int64_t length_us;
    int64_t in_flight;        /* attempts, whose slots start their clocks only at the reply */
    ARRAY(int64_t) starts_us; /* rising; those before `first` have ended */
    size_t first;
    int64_t doubted; /* slots that unrecorded attempts may hold */
    int64_t doubted_until_us;
};

/* When a slot is free. NEVER if that depends on a reply. */
int64_t window_opens_us(const struct window *window);
/* Starts a slot's clock, and forgets the slots that have ended. */
void window_start_slot(struct window *window, int64_t start_us, int64_t now_us);
/* When the last slot ends. */
int64_t window_empty_us(const struct window *window);
