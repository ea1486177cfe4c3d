#include "store/history.h"

#include "store/rows.h"

bool call_find(struct store *store, int64_t id, struct stored_call *call)
{
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT " CALL_COLUMNS " FROM calls c" CALL_JOINS " WHERE c.id = ?", INT(id));
    if (!sql_next(store, row))
        return false;
    row_read_call(row, call);
    sqlite3_reset(row);
    return true;
}

/* Ids rise with time, so a binary search does the work of an index at no cost in space. */
int64_t call_id_at(struct store *store, int64_t at_ms)
{
    int64_t low = 1, high = SQL_INT(store, "SELECT max(id) FROM calls") + 1;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (SQL_INT(store, "SELECT accepted_ms FROM calls WHERE id >= ? LIMIT 1", INT(middle)) <
            at_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void calls_each_held(struct store *store, call_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT " CALL_COLUMNS " FROM calls c INDEXED BY calls_held" CALL_JOINS
                         " WHERE c.outcome = 0 AND c.queued = 0");
    for (struct stored_call call; sql_next(store, row);) {
        row_read_call(row, &call);
        if (!visit(context, &call))
            return;
    }
}

void attempts_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context)
{
    rows_visit_attempts(store,
                        SQL_QUERY(store,
                                  "SELECT " ATTEMPT_COLUMNS " FROM attempts a" ATTEMPT_JOINS
                                  " WHERE a.sent_ms BETWEEN ? AND ? ORDER BY a.sent_ms",
                                  INT(from_ms), INT(to_ms)),
                        visit, context);
}

void attempts_each_bearing(struct store *store, int64_t from_ms, int64_t recent_ms,
                           quota_set quotas, attempt_visitor *visit, void *context)
{
    rows_visit_attempts(store,
                        SQL_QUERY(store,
                                  "SELECT " ATTEMPT_COLUMNS " FROM attempts a" ATTEMPT_JOINS
                                  " WHERE a.sent_ms >= ? AND (a.quotas & ? OR a.sent_ms"
                                  " + coalesce(a.latency_ms + a.backoff_ms, 0) >= ?)"
                                  " ORDER BY a.sent_ms",
                                  INT(from_ms), INT(quotas), INT(recent_ms)),
                        visit, context);
}

/* Reads the calls with their successes, and in step with them the attempts that are indexed. */
static void attempts_of_calls(struct store *store, int64_t first_id, int64_t end_id,
                              bool with_untried, attempt_visitor *visit, void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT " CALL_COLUMNS ", " OWN_ATTEMPT_COLUMNS
                                  " FROM calls c" CALL_JOINS " LEFT JOIN attempts a ON " IS_DELIVERY
                                  " WHERE c.id >= ? AND c.id < ? ORDER BY c.id",
                                  INT(first_id), INT(end_id));
    sqlite3_stmt *other = SQL_QUERY(store,
                                    "SELECT call_id, " OWN_ATTEMPT_COLUMNS " FROM attempts a"
                                    " WHERE call_id >= ? AND call_id < ? AND " IS_UNSUCCESSFUL
                                    " ORDER BY call_id, sent_ms",
                                    INT(first_id), INT(end_id));
    bool has_other = sql_next(store, other);
    while (sql_next(store, row)) {
        struct stored_call call;
        row_read_call(row, &call);
        bool is_untried = true;
        for (; has_other && sql_int(other, 0) <= call.id; has_other = sql_next(store, other)) {
            if (sql_int(other, 0) < call.id)
                continue; /* its call's row was deleted by hand */
            const struct stored_attempt attempt = row_read_attempt(other, 1);
            if (!visit(context, &call, &attempt))
                return;
            is_untried = false;
        }
        const struct stored_attempt delivery = row_read_attempt(row, CALL_COLUMN_COUNT);
        if ((delivery.number || (with_untried && is_untried)) && !visit(context, &call, &delivery))
            return;
    }
}

void attempts_of_call(struct store *store, int64_t call_id, attempt_visitor *visit, void *context)
{
    attempts_of_calls(store, call_id, call_id + 1, false, visit, context);
}

void attempts_by_call(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                      void *context)
{
    const int64_t first_id = call_id_at(store, from_ms), end_id = call_id_at(store, to_ms + 1);
    attempts_of_calls(store, first_id, end_id, true, visit, context);
}

void failures_each(struct store *store, int64_t from_ms, int64_t to_ms, attempt_visitor *visit,
                   void *context)
{
    rows_visit_attempts(store,
                        SQL_QUERY(store,
                                  "SELECT " ATTEMPT_COLUMNS
                                  " FROM attempts a INDEXED BY attempts_troubled" ATTEMPT_JOINS
                                  " WHERE a.cause IS NOT NULL AND a.sent_ms BETWEEN ? AND ?"
                                  " ORDER BY a.sent_ms DESC",
                                  INT(from_ms), INT(to_ms)),
                        visit, context);
}
