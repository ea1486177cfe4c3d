#include "store/late_changes.h"

#include "base/text.h"
#include "store/db/sql.h"

void late_change_insert(struct store *store, const struct late_change *change)
{
    SQL_RUN(store,
            "INSERT INTO late_changes (at_ms, target, late, wait_ms, lasted_ms, lost_calls)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            INT(change->at_ms), TEXT(change->target.name), INT(change->late), INT(change->wait_ms),
            INT(change->lasted_ms), INT(change->lost_calls));
}

void late_changes_each(struct store *store, int64_t to_ms, late_change_visitor *visit,
                       void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT id, at_ms, target, late, wait_ms, lasted_ms, lost_calls"
                                  " FROM late_changes WHERE at_ms <= ? ORDER BY at_ms DESC",
                                  INT(to_ms));
    for (bool more = true; more && sql_next(store, row);) {
        struct late_change change = {.id = sql_int(row, 0),
                                     .at_ms = sql_int(row, 1),
                                     .late = sql_int(row, 3),
                                     .wait_ms = sql_int(row, 4),
                                     .lasted_ms = sql_int(row, 5),
                                     .lost_calls = sql_int(row, 6)};
        TEXT_COPY(change.target.name, sql_text(row, 2));
        more = visit(context, &change);
    }
    sqlite3_reset(row);
}

bool late_changes_prune(struct store *store, int64_t before_ms, int64_t max_rows)
{
    return SQL_RUN(store,
                   "DELETE FROM late_changes WHERE id IN"
                   " (SELECT id FROM late_changes WHERE at_ms < ? LIMIT ?)",
                   INT(before_ms), INT(max_rows)) > 0;
}
