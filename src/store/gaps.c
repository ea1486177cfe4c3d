#include "store/gaps.h"

#include "base/clock.h"
#include "store/db/sql.h"
#include "store/usage.h"

enum {
    /* So that samples stay on whole half seconds. */
    SHIFT_STEP_MS = MS_PER_S,
};

int64_t gaps_discount(struct store *store, int64_t before_ms)
{
    sqlite3_stmt *gap = SQL_QUERY(store, "SELECT from_ms, to_ms FROM gaps ORDER BY from_ms DESC");
    while (sql_next(store, gap) && sql_int(gap, 1) > before_ms)
        before_ms -= sql_int(gap, 1) - sql_int(gap, 0);
    sqlite3_reset(gap);
    return before_ms;
}

void gaps_prune(struct store *store, int64_t before_ms)
{
    SQL_RUN(store,
            "DELETE FROM gaps WHERE to_ms < min(?1,"
            " coalesce((SELECT min(died_ms) FROM deaths WHERE ended_ms IS NULL), ?1))",
            INT(before_ms));
}

struct shift {
    int64_t after_ms, by_ms;
};

/*
 * The jump is a gap about as long as the record's lead. Failing that, it is a silence around the
 * present with room for all that came after it, as commands and version 0.1.0 leave one.
 */
static struct shift gaps_find_jump(struct store *store, int64_t wall_ms)
{
    const int64_t lead_ms = SQL_INT(store, "SELECT history_to_ms FROM record") - wall_ms;
    sqlite3_stmt *gap = SQL_QUERY(store,
                                  "SELECT from_ms, to_ms - from_ms FROM gaps WHERE to_ms - from_ms"
                                  " BETWEEN ?1 - ?2 AND ?1 * 1.1 ORDER BY from_ms DESC LIMIT 1",
                                  INT(lead_ms), INT(MIN_GAP_MS));
    if (sql_next(store, gap))
        return (struct shift){sql_int(gap, 0), min_i64(sql_int(gap, 1), lead_ms)};

    gap = SQL_QUERY(store,
                    "WITH busy (at_ms) AS (SELECT started_ms FROM runs UNION ALL SELECT at_ms"
                    " FROM samples WHERE subject_id = (SELECT id FROM subjects WHERE name = 'all'))"
                    " SELECT max(at_ms) FILTER (WHERE at_ms <= ?1),"
                    " min(at_ms) FILTER (WHERE at_ms > ?1) FROM busy",
                    INT(wall_ms));
    if (!sql_next(store, gap) || !sql_int(gap, 0) ||
        sql_int_or(gap, 1, NEVER) - sql_int(gap, 0) < lead_ms)
        return (struct shift){0};
    /* Heartbeats and controls up to the present were before the jump too. */
    return (struct shift){min_i64(wall_ms, sql_int_or(gap, 1, NEVER) - lead_ms), lead_ms};
}

/*
 * Appends the new value of an instant. It changes only if `test` is after the jump, which a length
 * of time never is.
 */
static void gaps_append_moved(sqlite3_str *text, const char *instant, const char *test,
                              struct shift shift)
{
    sqlite3_str_appendf(text, "iif(%s > %lld AND %s < %lld, max(%lld, %s - %lld), %s)", test,
                        (long long)shift.after_ms, instant, (long long)NEVER,
                        (long long)shift.after_ms + 1, instant, (long long)shift.by_ms, instant);
}

static void gaps_append_table(struct store *store, sqlite3_str *script, const char *table,
                              struct shift shift)
{
    sqlite3_str *where = sqlite3_str_new(NULL);
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT name FROM pragma_table_info(?) WHERE name GLOB '*_ms'", TEXT(table));
    while (sql_next(store, row)) {
        const char *column = sql_text(row, 0);
        /* A control from before the jump was given its span by the right clock. */
        const bool is_span = strcmp(table, "controls") == 0 &&
                             (strcmp(column, "from_ms") == 0 || strcmp(column, "until_ms") == 0);
        if (sqlite3_str_length(where))
            sqlite3_str_appendf(script, ", %s = ", column);
        else
            sqlite3_str_appendf(script, "UPDATE OR REPLACE %s SET %s = ", table, column);
        gaps_append_moved(script, column, is_span ? "coalesce(planned_ms, from_ms)" : column,
                          shift);
        sqlite3_str_appendf(where, " OR %s > %lld", column, (long long)shift.after_ms);
    }
    if (sqlite3_str_length(where))
        sqlite3_str_appendf(script, " WHERE false%s;", sqlite3_str_value(where));
    sqlite3_free(sqlite3_str_finish(where));
}

static void gaps_shift(struct store *store, struct shift shift)
{
    sqlite3_str *script = sqlite3_str_new(NULL);
    sqlite3_str_appendf(script,
                        "UPDATE calls SET took_ms = max(%lld - accepted_ms, took_ms - %lld)"
                        " WHERE accepted_ms <= %lld AND accepted_ms + took_ms > %lld;",
                        (long long)shift.after_ms + 1, (long long)shift.by_ms,
                        (long long)shift.after_ms, (long long)shift.after_ms);
    sqlite3_stmt *table = SQL_QUERY(store, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    while (sql_next(store, table))
        gaps_append_table(store, script, sql_text(table, 0), shift);
    sql_reset(store);
    sql_script(store, sqlite3_str_value(script));
    sqlite3_free(sqlite3_str_finish(script));
    SQL_RUN(store, "UPDATE record SET clock_ahead_ms = 0");
    usage_rewind(store, shift.after_ms);
}

int64_t gaps_undo_jump(struct store *store, int64_t wall_ms)
{
    struct shift shift = gaps_find_jump(store, wall_ms);
    shift.by_ms -= shift.by_ms % SHIFT_STEP_MS;
    if (shift.by_ms > 0)
        gaps_shift(store, shift);
    return shift.by_ms;
}
