#include "store/usage_count.h"

#include "base/clock.h"
#include "store/db/sql.h"
#include "store/history.h"
#include "store/settings.h"

#include <stdlib.h>

/* One quota of one subject. */
struct cell {
    struct usage_row rows[USAGE_SPAN_COUNT];
    bool listed[USAGE_SPAN_COUNT];
    struct counted_subject *subject;
    int64_t limit_per_min; /* 0 until it is looked up */
    struct cell *next;
};

struct counted_subject {
    int64_t id;
    struct target target;
    struct cell *cells;
    quota_set uncharged; /* the write quota that is not this space's; 0 until it is looked up */
};

struct usage_count {
    struct store *store;
    usage_sink *sink;
    void *context;
    struct map subjects;
    struct counted_subject *latest[TARGET_KIND_COUNT];
    quota_set of_spaces, of_projects;
    struct config *config;
    int64_t config_until_ms;
    int64_t minute_ms;
    ARRAY(struct cell *) open[USAGE_SPAN_COUNT];
};

/* The rows of calls or attempts, in order of time. */
struct usage_cursor {
    sqlite3_stmt *row;
    int64_t at_ms; /* NEVER at the end */
};

int64_t usage_span_ms(enum usage_span span)
{
    static const int64_t lengths_ms[USAGE_SPAN_COUNT] = {MS_PER_MINUTE, MS_PER_HOUR, MS_PER_DAY};
    return lengths_ms[span];
}

void usage_figures_add(struct usage_figures *sum, const struct usage_figures *more)
{
    if (sum->limit_per_min == 0 || more->peak > sum->peak ||
        (more->peak == sum->peak && more->peak_ms < sum->peak_ms)) {
        sum->peak = more->peak;
        sum->peak_ms = more->peak_ms;
        sum->limit_per_min = more->limit_per_min;
    }
    sum->attempts += more->attempts;
    sum->offered += more->offered;
    sum->http_429 += more->http_429;
    sum->peak_offered = max_i64(sum->peak_offered, more->peak_offered);
    sum->minutes_over_80 += more->minutes_over_80;
}

struct usage_count *usage_count_new(struct store *store, usage_sink *sink, void *context)
{
    struct usage_count *count = mem_zeroed(sizeof *count);
    const quota_set all = QUOTA_BIT(QUOTA_COUNT) - 1;
    *count =
        (struct usage_count){store, sink, context, .of_spaces = quotas_in_scope(all, SCOPE_SPACE),
                             .of_projects = quotas_in_scope(all, SCOPE_PROJECT)};
    return count;
}

static struct counted_subject *subject_of(struct usage_count *count, enum target_kind kind,
                                          int64_t id)
{
    struct counted_subject *subject = count->latest[kind];
    if (!subject || subject->id != id)
        subject = map_get(&count->subjects, &id, sizeof id);
    if (!subject) {
        subject = mem_zeroed(sizeof *subject);
        subject->id = id;
        sqlite3_stmt *row =
            SQL_QUERY(count->store, "SELECT name FROM subjects WHERE id = ?", INT(id));
        if (sql_next(count->store, row))
            TEXT_COPY(subject->target.name, sql_text(row, 0));
        map_put(&count->subjects, &id, sizeof id, subject);
    }
    return count->latest[kind] = subject;
}

static struct usage_figures *open_figures(struct usage_count *count, struct cell *cell,
                                          enum usage_span span)
{
    if (!cell->listed[span]) {
        cell->listed[span] = true;
        cell->rows[span].start_ms = count->minute_ms - count->minute_ms % usage_span_ms(span);
        cell->rows[span].figures = (struct usage_figures){0};
        *ARRAY_PUSH(&count->open[span]) = cell;
    }
    return &cell->rows[span].figures;
}

static struct usage_figures *minute_of(struct usage_count *count, struct counted_subject *subject,
                                       enum quota quota)
{
    struct cell *cell = subject->cells;
    while (cell && cell->rows[USAGE_MINUTE].quota != quota)
        cell = cell->next;
    if (!cell) {
        cell = mem_zeroed(sizeof *cell);
        for (enum usage_span span = 0; span < USAGE_SPAN_COUNT; span++)
            cell->rows[span] = (struct usage_row){.subject_id = subject->id, .quota = quota};
        cell->subject = subject;
        cell->next = subject->cells;
        subject->cells = cell;
    }
    return open_figures(count, cell, USAGE_MINUTE);
}

/* A minute is judged by the settings in force at its end. */
static void follow_settings(struct usage_count *count)
{
    const int64_t end_ms = count->minute_ms + MS_PER_MINUTE - 1;
    if (count->config && end_ms < count->config_until_ms)
        return;
    if (count->config)
        config_free(count->config);
    count->config = config_new();
    settings_load(count->store, end_ms, count->config);
    count->config_until_ms =
        SQL_INT(count->store, "SELECT coalesce(min(from_ms), ?) FROM settings WHERE from_ms > ?",
                INT(NEVER), INT(end_ms));
    struct counted_subject *subject;
    MAP_EACH (subject, &count->subjects) {
        subject->uncharged = 0;
        for (struct cell *cell = subject->cells; cell; cell = cell->next)
            cell->limit_per_min = 0;
    }
}

/* The most that a minute may hold, which for a longer window is that window's whole count. */
static int64_t limit_per_min(struct usage_count *count, struct cell *cell)
{
    if (cell->limit_per_min == 0) {
        const struct rate rate =
            limits_get(count->config->limits, &cell->subject->target, cell->rows[0].quota);
        const int64_t window_ms = min_i64(rate.window_ms, MS_PER_MINUTE);
        cell->limit_per_min = (rate.count * MS_PER_MINUTE + window_ms - 1) / window_ms;
    }
    return cell->limit_per_min;
}

static void end_minute(struct usage_count *count)
{
    for (size_t i = 0; i < count->open[USAGE_MINUTE].count; i++) {
        struct cell *cell = count->open[USAGE_MINUTE].items[i];
        struct usage_figures *minute = &cell->rows[USAGE_MINUTE].figures;
        minute->peak = minute->attempts;
        minute->peak_ms = count->minute_ms;
        minute->peak_offered = minute->offered;
        minute->limit_per_min = limit_per_min(count, cell);
        minute->minutes_over_80 = minute->attempts * 5 > minute->limit_per_min * 4;
        usage_figures_add(open_figures(count, cell, USAGE_HOUR), minute);
        usage_figures_add(open_figures(count, cell, USAGE_DAY), minute);
        cell->listed[USAGE_MINUTE] = false;
    }
    count->open[USAGE_MINUTE].count = 0;
}

static int in_key_order(const void *left, const void *right)
{
    const struct usage_row *a = (*(struct cell *const *)left)->rows,
                           *b = (*(struct cell *const *)right)->rows;
    return a->subject_id != b->subject_id ? (a->subject_id > b->subject_id ? 1 : -1)
                                          : (int)a->quota - (int)b->quota;
}

/* Rows that come in the order of the table's key fill its pages. */
static void give_rows(struct usage_count *count, enum usage_span span)
{
    if (count->open[span].count)
        qsort(count->open[span].items, count->open[span].count, sizeof(struct cell *),
              in_key_order);
    for (size_t i = 0; i < count->open[span].count; i++) {
        struct cell *cell = count->open[span].items[i];
        count->sink(count->context, span, &cell->rows[span]);
        cell->listed[span] = false;
    }
    count->open[span].count = 0;
}

static void move_to(struct usage_count *count, int64_t at_ms)
{
    if (count->config && at_ms < count->minute_ms + MS_PER_MINUTE)
        return;
    if (count->config)
        end_minute(count);
    for (enum usage_span span = USAGE_HOUR; span < USAGE_SPAN_COUNT; span++)
        if (at_ms / usage_span_ms(span) != count->minute_ms / usage_span_ms(span))
            give_rows(count, span);
    count->minute_ms = at_ms - at_ms % MS_PER_MINUTE;
    follow_settings(count);
}

void usage_count_resume(struct usage_count *count, const struct usage_row *minute)
{
    move_to(count, minute->start_ms);
    struct usage_figures *figures =
        minute_of(count, subject_of(count, TARGET_ALL, minute->subject_id), minute->quota);
    figures->attempts += minute->figures.attempts;
    figures->offered += minute->figures.offered;
    figures->http_429 += minute->figures.http_429;
}

/* A call's row has both write quotas, and an attempt's only the one that applied. */
static quota_set charged_to(const struct usage_count *count, struct counted_subject *space,
                            quota_set quotas)
{
    const quota_set both = QUOTA_BIT(QUOTA_SPACE_WRITES) | QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES);
    if (!space->uncharged)
        space->uncharged =
            both & ~limits_charged(count->config->limits, target_bare_name(&space->target), both);
    return quotas & count->of_spaces & ~((quotas & both) == both ? space->uncharged : 0);
}

static void count_row(struct usage_count *count, sqlite3_stmt *row, bool is_attempt)
{
    const quota_set quotas = (quota_set)sql_int(row, 1);
    const bool rate_limited = is_attempt && sql_int(row, 4) == 429;
    for (enum target_kind kind = TARGET_PROJECT; kind <= TARGET_SPACE; kind++) {
        const bool of_space = kind == TARGET_SPACE;
        const quota_set its = quotas & (of_space ? count->of_spaces : count->of_projects);
        const int64_t id = its ? sql_int(row, of_space ? 3 : 2) : 0;
        if (!id)
            continue;
        struct counted_subject *subject = subject_of(count, kind, id);
        const quota_set charged = of_space ? charged_to(count, subject, its) : its;
        QUOTA_EACH (quota, charged) {
            struct usage_figures *minute = minute_of(count, subject, quota);
            minute->attempts += is_attempt;
            minute->offered += !is_attempt;
            minute->http_429 += rate_limited;
        }
    }
}

static void advance(struct store *store, struct usage_cursor *cursor)
{
    cursor->at_ms = sql_next(store, cursor->row) ? sql_int(cursor->row, 0) : NEVER;
}

int64_t usage_count_scan(struct usage_count *count, int64_t from_ms, int64_t to_ms,
                         int64_t max_rows)
{
    struct store *store = count->store;
    const int64_t first_id = call_id_at(store, from_ms);
    struct usage_cursor calls = {.row = SQL_QUERY(store,
                                                  "SELECT accepted_ms, quotas, project_id, space_id"
                                                  " FROM calls WHERE id >= ? ORDER BY id",
                                                  INT(first_id))};
    struct usage_cursor attempts = {
        .row = SQL_QUERY(store,
                         "SELECT sent_ms, quotas, project_id, space_id, status"
                         " FROM attempts WHERE sent_ms >= ? ORDER BY sent_ms",
                         INT(from_ms))};
    advance(store, &calls);
    advance(store, &attempts);
    for (int64_t last_ms = from_ms;; max_rows--) {
        struct usage_cursor *next = calls.at_ms <= attempts.at_ms ? &calls : &attempts;
        if (next->at_ms >= to_ms || (max_rows <= 0 && next->at_ms > last_ms))
            break;
        last_ms = next->at_ms;
        move_to(count, last_ms);
        count_row(count, next->row, next == &attempts);
        advance(store, next);
    }
    sqlite3_reset(calls.row);
    sqlite3_reset(attempts.row);
    return min_i64(to_ms, min_i64(calls.at_ms, attempts.at_ms));
}

static void free_subject(void *memory)
{
    struct counted_subject *subject = memory;
    for (struct cell *cell = subject->cells, *next; cell; cell = next) {
        next = cell->next;
        free(cell);
    }
    free(subject);
}

void usage_count_finish(struct usage_count *count, int64_t at_ms)
{
    if (at_ms >= count->minute_ms + MS_PER_MINUTE)
        end_minute(count);
    for (enum usage_span span = 0; span < USAGE_SPAN_COUNT; span++) {
        give_rows(count, span);
        free(count->open[span].items);
    }
    map_clear(&count->subjects, free_subject);
    if (count->config)
        config_free(count->config);
    free(count);
}
