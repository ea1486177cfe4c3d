#include "store/backlog.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/rows.h"

#define BRIEF_COLUMNS                                                                              \
    "c.id, c.accepted_ms, c.project_id, c.space_id, c.method_id, c.sender_id, c.queued, c.urgent"

enum {
    BRIEF_COLUMN_COUNT = 8,
};

static struct brief_call read_brief(sqlite3_stmt *row)
{
    return (struct brief_call){
        .id = sql_int(row, 0),
        .accepted_ms = sql_int(row, 1),
        .origin = {sql_int(row, 2), sql_int(row, 3), sql_int(row, 4), sql_int(row, 5),
                   sql_int(row, 6)},
        .urgent = sql_int(row, 7),
    };
}

/* Of the ids from ?1 to before ?2, at the instant ?3. A retried call was dead for a time. */
#define WAITING(source, id)                                                                        \
    "SELECT " BRIEF_COLUMNS " FROM " source " WHERE " id " >= ?1 AND " id " < ?2"                  \
    " AND (c.took_ms IS NULL OR c.accepted_ms + c.took_ms > ?3)"                                   \
    " AND c.id NOT IN (SELECT call_id FROM main.deaths INDEXED BY deaths_by_call"                  \
    "  WHERE call_id >= ?1 AND died_ms <= ?3 AND (ended_ms IS NULL OR ended_ms > ?3))"             \
    " ORDER BY " id

void backlog_each_waiting(struct store *store, int64_t from_ms, int64_t at_ms, brief_visitor *visit,
                          void *context)
{
    static const char *const queries[] = {
        WAITING("(SELECT id FROM main.calls INDEXED BY calls_slow WHERE " IS_SLOW_CALL ") slow"
                " CROSS JOIN calls c ON c.id = slow.id",
                "slow.id"),
        WAITING("calls c", "c.id"),
    };
    const int64_t ids[] = {call_id_at(store, from_ms),
                           call_id_at(store, max_i64(from_ms, at_ms - SLOW_CALL_MS)),
                           call_id_at(store, at_ms + 1)};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        sqlite3_stmt *row = SQL_QUERY(store, queries[i], INT(ids[i]), INT(ids[i + 1]), INT(at_ms));
        while (sql_next(store, row)) {
            const struct brief_call call = read_brief(row);
            visit(context, &call);
        }
    }
}

void backlog_each_dead(struct store *store, int64_t at_ms, brief_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " BRIEF_COLUMNS ", d.cause FROM main.deaths d"
                  " INDEXED BY deaths_by_call CROSS JOIN calls c ON c.id = d.call_id"
                  " WHERE d.died_ms <= ?1 AND (d.ended_ms IS NULL OR d.ended_ms > ?1)"
                  " ORDER BY d.call_id",
                  INT(at_ms));
    while (sql_next(store, row)) {
        struct brief_call call = read_brief(row);
        call.end_reason = end_reason_named(sql_text(row, BRIEF_COLUMN_COUNT));
        visit(context, &call);
    }
}

char *backlog_plain_text(struct store *store, int64_t call_id)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT iif(json_valid(CAST(body AS TEXT)), "
                                  "json_extract(CAST(body AS TEXT), '$.text'), NULL)"
                                  " FROM outbox WHERE call_id = ?",
                                  INT(call_id));
    return sql_next(store, row) && *sql_text(row, 0) ? mem_text(sql_text(row, 0)) : NULL;
}
