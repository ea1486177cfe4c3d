#include "store/alert_groups.h"

#include "store/db/sql.h"

enum {
    /* Of all groups together: 16 MiB. */
    MAX_WEIGHT = 1 << 20,
    /* A group weighs its marks and this much more, so there are fewer than 8,192 groups. */
    GROUP_WEIGHT = 128,
    /* More than the messages of the largest notification. */
    MAX_WAITING_READ = 3000,
};

void alert_group_note(struct store *store, int64_t group, const struct alert_state *state,
                      int64_t call_id, int64_t at_ms)
{
    SQL_RUN(store,
            "REPLACE INTO alert_groups (id, summary, since_id, call_id, at_ms, weight, marks)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            INT(group), INT(state->summary), INT(state->since_id ? state->since_id : call_id),
            INT(call_id), INT(at_ms), INT(state->count + GROUP_WEIGHT),
            BLOB(state->marks, state->count * sizeof *state->marks));
    int64_t excess = SQL_INT(store, "SELECT sum(weight) FROM alert_groups") - MAX_WEIGHT;
    for (int64_t freed = 1; excess > 0 && freed > 0; excess -= freed) {
        freed = SQL_INT(store, "SELECT weight FROM alert_groups ORDER BY call_id LIMIT 1");
        SQL_RUN(store, "DELETE FROM alert_groups"
                       " WHERE id = (SELECT id FROM alert_groups ORDER BY call_id LIMIT 1)");
    }
}

void alert_group_forget_call(struct store *store, int64_t call_id)
{
    SQL_RUN(
        store,
        "DELETE FROM alert_groups WHERE id = (SELECT alert_group FROM outbox WHERE call_id = ?)",
        INT(call_id));
}

void alert_group_forget_thread(struct store *store, uint32_t thread)
{
    SQL_RUN(store, "DELETE FROM alert_groups WHERE id & 4294967295 = ?", INT(thread));
}

struct told_group alert_group_find(struct store *store, int64_t group)
{
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT call_id, at_ms, summary, since_id, marks FROM alert_groups WHERE id = ?",
        INT(group));
    if (!sql_next(store, row))
        return (struct told_group){0};
    const void *marks = sqlite3_column_blob(row, 4);
    const size_t count = (size_t)sqlite3_column_bytes(row, 4) / sizeof(struct alert_mark);
    const struct told_group told = {mem_zeroed(alert_state_size(count)), sql_int(row, 0),
                                    sql_int(row, 1)};
    *told.state = (struct alert_state){sql_int(row, 2), sql_int(row, 3), count};
    if (count)
        memcpy(told.state->marks, marks, count * sizeof(struct alert_mark));
    sqlite3_reset(row);
    return told;
}

bool alert_group_read_waiting(struct store *store, int64_t group, int64_t first_id,
                              struct stored_calls *calls)
{
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT call_id FROM outbox WHERE alert_group = ? AND call_id >= ? LIMIT ?",
        INT(group), INT(first_id), INT(MAX_WAITING_READ + 1));
    size_t count = 0;
    for (struct stored_call call; sql_next(store, row); count++)
        if (call_find(store, sql_int(row, 0), &call) && call.outcome == OUTCOME_WAITING)
            *ARRAY_PUSH(&calls->list) = call;
    return count <= MAX_WAITING_READ;
}
