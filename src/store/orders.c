#include "store/orders.h"

#include "base/clock.h"
#include "store/sql.h"

#include <stdlib.h>

const char *order_action_name(enum order_action action)
{
    return action == ORDER_RETRY ? "retry" : "drop";
}

void order_insert(struct store *store, struct order *order)
{
    const struct selection *selection = &order->selection;
    SQL_RUN(store,
            "INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id, before_ms,"
            " dead_only) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            INT(order->at_ms), TEXT(order_action_name(order->action)), TEXT(order->by.text),
            TEXT(selection->target.name), INT(selection->first_id), INT(selection->last_id),
            INT(selection->before_ms), INT(selection->dead_only));
    order->id = sqlite3_last_insert_rowid(store->db);
}

void orders_read(struct store *store, int64_t from_ms, int64_t to_ms, bool undone_only,
                 struct orders *orders)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT id, at_ms, action, given_by, target, first_id, last_id, before_ms,"
                  " dead_only, done_ms, calls FROM orders WHERE at_ms BETWEEN ? AND ?"
                  " AND (done_ms IS NULL OR NOT ?) ORDER BY id",
                  INT(from_ms), INT(to_ms), INT(undone_only));
    orders->list.count = 0;
    while (sql_next(store, row)) {
        struct order order = {
            .id = sql_int(row, 0),
            .at_ms = sql_int(row, 1),
            .action = strcmp(sql_text(row, 2), "retry") == 0 ? ORDER_RETRY : ORDER_DROP,
            .by = phrase_of("%s", sql_text(row, 3)),
            .selection = {{""}, sql_int(row, 5), sql_int(row, 6), sql_int(row, 7), sql_int(row, 8)},
            .done_ms = sql_int_or(row, 9, NEVER),
            .calls = sql_int(row, 10),
        };
        struct error invalid;
        if (target_parse(sql_text(row, 4), &order.selection.target, &invalid))
            *ARRAY_PUSH(&orders->list) = order;
    }
}

/* Moves each of the calls, and empties the list. Gives how many there were. */
static int64_t move_calls(struct store *store, struct recorder *recorder, struct call_ids *ids,
                          enum outcome to, int64_t at_ms)
{
    const size_t count = ids->list.count;
    for (size_t i = 0; i < count; i++) {
        struct stored_call call;
        if (!call_find(store, ids->list.items[i], &call))
            continue;
        recorder_move(recorder, call.id, &call.facts.place,
                      (struct move){.from = call.outcome, .to = to, .end_reason = END_UNKNOWN},
                      at_ms);
        if (to == OUTCOME_WAITING)
            outbox_renew(store, call.id, at_ms);
        else if (to == OUTCOME_DROPPED)
            outbox_erase(store, call.id);
    }
    free(ids->list.items);
    *ids = (struct call_ids){0};
    return (int64_t)count;
}

static bool collect_id(void *ids, const struct queued_call *queued)
{
    *ARRAY_PUSH(&((struct call_ids *)ids)->list) = queued->call.id;
    return true;
}

static struct call_ids ids_from(struct store *store, sqlite3_stmt *rows)
{
    struct call_ids ids = {0};
    while (sql_next(store, rows))
        *ARRAY_PUSH(&ids.list) = sql_int(rows, 0);
    return ids;
}

void order_carry_out(struct store *store, struct recorder *recorder, const struct order *order,
                     const struct call_ids *withdrawn, int64_t at_ms, struct call_ids *revived)
{
    const bool retrying = order->action == ORDER_RETRY;
    struct selection selection = order->selection;
    selection.dead_only = selection.dead_only || retrying || withdrawn;

    struct call_ids ids = {0};
    recorder_flush(recorder);
    outbox_each(store, &selection, collect_id, &ids);
    for (size_t i = 0; retrying && i < ids.list.count; i++)
        *ARRAY_PUSH(&revived->list) = ids.list.items[i];
    for (size_t i = 0; withdrawn && i < withdrawn->list.count; i++)
        *ARRAY_PUSH(&ids.list) = withdrawn->list.items[i];

    const int64_t count =
        move_calls(store, recorder, &ids, retrying ? OUTCOME_WAITING : OUTCOME_DROPPED, at_ms);
    SQL_RUN(store, "UPDATE orders SET done_ms = ?, calls = ? WHERE id = ?", INT(at_ms), INT(count),
            INT(order->id));
}

int64_t orders_drop_long_dead(struct store *store, struct recorder *recorder, int64_t before_ms,
                              int64_t at_ms)
{
    struct call_ids ids =
        ids_from(store, SQL_QUERY(store,
                                  "SELECT call_id FROM deaths INDEXED BY deaths_open"
                                  " WHERE ended_ms IS NULL AND died_ms < ? LIMIT 1000",
                                  INT(before_ms)));
    if (!ids.list.count)
        return 0;
    recorder_flush(recorder);
    const int64_t count = move_calls(store, recorder, &ids, OUTCOME_DROPPED, at_ms);
    SQL_RUN(store,
            "INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id, before_ms, "
            "dead_only,"
            " done_ms, calls) VALUES (?1, 'drop', 'retry.keep_dead', 'all', 0, ?2, ?3, 1,"
            " ?1, ?4)",
            INT(at_ms), INT(NEVER), INT(before_ms), INT(count));
    return count;
}

void orders_settle_crash(struct store *store, struct recorder *recorder, int64_t at_ms)
{
    struct call_ids ids = ids_from(store, SQL_QUERY(store, "SELECT id FROM calls INDEXED BY"
                                                           " calls_held WHERE outcome = 0"
                                                           " AND queued = 0"));
    move_calls(store, recorder, &ids, OUTCOME_FAILED, at_ms);

    ids = ids_from(store, SQL_QUERY(store, "UPDATE outbox SET unsure = 0, last_error ="
                                           " 'the gateway stopped while this was in flight'"
                                           " WHERE unsure RETURNING call_id"));
    move_calls(store, recorder, &ids, OUTCOME_DEAD, at_ms);
}
