#include "store/failures.h"

#include "store/sql.h"

void failures_scan(struct store *store, int64_t from_ms, int64_t to_ms,
                   void (*visit)(void *context, const struct failure *failure), void *context)
{
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT sent_ms, cause, status, project_id, space_id FROM attempts"
        " INDEXED BY attempts_troubled WHERE cause IS NOT NULL AND sent_ms BETWEEN ?1 AND ?2"
        " UNION ALL SELECT died_ms, 'dead_calls', status, project_id, space_id"
        " FROM deaths d CROSS JOIN calls c ON c.id = d.call_id WHERE died_ms BETWEEN ?1 AND ?2"
        " ORDER BY 1",
        INT(from_ms), INT(to_ms));
    while (sql_next(store, row)) {
        const struct failure failure = {sql_int(row, 0), cause_named(sql_text(row, 1)),
                                        (int32_t)sql_int(row, 2), sql_int(row, 3), sql_int(row, 4)};
        if (failure.cause != CAUSE_NONE)
            visit(context, &failure);
    }
}

struct target failure_target(struct store *store, int64_t subject_id)
{
    struct target target = {""};
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT name FROM subjects WHERE id = ?", INT(subject_id));
    if (sql_next(store, row))
        TEXT_COPY(target.name, sql_text(row, 0));
    return target;
}
