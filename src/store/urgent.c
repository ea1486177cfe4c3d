#include "store/urgent.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/rows.h"

void urgent_each_delivered(struct store *store, struct urgent_search search, call_visitor *visit,
                           void *context)
{
    const int64_t end_id = call_id_at(store, search.at_ms + 1);
    const int64_t first_id =
        max_i64(call_id_at(store, search.from_ms), end_id - search.max_searched);
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " CALL_COLUMNS " FROM calls c" CALL_JOINS
                  " WHERE c.id >= ?1 AND c.id < ?2 AND c.urgent AND ?3 IN (0, c.space_id)"
                  " AND c.outcome = ?4 AND c.accepted_ms + c.took_ms <= ?5 ORDER BY c.id DESC",
                  INT(first_id), INT(end_id), INT(search.space_id), INT(OUTCOME_DELIVERED),
                  INT(search.at_ms));
    for (struct stored_call call; sql_next(store, row);) {
        row_read_call(row, &call);
        if (!visit(context, &call))
            return;
    }
}
