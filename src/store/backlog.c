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

/* The calls with ids from ?1 to before ?2 that waited at ?3. A retried call was dead for a time. */
#define WAITING(where)                                                                             \
    "SELECT " BRIEF_COLUMNS " FROM calls c " where " c.id >= ?1 AND c.id < ?2"                     \
    " AND (c.took_ms IS NULL OR c.accepted_ms + c.took_ms > ?3)"                                   \
    " AND c.id NOT IN (SELECT call_id FROM deaths INDEXED BY deaths_by_call"                       \
    "  WHERE call_id >= ?1 AND died_ms <= ?3 AND (ended_ms IS NULL OR ended_ms > ?3))"             \
    " ORDER BY c.id LIMIT ?4"

int64_t backlog_each_waiting(struct store *store, const struct backlog_part *part,
                             brief_visitor *visit, void *context)
{
    static const char *const queries[] = {
        WAITING("INDEXED BY calls_slow WHERE " IS_SLOW_CALL " AND"),
        WAITING("WHERE"),
    };
    const int64_t ids[] = {call_id_at(store, part->from_ms),
                           call_id_at(store, max_i64(part->from_ms, part->at_ms - SLOW_CALL_MS)),
                           call_id_at(store, part->at_ms + 1)};
    int64_t count = 0;
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        sqlite3_stmt *row =
            SQL_QUERY(store, queries[i], INT(max_i64(ids[i], part->after_id + 1)), INT(ids[i + 1]),
                      INT(part->at_ms), INT(part->max_calls - count));
        for (; sql_next(store, row); count++) {
            const struct brief_call call = read_brief(row);
            visit(context, &call);
        }
    }
    return count;
}

int64_t backlog_each_dead(struct store *store, const struct backlog_part *part,
                          brief_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " BRIEF_COLUMNS ", d.cause FROM deaths d"
                  " INDEXED BY deaths_by_call CROSS JOIN calls c ON c.id = d.call_id"
                  " WHERE d.died_ms <= ?1 AND (d.ended_ms IS NULL OR d.ended_ms > ?1)"
                  " AND d.call_id > ?2 ORDER BY d.call_id LIMIT ?3",
                  INT(part->at_ms), INT(part->after_id), INT(part->max_calls));
    int64_t count = 0;
    for (; sql_next(store, row); count++) {
        struct brief_call call = read_brief(row);
        call.end_reason = end_reason_named(sql_text(row, BRIEF_COLUMN_COUNT));
        visit(context, &call);
    }
    return count;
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
