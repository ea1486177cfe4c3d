#include "store/failures.h"

#include "base/clock.h"
#include "store/record.h"
#include "store/rows.h"
#include "store/tally.h"

enum {
    CLIENT_CLOSED_REQUEST = 499, /* nginx's own status */
};

void failures_scan(struct store *store, int64_t from_ms, int64_t to_ms, failure_visitor *visit,
                   void *context)
{
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT sent_ms, cause, status, project_id, space_id, NULL, NULL, NULL FROM attempts"
        " INDEXED BY attempts_troubled WHERE cause IS NOT NULL AND sent_ms BETWEEN ?1 AND ?2"
        " UNION ALL SELECT died_ms, 'dead_calls', status, project_id, space_id, d.cause, c.id,"
        "  ended_ms IS NOT NULL FROM deaths d CROSS JOIN calls c ON c.id = d.call_id"
        " WHERE died_ms BETWEEN ?1 AND ?2 ORDER BY 1",
        INT(from_ms), INT(to_ms));
    while (sql_next(store, row)) {
        struct failure failure = {
            .at_ms = sql_int(row, 0),
            .until_ms = sql_int(row, 0),
            .ending = {.cause = cause_named(sql_text(row, 1)), .status = (int32_t)sql_int(row, 2)},
            .project_id = sql_int(row, 3),
            .space_id = sql_int(row, 4),
        };
        if (failure.ending.cause == CAUSE_DEAD_CALLS) {
            failure.ending.reason = end_reason_named(sql_text(row, 5));
            failure.call_id = sql_int(row, 6);
            failure.retried = sql_int(row, 7);
        }
        if (failure.ending.cause != CAUSE_NONE)
            visit(context, &failure);
    }
}

/* The calls with ids from ?3 to before ?4 that failed from ?1 to ?2, with their last attempts. */
#define FAILED_CALLS(index, condition)                                                             \
    "SELECT accepted_ms + took_ms, c.project_id, c.space_id, a.status, a.cause IS NOT NULL,"       \
    " c.failure, writes FROM calls c" index                                                        \
    " LEFT JOIN attempts a ON a.call_id = c.id AND a.sent_ms ="                                    \
    "  (SELECT max(sent_ms) FROM attempts WHERE call_id = c.id AND " IS_UNSUCCESSFUL ")"           \
    " WHERE c.id >= ?3 AND c.id < ?4 AND outcome = 2 AND " condition                               \
    " AND accepted_ms + took_ms BETWEEN ?1 AND ?2"

/* A log, and a record of the first schema, give no reason of their own. */
static enum end_reason reason_by_reply(int32_t status, bool attempt_failed)
{
    if (status == CLIENT_CLOSED_REQUEST)
        return END_HUNG_UP;
    return !attempt_failed && status >= 300 ? END_REJECTED : END_NONE;
}

static void visit_failed_calls(struct store *store, sqlite3_stmt *row, bool from_logs,
                               failure_visitor *visit, void *context)
{
    while (sql_next(store, row)) {
        const int32_t status = (int32_t)sql_int(row, 3);
        const bool attempt_failed = sql_int(row, 4), writes = sql_int(row, 6);
        const enum end_reason recorded = end_reason_named(sql_text(row, 5));
        const bool is_an_answer =
            !attempt_failed && (status == 409 || status == 304 || (status == 404 && !writes));
        if (is_an_answer || (from_logs && attempt_failed))
            continue;
        const struct failure failure = {
            .at_ms = sql_int(row, 0),
            .until_ms = sql_int(row, 0),
            .ending = {CAUSE_FAILED_CALLS,
                       recorded ? recorded : reason_by_reply(status, attempt_failed), status},
            .project_id = sql_int(row, 1),
            .space_id = sql_int(row, 2),
        };
        visit(context, &failure);
    }
}

static int64_t failed_by(struct store *store, const struct record *record,
                         const struct subject *all, int64_t at_ms)
{
    struct tally tally;
    tally_at(store, all, at_ms, &tally);
    return tally.calls[OUTCOME_FAILED] - (record->from_logs ? tally.http_429 : 0);
}

void failures_scan_relayed(struct store *store, int64_t from_ms, int64_t to_ms,
                           failure_visitor *visit, void *context)
{
    const struct record record = record_read(store);
    visit_failed_calls(store,
                       SQL_QUERY(store, FAILED_CALLS(" INDEXED BY calls_slow", IS_SLOW_CALL),
                                 INT(from_ms), INT(to_ms), INT(0), INT(NEVER)),
                       record.from_logs, visit, context);

    const struct target everything = target_of(TARGET_ALL, "");
    const struct subject all = subject_find(store, &everything, NULL);
    const int64_t last_ms =
        min_i64(to_ms, SQL_INT(store, "SELECT accepted_ms FROM calls ORDER BY id DESC LIMIT 1"));
    for (int64_t hour_ms = max_i64(from_ms - SLOW_CALL_MS, all.first_ms); hour_ms <= last_ms;
         hour_ms += MS_PER_HOUR) {
        const int64_t counted_ms = hour_ms + MS_PER_HOUR + SLOW_CALL_MS + SAMPLE_STEP_MS;
        const bool unsampled = record.origin == ORIGIN_GATEWAY && counted_ms > record.history_to_ms;
        if (!unsampled && failed_by(store, &record, &all, hour_ms - 1) ==
                              failed_by(store, &record, &all, counted_ms))
            continue;
        const int64_t first_id = call_id_at(store, hour_ms);
        const int64_t end_id = call_id_at(store, hour_ms + MS_PER_HOUR);
        visit_failed_calls(store,
                           SQL_QUERY(store, FAILED_CALLS("", "NOT " IS_SLOW_CALL), INT(from_ms),
                                     INT(to_ms), INT(first_id), INT(end_id)),
                           record.from_logs, visit, context);
    }
}

/* A row for each death of each call, or a single row for a call that never died. */
#define WAITS(index, condition)                                                                    \
    "SELECT c.id, project_id, space_id, p.name, s.name, accepted_ms, accepted_ms + took_ms,"       \
    " died_ms, ended_ms, urgent, (SELECT name FROM senders WHERE id = sender_id), sender_id"       \
    " FROM calls c" index                                                                          \
    " CROSS JOIN subjects p ON p.id = project_id LEFT JOIN subjects s ON s.id = space_id"          \
    " LEFT JOIN deaths d ON d.call_id = c.id"                                                      \
    " WHERE c.id >= ?2 AND c.id < ?3 AND " condition                                               \
    " AND (took_ms IS NULL OR (took_ms > ?4 AND accepted_ms + took_ms >= ?1))"                     \
    " ORDER BY c.id, d.id"

static void visit_waits(struct store *store, sqlite3_stmt *row,
                        void (*visit)(void *context, const struct call_wait *wait), void *context)
{
    for (bool more = sql_next(store, row); more;) {
        struct call_wait wait = {.call_id = sql_int(row, 0),
                                 .project_id = sql_int(row, 1),
                                 .space_id = sql_int(row, 2),
                                 .sender_id = sql_int(row, 11),
                                 .urgent = sql_int(row, 9),
                                 .from_ms = sql_int(row, 5)};
        TEXT_COPY(wait.sender.text, sql_text(row, 10));
        TEXT_COPY(wait.place.project, text_after(sql_text(row, 3), "projects/"));
        TEXT_COPY(wait.place.space, text_after(sql_text(row, 4), "spaces/"));
        const int64_t ended_ms = sql_int_or(row, 6, NEVER);
        do {
            wait.to_ms = sql_int_or(row, 7, NEVER);
            if (wait.to_ms != NEVER) {
                wait.retried = wait.to_ms < ended_ms;
                visit(context, &wait);
                wait.from_ms = sql_int_or(row, 8, NEVER);
            }
            more = sql_next(store, row);
        } while (more && sql_int(row, 0) == wait.call_id);
        wait.to_ms = ended_ms;
        wait.retried = false;
        if (wait.from_ms < wait.to_ms)
            visit(context, &wait);
    }
}

void failures_scan_waits(struct store *store, int64_t from_ms, int64_t to_ms,
                         int64_t longer_than_ms,
                         void (*visit)(void *context, const struct call_wait *wait), void *context)
{
    const int64_t end_id = call_id_at(store, to_ms + 1);
    visit_waits(store,
                SQL_QUERY(store, WAITS(" INDEXED BY calls_slow", IS_SLOW_CALL), INT(from_ms),
                          INT(0), INT(end_id), INT(longer_than_ms)),
                visit, context);
    if (longer_than_ms >= SLOW_CALL_MS)
        return;
    const int64_t first_id = call_id_at(store, from_ms - SLOW_CALL_MS);
    visit_waits(store,
                SQL_QUERY(store, WAITS("", "NOT " IS_SLOW_CALL), INT(from_ms), INT(first_id),
                          INT(end_id), INT(longer_than_ms)),
                visit, context);
}

struct target failures_target(struct store *store, int64_t subject_id)
{
    struct target target = {""};
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT name FROM subjects WHERE id = ?", INT(subject_id));
    if (sql_next(store, row))
        TEXT_COPY(target.name, sql_text(row, 0));
    sqlite3_reset(row);
    return target;
}

bool failures_show_revocation(struct store *store, int64_t space_id, int64_t at_ms)
{
    return SQL_INT(store,
                   "SELECT coalesce(ended_ms > ?2, 1) FROM deaths WHERE revoked_in = ?1"
                   " AND died_ms <= ?2 ORDER BY died_ms DESC LIMIT 1",
                   INT(space_id), INT(at_ms));
}
