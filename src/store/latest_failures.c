#include "store/latest_failures.h"

#include "base/clock.h"
#include "store/record.h"
#include "store/rows.h"

enum {
    MAX_FAILURES_READ = 20000,
    MAX_CALLS_SEARCHED = 50000,
};

void latest_failures_read(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct latest_failures *failures)
{
    static const char *const queries[] = {
        "SELECT sent_ms + coalesce(latency_ms, 0) AS at_ms, project_id, space_id, NULL, status"
        " FROM (SELECT sent_ms, call_id, number, cause AS why FROM attempts INDEXED BY "
        "attempts_troubled"
        "  WHERE cause IS NOT NULL AND sent_ms BETWEEN ?1 AND ?2 ORDER BY sent_ms DESC LIMIT ?3)"
        " CROSS JOIN attempts USING (sent_ms, call_id, number)"
        " WHERE why = 'outage' AND at_ms <= ?2",
        "SELECT died_ms, project_id, space_id, cause, status"
        " FROM deaths INDEXED BY deaths_by_time CROSS JOIN calls c ON c.id = call_id"
        " WHERE died_ms BETWEEN ?1 AND ?2 ORDER BY died_ms DESC LIMIT ?3",
    };
    failures->list.count = 0;
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        sqlite3_stmt *row =
            SQL_QUERY(store, queries[i], INT(from_ms), INT(to_ms), INT(MAX_FAILURES_READ));
        while (sql_next(store, row))
            *ARRAY_PUSH(&failures->list) = (struct latest_failure){
                sql_int(row, 0), sql_int(row, 1), sql_int(row, 2),
                end_reason_named(sql_text(row, 3)), (int32_t)sql_int(row, 4)};
    }
}

bool latest_failure_is_of(const struct latest_failure *failure, const struct subject *subject)
{
    return target_kind(&subject->target) == TARGET_ALL ||
           (subject->id &&
            (subject->id == failure->space_id || subject->id == failure->project_id));
}

static int64_t failed_by(struct store *store, const struct subject *subject, int64_t at_ms)
{
    struct tally tally;
    tally_at(store, subject, at_ms, &tally);
    return tally.calls[OUTCOME_FAILED];
}

/* An instant soon after the subject's last failed call in the range; 0 if no call failed. */
static int64_t last_failed_ms(struct store *store, const struct subject *subject, int64_t from_ms,
                              int64_t to_ms)
{
    const int64_t failed = failed_by(store, subject, to_ms);
    if (failed == failed_by(store, subject, from_ms))
        return 0;
    while (to_ms - from_ms > SAMPLE_STEP_MS) {
        const int64_t middle_ms = from_ms + (to_ms - from_ms) / 2;
        *(failed_by(store, subject, middle_ms) < failed ? &from_ms : &to_ms) = middle_ms;
    }
    return to_ms;
}

/* No index holds failed calls, so the samples say where to look. */
void failed_calls_each(struct store *store, const struct subject *subject, int64_t from_ms,
                       int64_t to_ms,
                       bool (*visit)(void *context, const struct failed_call *failed),
                       void *context)
{
    const int64_t last_ms = last_failed_ms(store, subject, from_ms, to_ms);
    if (!last_ms)
        return;
    const int64_t end_id = call_id_at(store, last_ms + 1);
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " CALL_COLUMNS ", c.failure,"
                  " (SELECT coalesce(status, 0) FROM attempts INDEXED BY attempts_by_call"
                  "  WHERE call_id = c.id AND " IS_UNSUCCESSFUL " ORDER BY sent_ms DESC LIMIT 1)"
                  " FROM calls c" CALL_JOINS " WHERE c.id >= ?1 AND c.id < ?2 AND c.outcome = 2"
                  " AND ?3 IN (0, c.project_id, c.space_id)"
                  " AND c.accepted_ms + c.took_ms BETWEEN ?4 AND ?5 ORDER BY c.id DESC",
                  INT(end_id - MAX_CALLS_SEARCHED), INT(end_id),
                  INT(target_kind(&subject->target) == TARGET_ALL ? 0 : subject->id), INT(from_ms),
                  INT(to_ms));
    while (sql_next(store, row)) {
        const char *why = sql_text(row, CALL_COLUMN_COUNT);
        struct failed_call failed = {.end_reason = end_reason_named(why),
                                     .hung_up = strcmp(why, "hung_up") == 0,
                                     .status = (int32_t)sql_int_or(row, CALL_COLUMN_COUNT + 1, -1)};
        row_read_call(row, &failed.call);
        if (!visit(context, &failed))
            return;
    }
}
