#include "store/usage.h"

#include "base/clock.h"
#include "store/db/sql.h"
#include "store/record.h"

enum {
    ROWS_PER_PRUNING = 2000,
};

#define FIGURE_COLUMNS                                                                             \
    "attempts, offered, http_429, peak, peak_minute, limit_per_min, peak_offered, minutes_over_80"

struct usage_reading {
    struct store *store;
    void (*visit)(void *context, const struct usage_row *row, bool rolled_up);
    void *context;
    struct usage_extent extent;
};

static int64_t minutes_in(enum usage_span span)
{
    return usage_span_ms(span) / MS_PER_MINUTE;
}

static int64_t start_of(enum usage_span span, int64_t at_ms)
{
    return at_ms - at_ms % usage_span_ms(span);
}

static int64_t next_start(enum usage_span span, int64_t at_ms)
{
    return start_of(span, at_ms + usage_span_ms(span) - 1);
}

struct usage_extent usage_extent(struct store *store)
{
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT coalesce(from_ms, history_from_ms),"
                                         " coalesce(to_ms, history_from_ms)"
                                         " FROM record LEFT JOIN usage_extent");
    struct usage_extent extent = {0};
    if (sql_next(store, row))
        extent = (struct usage_extent){sql_int(row, 0), sql_int(row, 1)};
    sqlite3_reset(row);
    return extent;
}

static struct usage_figures read_figures(sqlite3_stmt *row, int64_t start_ms)
{
    return (struct usage_figures){
        .attempts = sql_int(row, 0),
        .offered = sql_int(row, 1),
        .http_429 = sql_int(row, 2),
        .peak = sql_int(row, 3),
        .peak_ms = start_ms + sql_int(row, 4) * MS_PER_MINUTE,
        .limit_per_min = sql_int(row, 5),
        .peak_offered = sql_int(row, 6),
        .minutes_over_80 = sql_int(row, 7),
    };
}

/* Visits the rows that start at or after `from_ms` and before `to_ms`. */
static void rows_each(struct store *store, enum usage_span span, int64_t from_ms, int64_t to_ms,
                      void (*visit)(void *context, const struct usage_row *row), void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " FIGURE_COLUMNS ", start_minute, subject_id, quota_id FROM usage"
                  " WHERE minutes = ? AND start_minute >= ? AND start_minute < ?",
                  INT(minutes_in(span)), INT(from_ms / MS_PER_MINUTE), INT(to_ms / MS_PER_MINUTE));
    while (sql_next(store, row)) {
        const int64_t start_ms = sql_int(row, 8) * MS_PER_MINUTE;
        const uint64_t quota = (uint64_t)sql_int(row, 10);
        if (quota < QUOTA_COUNT)
            visit(context, &(struct usage_row){sql_int(row, 9), (enum quota)quota, start_ms,
                                               read_figures(row, start_ms)});
    }
}

static void resume(void *count, const struct usage_row *row)
{
    usage_count_resume(count, row);
}

static void resume_minute(struct store *store, struct usage_count *count, int64_t at_ms)
{
    const int64_t start_ms = start_of(USAGE_MINUTE, at_ms);
    rows_each(store, USAGE_MINUTE, start_ms, start_ms + MS_PER_MINUTE, resume, count);
}

/* Adds to the span's row, which an earlier step may have begun. */
static void write_row(void *store, enum usage_span span, const struct usage_row *row)
{
    const struct usage_figures *figures = &row->figures;
    SQL_RUN(store,
            "INSERT INTO usage (minutes, start_minute, subject_id, quota_id, " FIGURE_COLUMNS ")"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET attempts = attempts + ?5,"
            " offered = offered + ?6, http_429 = http_429 + ?7, peak = max(peak, ?8),"
            " peak_minute = iif(?8 > peak, ?9, peak_minute),"
            " limit_per_min = iif(?8 > peak, ?10, limit_per_min),"
            " peak_offered = max(peak_offered, ?11), minutes_over_80 = minutes_over_80 + ?12",
            INT(minutes_in(span)), INT(row->start_ms / MS_PER_MINUTE), INT(row->subject_id),
            INT(row->quota), INT(figures->attempts), INT(figures->offered), INT(figures->http_429),
            INT(figures->peak), INT(max_i64(figures->peak_ms - row->start_ms, 0) / MS_PER_MINUTE),
            INT(figures->limit_per_min), INT(figures->peak_offered), INT(figures->minutes_over_80));
}

/* An attempt in flight may yet draw a 429. An attempt of an earlier run never will. */
static int64_t settled_until(struct store *store, int64_t from_ms, int64_t until_ms)
{
    const struct run run = run_at(store, NEVER);
    return !run.started_ms
               ? until_ms
               : SQL_INT(store,
                         "SELECT coalesce((SELECT sent_ms FROM attempts WHERE sent_ms >= ?1"
                         " AND sent_ms < ?2 AND status IS NULL ORDER BY sent_ms LIMIT 1), ?2)",
                         INT(max_i64(from_ms, run.started_ms)), INT(until_ms));
}

/* The instant by which `attempts` attempts have been sent, or `until_ms` if that is sooner. */
static int64_t reach_of(struct store *store, int64_t from_ms, int64_t until_ms, int64_t attempts)
{
    return SQL_INT(store,
                   "SELECT coalesce((SELECT sent_ms + 1 FROM attempts WHERE sent_ms >= ?1"
                   " AND sent_ms < ?2 ORDER BY sent_ms LIMIT 1 OFFSET ?3), ?2)",
                   INT(from_ms), INT(until_ms), INT(attempts));
}

bool usage_roll_up(struct store *store, int64_t until_ms, int64_t max_rows)
{
    const struct usage_extent extent = usage_extent(store);
    if (until_ms <= extent.to_ms)
        return false;
    const int64_t minute_end_ms = next_start(USAGE_MINUTE, extent.to_ms);
    int64_t reach_ms =
        max_rows < NEVER ? reach_of(store, extent.to_ms, until_ms, max_rows) : until_ms;
    reach_ms = settled_until(store, extent.to_ms, reach_ms);
    if (reach_ms <= extent.to_ms)
        return false;

    /* The part of a minute that was counted before is read back only once, to end that minute. */
    struct usage_count *count = usage_count_new(store, write_row, store);
    if (extent.to_ms < minute_end_ms) {
        reach_ms =
            usage_count_scan(count, extent.to_ms, min_i64(reach_ms, minute_end_ms), max_rows);
        if (reach_ms == minute_end_ms) {
            resume_minute(store, count, extent.to_ms);
            SQL_RUN(store, "DELETE FROM usage WHERE minutes = 1");
        }
    } else {
        reach_ms = usage_count_scan(count, extent.to_ms, reach_ms, max_rows);
    }
    usage_count_finish(count, reach_ms);
    SQL_RUN(store, "INSERT OR REPLACE INTO usage_extent (id, from_ms, to_ms) VALUES (1, ?, ?)",
            INT(extent.from_ms), INT(reach_ms));
    return reach_ms < until_ms && !store->failed;
}

void usage_rewind(struct store *store, int64_t at_ms)
{
    /* A day's row cannot be taken apart, so its whole day is counted again if its history lasts. */
    const int64_t history_from_ms = record_read(store).history_from_ms;
    const int64_t day_ms = start_of(USAGE_DAY, at_ms);
    const bool lasts = history_from_ms <= max_i64(day_ms, usage_extent(store).from_ms);
    const int64_t from_ms = lasts ? day_ms : next_start(USAGE_MINUTE, at_ms);
    SQL_RUN(store, "DELETE FROM usage WHERE start_minute * 60000 >= ?", INT(from_ms));
    SQL_RUN(store, "UPDATE usage_extent SET to_ms = ?1 WHERE to_ms > min(?1, ?2)",
            INT(max_i64(from_ms, history_from_ms)), INT(at_ms));
}

bool usage_prune(struct store *store, int64_t before_ms)
{
    before_ms = start_of(USAGE_DAY, before_ms);
    SQL_RUN(store, "UPDATE usage_extent SET from_ms = ?1 WHERE from_ms < ?1", INT(before_ms));
    return SQL_RUN(store,
                   "DELETE FROM usage WHERE (minutes, start_minute, subject_id, quota_id) IN"
                   " (SELECT minutes, start_minute, subject_id, quota_id FROM usage"
                   "  WHERE minutes IN (60, 1440) AND start_minute < ? LIMIT ?)",
                   INT(before_ms / MS_PER_MINUTE), INT(ROWS_PER_PRUNING)) == ROWS_PER_PRUNING;
}

static void pass_on_stored(void *context, const struct usage_row *row)
{
    const struct usage_reading *reading = context;
    reading->visit(reading->context, row, true);
}

static void pass_on_counted(void *context, enum usage_span span, const struct usage_row *row)
{
    const struct usage_reading *reading = context;
    if (span == USAGE_HOUR)
        reading->visit(reading->context, row, false);
}

static void read_history(struct usage_reading *reading, int64_t from_ms, int64_t to_ms,
                         bool resumes)
{
    if (from_ms >= to_ms)
        return;
    struct usage_count *count = usage_count_new(reading->store, pass_on_counted, reading);
    if (resumes)
        resume_minute(reading->store, count, from_ms);
    usage_count_scan(count, from_ms, to_ms, NEVER);
    usage_count_finish(count, NEVER);
}

/* Reads whole spans from their rows, and the leftover at each end from shorter spans. */
static void read_spans(struct usage_reading *reading, enum usage_span span, int64_t from_ms,
                       int64_t to_ms)
{
    const int64_t ended_ms = start_of(USAGE_MINUTE, reading->extent.to_ms);
    if (span == USAGE_MINUTE) {
        read_history(reading, max_i64(from_ms, reading->extent.from_ms), to_ms, false);
        return;
    }
    /* The first and the last rows have nothing from outside the rollup's extent. */
    const int64_t first_ms =
        from_ms <= reading->extent.from_ms ? start_of(span, from_ms) : next_start(span, from_ms);
    const int64_t last_ms = to_ms == ended_ms ? next_start(span, to_ms) : start_of(span, to_ms);
    if (first_ms >= last_ms) {
        read_spans(reading, span - 1, from_ms, to_ms);
        return;
    }
    rows_each(reading->store, span, first_ms, last_ms, pass_on_stored, reading);
    if (from_ms < first_ms)
        read_spans(reading, span - 1, from_ms, first_ms);
    if (last_ms < to_ms)
        read_spans(reading, span - 1, last_ms, to_ms);
}

void usage_each(struct store *store, int64_t from_ms, int64_t to_ms,
                void (*visit)(void *context, const struct usage_row *row, bool rolled_up),
                void *context)
{
    struct usage_reading reading = {store, visit, context, usage_extent(store)};
    const int64_t ended_ms = start_of(USAGE_MINUTE, reading.extent.to_ms);
    if (from_ms < min_i64(to_ms, ended_ms))
        read_spans(&reading, USAGE_DAY, from_ms, min_i64(to_ms, ended_ms));

    /* An export has every attempt of its calls, also those after its end. */
    const struct record record = record_read(store);
    if (record.origin == ORIGIN_EXPORT)
        to_ms = min_i64(to_ms, record.history_to_ms + 1);
    read_history(&reading, max_i64(from_ms, reading.extent.to_ms), to_ms, from_ms <= ended_ms);
}

struct usage_figures usage_of_hour(struct store *store, int64_t subject_id, enum quota quota,
                                   int64_t start_ms)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT " FIGURE_COLUMNS " FROM usage WHERE minutes = 60"
                                  " AND start_minute = ? AND subject_id = ? AND quota_id = ?",
                                  INT(start_ms / MS_PER_MINUTE), INT(subject_id), INT(quota));
    return sql_next(store, row) ? read_figures(row, start_ms) : (struct usage_figures){0};
}

bool usage_subject(struct store *store, int64_t subject_id, struct target *target)
{
    struct error invalid;
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT name FROM subjects WHERE id = ?", INT(subject_id));
    return sql_next(store, row) && target_parse(sql_text(row, 0), target, &invalid);
}
