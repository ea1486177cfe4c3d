/* The queries that the gateway's loop runs must cost the same however much the tables hold. */
#include "expect.h"
#include "journal/orders.h"
#include "journal/recovery.h"
#include "store/db/sql.h"
#include "store/reloads.h"

#include <stdlib.h>

#define FILL(table, columns, values)                                                               \
    "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)"                \
    " INSERT INTO " table " (" columns ") SELECT " values " FROM n"

enum {
    /* One row in each table for every 130 seconds of a month. */
    MONTH_ROWS = 20000,
    FEW_ROWS = 1000,
};

/* History that has ended, then as many dead calls, none of them due. */
static void fill(struct store *store, int64_t rows)
{
    static const char *const inserts[] = {
        FILL("subjects",
             "id, name, first_ms, at_ms, waiting, delivered, failed, dead, dropped, attempts, "
             "http_429",
             "i, iif(i = 1, 'all', 'spaces/S' || i), 0, 0, 0, 0, 0, 0, 0, 0, 0"),
        FILL("methods", "id, name", "i, 'method' || i"),
        FILL("senders", "id, name", "i, 'sender' || i"),
        FILL("runs", "started_ms, seen_ms, url, version", "i, i, '', ''"),
        FILL("controls", "target, action, from_ms, until_ms, set_by, reason, taken_ms",
             "'all', 'pause', i, i + 1, '', '', i"),
        FILL("orders",
             "at_ms, action, given_by, target, first_id, last_id, before_ms, dead_only, done_ms",
             "i, 'drop', '', 'all', 0, 0, 0, 0, i"),
        FILL("calls",
             "id, accepted_ms, project_id, space_id, method_id, quotas, writes, repeatable, "
             "queued, outcome, took_ms, sender_id, merged_into",
             "i, i, 2, 3, 1, 1, 1, 1, 1, 3, 1, i, i - i % 2"),
        FILL("deaths", "call_id, died_ms, cause", "i, 1000000 + i, 'refused'"),
        FILL("outbox", "call_id, queued_ms, verb, target, headers, body",
             "i, i, 'POST', '/v1/', '', x''"),
    };
    for (size_t i = 0; i < COUNT_OF(inserts); i++)
        SQL_RUN(store, inserts[i], INT(rows));
}

static bool ignore(void *context, const struct queued_call *queued)
{
    (void)context, (void)queued;
    return true;
}

static void ask_as_the_loop_does(struct store *store)
{
    struct controls controls = {0};
    struct call_ids long_dead = {0};
    struct selection selection = selection_of_all();
    selection.target = target_of(TARGET_SPACE, "NONE");
    const struct slice limit = {500, 1 << 20};

    controls_edition(store, 500000);
    recovery_read_controls(store, 500000, &controls);
    reloads_read(store);
    free(order_next(store));
    order_find(store, 500, &(struct order){0});
    orders_find_long_dead(store, 500000, limit, &long_dead);
    outbox_slice(store, &selection, limit, ignore, NULL);
    outbox_members(store, 500, ignore, NULL);
    free(outbox_request(store, 500).request);
    assert_true(call_find(store, 500, &(struct stored_call){0}));
    assert_int_equal(controls.list.count + long_dead.list.count, 0);
}

/* In instructions of SQLite's virtual machine. */
static int64_t cost_with(int64_t rows)
{
    struct error error;
    struct store *store = store_create(":memory:", ORIGIN_GATEWAY, &error);
    store_begin_write(store, false);
    fill(store, rows);
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(store->db, each));)
        sqlite3_stmt_status(each, SQLITE_STMTSTATUS_VM_STEP, true);

    ask_as_the_loop_does(store);
    int64_t steps = 0;
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(store->db, each));)
        steps += sqlite3_stmt_status(each, SQLITE_STMTSTATUS_VM_STEP, false);
    if (!store_end(store, &error))
        fail_msg("%s", error.message);
    store_close(store);
    return steps;
}

static void a_month_of_every_table_costs_the_loop_nothing_more(void **state)
{
    (void)state;
    assert_int_equal(cost_with(MONTH_ROWS), cost_with(FEW_ROWS));
}

int test_loop_queries(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_of_every_table_costs_the_loop_nothing_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
