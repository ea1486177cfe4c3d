/* Counts recorded calls and attempts by clock minute, and sums the minutes into hours and days. */
#pragma once

#include "call/place.h"
#include "chat/quota.h"
#include "store/db/store.h"

/* Hours and days are UTC's. */
enum usage_span {
    USAGE_MINUTE,
    USAGE_HOUR,
    USAGE_DAY,
    USAGE_SPAN_COUNT,
};

/* The use of one quota over some time. Peaks are counts in one minute. */
struct usage_figures {
    int64_t attempts, offered, http_429;
    int64_t peak, peak_ms; /* the earliest of the busiest minutes */
    int64_t limit_per_min; /* in that minute; 0 if the figures are empty */
    int64_t peak_offered;
    int64_t minutes_over_80;
};

struct usage_row {
    int64_t subject_id;
    enum quota quota;
    int64_t start_ms;
    struct usage_figures figures;
};

/* Receives the rows of each hour and day when that span ends. */
typedef void usage_sink(void *context, enum usage_span span, const struct usage_row *row);

struct usage_count;

int64_t usage_span_ms(enum usage_span span);
void usage_figures_add(struct usage_figures *sum, const struct usage_figures *more);

/* A count must be finished in the transaction that created it. */
struct usage_count *usage_count_new(struct store *store, usage_sink *sink, void *context);
/* Adds an earlier partial count of the minute in which the scan will start. */
void usage_count_resume(struct usage_count *count, const struct usage_row *minute);
/*
 * Counts from `from_ms` to before `to_ms`, and returns the instant reached. Stops early after
 * `max_rows`, but never within a millisecond.
 */
int64_t usage_count_scan(struct usage_count *count, int64_t from_ms, int64_t to_ms,
                         int64_t max_rows);
/*
 * Passes the remaining rows to the sink, and frees the count. A last minute that has not ended by
 * `at_ms` is passed as minute rows, and is left out of its hour and day.
 */
void usage_count_finish(struct usage_count *count, int64_t at_ms);
