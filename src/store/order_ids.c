#include "store/order_ids.h"

#include "base/clock.h"
#include "store/db/sql.h"

void order_ids_insert(struct store *store, int64_t order_id, const int64_t *call_ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        SQL_RUN(store, "INSERT OR IGNORE INTO order_ids (order_id, call_id) VALUES (?, ?)",
                INT(order_id), INT(call_ids[i]));
}

int64_t order_ids_next(struct store *store, int64_t order_id, int64_t from_id)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT min(call_id) FROM order_ids WHERE order_id = ? AND call_id >= ?",
                  INT(order_id), INT(from_id));
    return sql_next(store, row) ? sql_int_or(row, 0, NEVER) : NEVER;
}

/* Orders are carried out in turn, so all before the first unfinished order are finished. */
bool order_ids_prune(struct store *store, int64_t max_rows)
{
    return SQL_RUN(store,
                   "DELETE FROM order_ids WHERE (order_id, call_id) IN (SELECT order_id, call_id"
                   " FROM order_ids WHERE order_id <"
                   "  coalesce((SELECT min(id) FROM orders WHERE done_ms IS NULL), ?) LIMIT ?)",
                   INT(NEVER), INT(max_rows)) == max_rows;
}
