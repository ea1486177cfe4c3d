/* Times as logs and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How to read 01/03/2026. */
enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_DAY_FIRST,
    DATE_ORDER_MONTH_FIRST,
};

/* What one log's times have in common. Start it as {.order = ...}. */
struct log_clock {
    enum date_order order;
    bool took_as_local; /* a time had no zone */
    int64_t hour;       /* the last local hour that was looked up, and its zone's offset */
    int64_t offset_s;
};

enum time_reading {
    TIME_READ,
    TIME_UNREADABLE,
    TIME_AMBIGUOUS, /* the day and the month could be either way round */
};

enum time_reading log_time_read(struct log_clock *clock, const char *text, int64_t *at_ms);
