/* Instants as text. An instant is milliseconds since the Unix epoch. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/* How to read 01/03/2026. */
enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_DAY_FIRST,
    DATE_ORDER_MONTH_FIRST,
};

enum time_precision {
    PRECISION_DAY,
    PRECISION_MINUTE,
    PRECISION_SECOND,
    PRECISION_FRACTION,
};

/* A date and time as its text gives it. */
struct written_time {
    int64_t shown_ms; /* what the clock showed, as if that were UTC */
    int32_t offset_s;
    enum time_precision precision;
    bool has_zone;
    bool ambiguous;    /* the day and the month could be either way round */
    bool year_assumed; /* the text has none */
};

/* Remembers the last date and zone, which are slow to work out. Start it as {.order = ...}. */
struct time_reader {
    enum date_order order;
    char date[32];
    size_t date_length;
    struct written_time midnight; /* of that date */
    bool has_offset;
    int64_t offset_minute, offset_s;
};

/*
 * Reads the date and time at the start of the text, as logs and spreadsheets write them or as an
 * epoch number. Gives what follows, or NULL.
 */
const char *timestamp_scan(struct time_reader *reader, const char *text, struct written_time *time);
/* A time with no zone is local. */
int64_t timestamp_instant(struct time_reader *reader, const struct written_time *time);

/*
 * Reads an operator's time: a date that is not in doubt, with or without a time of day, "-10m" or
 * "now". A bare "14:05[:30]" is the latest such time up to `now_ms`.
 */
bool timestamp_parse(const char *text, int64_t now_ms, int64_t *at_ms, struct error *error);
/* The same for a time to come: "+10m", and a bare "14:05" is the first such time after `now_ms`. */
bool timestamp_parse_ahead(const char *text, int64_t now_ms, int64_t *at_ms, struct error *error);

/* How far the local zone is ahead of UTC at that instant. */
int64_t timestamp_zone_offset_ms(int64_t at_ms);

/* "2026-03-01T14:05:30.000Z" */
struct phrase timestamp_utc(int64_t at_ms);
/* In the local zone, by a strftime format. */
struct phrase timestamp_local(int64_t at_ms, const char *format);
/* The same, and then the zone's name in at most 8 bytes: "14:05 CET" or "14:05 UTC+0545". */
struct phrase timestamp_with_zone(int64_t at_ms, const char *format);
/* In the local zone too. */
bool timestamp_same_day(int64_t a_ms, int64_t b_ms);
