#include "store/alert_groups.h"

#include "store/db/sql.h"

void alert_group_note(struct store *store, int64_t group, int64_t body, int64_t call_id,
                      int64_t at_ms)
{
    SQL_RUN(store,
            "DELETE FROM alert_groups WHERE id IN (SELECT id FROM alert_groups WHERE at_ms < ? "
            "LIMIT 8)",
            INT(at_ms - ALERT_RETRY_MS));
    SQL_RUN(store, "REPLACE INTO alert_groups (id, body, call_id, at_ms) VALUES (?, ?, ?, ?)",
            INT(group), INT(body), INT(call_id), INT(at_ms));
}

int64_t alert_group_find_repeat(struct store *store, int64_t group, int64_t body, int64_t now_ms)
{
    return SQL_INT(store,
                   "SELECT call_id FROM alert_groups WHERE id = ? AND body = ? AND at_ms > ?",
                   INT(group), INT(body), INT(now_ms - ALERT_RETRY_MS));
}

void alert_group_forget_call(struct store *store, int64_t call_id)
{
    SQL_RUN(
        store,
        "DELETE FROM alert_groups WHERE id = (SELECT alert_group FROM outbox WHERE call_id = ?)",
        INT(call_id));
}

void alert_group_read_waiting(struct store *store, int64_t group, int64_t first_id,
                              struct stored_calls *calls)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT call_id FROM outbox WHERE alert_group = ? AND call_id >= ?"
                  " ORDER BY call_id DESC LIMIT 10000",
                  INT(group), INT(first_id));
    for (struct stored_call call; sql_next(store, row) && call_find(store, sql_int(row, 0), &call);)
        if (call.outcome == OUTCOME_WAITING)
            *ARRAY_PUSH(&calls->list) = call;
    sqlite3_reset(row);
}
