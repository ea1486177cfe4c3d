/* Successful attempts are in no index by call, and must still be found, at a small cost. */
#include "base/clock.h"
#include "expect.h"
#include "store/db/sql.h"
#include "store/export.h"
#include "store/history.h"
#include "store/recorder.h"

enum {
    START_MS = 1000000,
    CALLS = 200,
};

static const struct call_facts facts = {
    .place = {"project", "AAAA"}, .method = "spaces.messages.create", .queued = true};

static void record_attempt(struct recorder *recorder, int64_t id, int32_t number, int32_t status,
                           int64_t at_ms)
{
    const struct stored_attempt attempt = {.sent_ms = at_ms, .number = number, .status = status};
    recorder_send(recorder, id, &facts.place, &attempt);
    recorder_reply(recorder, id, &facts.place, &attempt, at_ms);
}

/* Each call is refused `id % 3` times, `step_ms` apart. Then every fifth dies and the rest go. */
static struct store *history_of(int64_t calls, int64_t step_ms)
{
    struct error error;
    struct store *store = store_create(":memory:", ORIGIN_GATEWAY, &error);
    store_begin_write(store, false);
    struct recorder *recorder = recorder_new(store);
    for (int64_t id = 1; id <= calls; id++) {
        int64_t at_ms = START_MS + id * step_ms;
        int32_t number = 1;
        recorder_accept(recorder, id, &facts, at_ms);
        for (; number <= id % 3; at_ms += step_ms)
            record_attempt(recorder, id, number++, 429, at_ms);
        if (id % 5)
            record_attempt(recorder, id, number, 200, at_ms);
        const struct move move = {.to = id % 5 ? OUTCOME_DELIVERED : OUTCOME_DEAD,
                                  .end.reason = id % 5 ? END_DELIVERED : END_EXPIRED};
        recorder_move(recorder, id, &facts.place, move, at_ms + 4 * step_ms);
    }
    recorder_flush(recorder);
    recorder_free(recorder);
    return store;
}

static void finish(struct store *store)
{
    struct error error;
    if (!store_end(store, &error))
        fail_msg("%s", error.message);
    store_close(store);
}

/* Spells each attempt as a digit: the first of its status, or 9 for a call that has none. */
static bool spell(void *spellings, const struct stored_call *call,
                  const struct stored_attempt *attempt)
{
    int64_t *spelling = &((int64_t *)spellings)[call->id];
    *spelling = *spelling * 10 + (attempt->number ? attempt->status / 100 : 9);
    return true;
}

static void assert_all_found(struct store *store)
{
    static const int64_t delivered[] = {2, 42, 442}, dead[] = {0, 4, 44};
    int64_t together[CALLS + 1] = {0}, alone[CALLS + 1] = {0};
    attempts_by_call(store, 0, NEVER - 1, spell, together);
    for (int64_t id = 1; id <= CALLS; id++) {
        attempts_of_call(store, id, spell, alone);
        const int64_t expected = (id % 5 ? delivered : dead)[id % 3];
        assert_int_equal(alone[id], expected);
        assert_int_equal(together[id], expected ? expected : 9);
    }
}

static void each_call_has_its_own_attempts_in_order(void **state)
{
    (void)state;
    for (int64_t step_ms = 0; step_ms <= 1; step_ms++) {
        struct store *store = history_of(CALLS, step_ms);
        assert_all_found(store);
        finish(store);
    }
}

static void an_export_has_them_all(void **state)
{
    (void)state;
    struct error error;
    struct store *store = history_of(CALLS, 1);
    struct store *copy = store_create(":memory:", ORIGIN_EXPORT, &error);
    store_begin_write(copy, false);
    export_span(store, copy, START_MS, START_MS + 2 * CALLS, 0);
    assert_int_equal(SQL_INT(copy, "SELECT count(*) FROM attempts"),
                     SQL_INT(store, "SELECT count(*) FROM attempts"));
    finish(copy);
    finish(store);
}

/* In instructions of SQLite's virtual machine. */
static int64_t cost_of_a_call(int64_t calls, int64_t step_ms)
{
    struct store *store = history_of(calls, step_ms);
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(store->db, each));)
        sqlite3_stmt_status(each, SQLITE_STMTSTATUS_VM_STEP, true);
    int64_t spellings[CALLS + 1] = {0}, steps = 0;
    attempts_of_call(store, CALLS / 2 + 1, spell, spellings);
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(store->db, each));)
        steps += sqlite3_stmt_status(each, SQLITE_STMTSTATUS_VM_STEP, false);
    finish(store);
    return steps;
}

/* A log that gives times to the minute puts thousands of calls at one instant. */
static void other_calls_cost_nothing_even_at_the_same_instant(void **state)
{
    (void)state;
    for (int64_t step_ms = 0; step_ms <= 1; step_ms++)
        assert_int_equal(cost_of_a_call((int64_t)10 * CALLS, step_ms),
                         cost_of_a_call(CALLS, step_ms));
}

int test_history(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_has_its_own_attempts_in_order),
        cmocka_unit_test(an_export_has_them_all),
        cmocka_unit_test(other_calls_cost_nothing_even_at_the_same_instant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
