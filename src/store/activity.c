#include "store/activity.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/rows.h"

enum {
    MAX_ATTEMPTS_SEARCHED = 50000,
    MAX_CALLS_SEARCHED = 20000,
    MAX_CALLERS = 500,
};

/* ?1 is the subject's id, or 0 for all. */
#define OF_SUBJECT(attempts)                                                                       \
    "SELECT " ATTEMPT_COLUMNS " FROM (SELECT sent_ms, call_id, number, project_id, space_id"       \
    "  FROM " attempts " sent_ms BETWEEN ?2 AND ?3 ORDER BY sent_ms DESC LIMIT ?4) latest"         \
    " CROSS JOIN attempts a USING (sent_ms, call_id, number)" ATTEMPT_JOINS                        \
    " WHERE ?1 IN (0, latest.project_id, latest.space_id)"

static void visit_of_subject(struct store *store, const char *query, const struct subject *subject,
                             int64_t from_ms, int64_t to_ms, attempt_visitor *visit, void *context)
{
    if (subject->id)
        rows_visit_attempts(
            store,
            SQL_QUERY(store, query,
                      INT(target_kind(&subject->target) == TARGET_ALL ? 0 : subject->id),
                      INT(from_ms), INT(to_ms), INT(MAX_ATTEMPTS_SEARCHED)),
            visit, context);
}

void attempts_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context)
{
    visit_of_subject(store, OF_SUBJECT("attempts WHERE"), subject, from_ms, to_ms, visit, context);
}

void failures_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context)
{
    visit_of_subject(
        store, OF_SUBJECT("attempts INDEXED BY attempts_troubled WHERE cause IS NOT NULL AND"),
        subject, from_ms, to_ms, visit, context);
}

/* Groups the calls with ids from ?1 to before ?2, in the space ?3, that had not ended by ?4. */
#define CALLERS(calls)                                                                             \
    "SELECT min(c.id), count(*) FROM (SELECT id FROM " calls " id >= ?1 AND id < ?2"               \
    "  ORDER BY id DESC LIMIT ?5) latest CROSS JOIN calls c ON c.id = latest.id"                   \
    " WHERE c.space_id = ?3 AND (c.took_ms IS NULL OR c.accepted_ms + c.took_ms > ?4)"             \
    " GROUP BY c.project_id, c.method_id, c.sender_id ORDER BY 2 DESC LIMIT ?6"

void callers_of_space(struct store *store, const struct subject *space, int64_t oldest_ms,
                      int64_t from_ms, int64_t to_ms, caller_visitor *visit, void *context)
{
    static const char *const queries[] = {
        CALLERS("calls INDEXED BY calls_slow WHERE " IS_SLOW_CALL " AND"),
        CALLERS("calls WHERE"),
    };
    const int64_t ids[] = {call_id_at(store, oldest_ms), call_id_at(store, from_ms),
                           call_id_at(store, to_ms + 1)};
    const int64_t waiting_at_ms[] = {to_ms, 0};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        sqlite3_stmt *row =
            SQL_QUERY(store, queries[i], INT(ids[i]), INT(ids[i + 1]), INT(space->id),
                      INT(waiting_at_ms[i]), INT(MAX_CALLS_SEARCHED), INT(MAX_CALLERS));
        for (struct stored_call call; sql_next(store, row);)
            if (call_find(store, sql_int(row, 0), &call))
                visit(context, &call, sql_int(row, 1));
    }
}

void failed_subjects_each(struct store *store, int64_t from_ms, int64_t to_ms,
                          bool (*visit)(void *context, int64_t sent_ms, int64_t subject_id),
                          void *context)
{
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT sent_ms, project_id, space_id FROM attempts INDEXED BY attempts_troubled"
        " WHERE cause IS NOT NULL AND sent_ms BETWEEN ? AND ? ORDER BY sent_ms DESC LIMIT ?",
        INT(from_ms), INT(to_ms), INT(MAX_ATTEMPTS_SEARCHED));
    while (sql_next(store, row) && visit(context, sql_int(row, 0), sql_int(row, 1)) &&
           visit(context, sql_int(row, 0), sql_int(row, 2)))
        continue;
}

#define DEATHS(index)                                                                              \
    "SELECT " CALL_COLUMNS ", d.died_ms, d.ended_ms, d.cause, d.status FROM deaths d"              \
    " INDEXED BY " index " CROSS JOIN calls c ON c.id = d.call_id" CALL_JOINS

static void visit_deaths(struct store *store, sqlite3_stmt *row, death_visitor *visit,
                         void *context)
{
    enum {
        FIRST = CALL_COLUMN_COUNT
    };
    while (sql_next(store, row)) {
        struct stored_call call;
        row_read_call(row, &call);
        const struct death death = {sql_int(row, FIRST), sql_int_or(row, FIRST + 1, NEVER),
                                    end_reason_named(sql_text(row, FIRST + 2)),
                                    (int32_t)sql_int(row, FIRST + 3)};
        if (!visit(context, &call, &death))
            return;
    }
}

void deaths_up_to(struct store *store, int64_t at_ms, int64_t open_at_ms, death_visitor *visit,
                  void *context)
{
    visit_deaths(store,
                 SQL_QUERY(store,
                           DEATHS("deaths_by_time") " WHERE d.died_ms <= ? AND (d.ended_ms IS NULL"
                                                    " OR d.ended_ms > ?) ORDER BY d.died_ms DESC",
                           INT(at_ms), INT(open_at_ms)),
                 visit, context);
}

void deaths_of_call(struct store *store, int64_t call_id, death_visitor *visit, void *context)
{
    visit_deaths(store,
                 SQL_QUERY(store, DEATHS("deaths_by_call") " WHERE d.call_id = ? ORDER BY d.id",
                           INT(call_id)),
                 visit, context);
}
