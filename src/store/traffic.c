#include "store/traffic.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/db/sql.h"
#include "store/history.h"

void traffic_each_call(struct store *store, int64_t from_ms, int64_t to_ms,
                       void (*visit)(void *context, const struct traffic_call *call), void *context)
{
    const int64_t first_id = call_id_at(store, from_ms), end_id = call_id_at(store, to_ms + 1);
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT accepted_ms, accepted_ms + took_ms, project_id, space_id,"
                                  " sender_id, outcome FROM calls WHERE id >= ? AND id < ?",
                                  INT(first_id), INT(end_id));
    while (sql_next(store, row)) {
        const uint64_t outcome = (uint64_t)sql_int(row, 5);
        visit(context, &(struct traffic_call){sql_int(row, 0), sql_int_or(row, 1, NEVER),
                                              sql_int(row, 2), sql_int(row, 3), sql_int(row, 4),
                                              outcome < OUTCOME_COUNT ? (enum outcome)outcome
                                                                      : OUTCOME_FAILED});
    }
}

void traffic_each_sample(struct store *store, int64_t subject_id, int64_t from_ms, int64_t to_ms,
                         void (*visit)(void *context, const struct traffic_sample *sample),
                         void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT at_ms, attempts, http_429, waiting,"
                                  " waiting + delivered + failed + dead + dropped FROM samples"
                                  " WHERE subject_id = ? AND at_ms > ? AND at_ms <= ? ORDER BY 1",
                                  INT(subject_id), INT(from_ms), INT(to_ms));
    while (sql_next(store, row))
        visit(context, &(struct traffic_sample){sql_int(row, 0), sql_int(row, 1), sql_int(row, 2),
                                                sql_int(row, 3), sql_int(row, 4)});
}

void traffic_each_partner(struct store *store, int64_t subject_id,
                          void (*visit)(void *context, const char *name), void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT name FROM subjects WHERE id IN"
                                  " (SELECT iif(space_id = ?1, project_id, space_id) FROM calls"
                                  "  WHERE ?1 IN (project_id, space_id))",
                                  INT(subject_id));
    while (sql_next(store, row))
        visit(context, sql_text(row, 0));
}

bool traffic_has_death(struct store *store, int64_t from_ms, int64_t to_ms)
{
    return SQL_INT(store, "SELECT 1 FROM deaths WHERE died_ms > ? AND died_ms <= ? LIMIT 1",
                   INT(from_ms), INT(to_ms));
}

char *traffic_sender_name(struct store *store, int64_t sender_id)
{
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT name FROM senders WHERE id = ?", INT(sender_id));
    char *name = mem_text(sql_next(store, row) ? sql_text(row, 0) : "");
    sqlite3_reset(row);
    return name;
}

void traffic_each_sender(struct store *store, bool (*visit)(void *context, const char *name),
                         void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT name FROM senders");
    while (sql_next(store, row) && visit(context, sql_text(row, 0)))
        continue;
    sqlite3_reset(row);
}
