#include "store/orders.h"

#include "base/clock.h"
#include "store/db/sql.h"
#include "store/order_ids.h"

#include <string.h>

/* The columns that read_order reads. A query may add more columns at the end. */
#define ORDER_COLUMNS                                                                              \
    "id, at_ms, action, given_by, target, first_id, last_id, before_ms, dead_only, done_ms,"       \
    " calls, reason, after_ms, waiting_only, with_urgent, sender, next_id, in_flight, spared,"     \
    " taken_apart, pattern IS NOT NULL, id_count,"                                                 \
    " via, chosen_by, token IS NOT NULL"

enum {
    ORDER_COLUMN_COUNT = 25,
};

const char *order_action_name(enum order_action action)
{
    static const char *const names[ORDER_ACTION_COUNT] = {"retry", "drop", "promote"};
    return names[action];
}

static enum order_action action_named(const char *name)
{
    enum order_action action = ORDER_ACTION_COUNT - 1;
    while (action > ORDER_RETRY && strcmp(order_action_name(action), name) != 0)
        action--;
    return action;
}

void order_insert(struct store *store, struct order *order)
{
    const struct selection *selection = &order->selection;
    SQL_RUN(
        store,
        "INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id, before_ms,"
        " dead_only, reason, id_count, after_ms, waiting_only, with_urgent, sender, pattern, via,"
        " chosen_by, token)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        INT(order->at_ms), TEXT(order_action_name(order->action)), TEXT(order->by.text),
        TEXT(selection->target.name), INT(selection->first_id), INT(selection->last_id),
        INT(selection->before_ms), INT(selection->dead_only), TEXT(order->reason),
        INT(selection->id_count), INT(selection->after_ms), INT(selection->waiting_only),
        INT(order->with_urgent), sql_text_unless_empty(selection->sender.text),
        TEXT(selection->pattern), sql_text_unless_empty(order->via), INT(order->chosen_by),
        sql_sealed_value(order->token));
    order->id = sqlite3_last_insert_rowid(store->db);
    order_ids_insert(store, order->id, selection->ids, selection->id_count);
}

static void read_order(sqlite3_stmt *row, struct order *order)
{
    *order = (struct order){
        .id = sql_int(row, 0),
        .at_ms = sql_int(row, 1),
        .action = action_named(sql_text(row, 2)),
        .selection = {.first_id = sql_int(row, 5),
                      .last_id = sql_int(row, 6),
                      .before_ms = sql_int(row, 7),
                      .dead_only = sql_int(row, 8),
                      .after_ms = sql_int(row, 12),
                      .waiting_only = sql_int(row, 13),
                      .pattern = sql_int(row, 20) ? "" : NULL,
                      .id_count = (size_t)sql_int(row, 21)},
        .chosen_by = (enum chosen_by)min_i64(max_i64(sql_int(row, 23), 0), CHOSEN_BY_COUNT - 1),
        .done_ms = sql_int_or(row, 9, NEVER),
        .with_urgent = sql_int(row, 14),
        .has_token = sql_int(row, 24),
        .next_id = sql_int(row, 16),
        .counts = {sql_int(row, 10), sql_int(row, 17), sql_int(row, 18), sql_int(row, 19)},
    };
    TEXT_COPY(order->by.text, sql_text(row, 3));
    TEXT_COPY(order->via, sql_text(row, 22));
    TEXT_COPY(order->reason, sql_text(row, 11));
    /* A row that was written by hand may name no target or sender, and then selects nothing. */
    const char *sender = sql_text(row, 15);
    struct error wrong;
    if (!target_parse(sql_text(row, 4), &order->selection.target, &wrong) ||
        (*sender && !sender_filter_parse(sender, &order->selection.sender, &wrong))) {
        order->selection.target = target_of(TARGET_ALL, "");
        order->selection.last_id = -1;
    }
}

void orders_read(struct store *store, int64_t from_ms, int64_t to_ms, bool undone_only,
                 struct orders *orders)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT " ORDER_COLUMNS " FROM orders WHERE at_ms BETWEEN ? AND ?"
                                  " AND (done_ms IS NULL OR NOT ?) ORDER BY at_ms, id",
                                  INT(from_ms), INT(to_ms), INT(undone_only));
    orders->list.count = 0;
    while (sql_next(store, row))
        read_order(row, ARRAY_PUSH(&orders->list));
}

bool order_find(struct store *store, int64_t id, struct order *order)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT " ORDER_COLUMNS " FROM orders WHERE id = ?", INT(id));
    const bool found = sql_next(store, row);
    if (found)
        read_order(row, order);
    return found;
}

struct order *order_next(struct store *store)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT " ORDER_COLUMNS ", pattern FROM orders"
                         " INDEXED BY orders_undone WHERE done_ms IS NULL ORDER BY id LIMIT 1");
    if (!sql_next(store, row))
        return NULL;
    const char *pattern = sql_text(row, ORDER_COLUMN_COUNT);
    struct order *order = mem_zeroed(sizeof *order + strlen(pattern) + 1);
    read_order(row, order);
    order->selection.order_id = order->selection.id_count ? order->id : 0;
    if (order->selection.pattern)
        order->selection.pattern = memcpy(order + 1, pattern, strlen(pattern) + 1);
    return order;
}

/* A pattern may quote a message, and history holds no text. */
void order_advance(struct store *store, int64_t id, int64_t next_id, struct order_counts more,
                   int64_t at_ms)
{
    SQL_RUN(store,
            "UPDATE orders SET next_id = coalesce(?2, next_id), calls = coalesce(calls, 0) + ?3,"
            " in_flight = in_flight + ?4, spared = spared + ?5,"
            " taken_apart = taken_apart + ?6, done_ms = iif(?2 IS NULL, ?7, NULL),"
            " token = iif(?2 IS NULL AND token IS NOT NULL, x'', token),"
            " pattern = iif(?2 IS NULL, substr(pattern, 1, 0), pattern) WHERE id = ?1",
            INT(id), sql_int_unless(next_id, NEVER), INT(more.calls), INT(more.in_flight),
            INT(more.spared), INT(more.taken_apart), INT(at_ms));
}

void orders_find_long_dead(struct store *store, int64_t before_ms, struct slice limit,
                           struct call_ids *ids)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT d.call_id, length(o.body) FROM deaths d"
                                  " INDEXED BY deaths_open LEFT JOIN outbox o USING (call_id)"
                                  " WHERE d.ended_ms IS NULL AND d.died_ms < ? LIMIT ?",
                                  INT(before_ms), INT(limit.rows));
    while (limit.bytes > 0 && sql_next(store, row)) {
        *ARRAY_PUSH(&ids->list) = sql_int(row, 0);
        limit.bytes -= sql_int(row, 1);
    }
}

void orders_note_long_dead(struct store *store, int64_t count, int64_t before_ms, int64_t at_ms)
{
    if (SQL_RUN(store,
                "UPDATE orders SET calls = calls + ?, before_ms = ?, done_ms = ?3"
                " WHERE id = (SELECT max(id) FROM orders) AND given_by = '" ORDER_BY_KEEP_DEAD "'"
                " AND at_ms > ?3 - ?4",
                INT(count), INT(before_ms), INT(at_ms), INT(MS_PER_HOUR)))
        return;
    SQL_RUN(store,
            "INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id, before_ms,"
            " dead_only, done_ms, calls)"
            " VALUES (?1, 'drop', '" ORDER_BY_KEEP_DEAD "', 'all', 0, ?2, ?3, 1, ?1, ?4)",
            INT(at_ms), INT(NEVER), INT(before_ms), INT(count));
}
