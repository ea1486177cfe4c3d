#include "store/outbox.h"

#include "base/clock.h"
#include "store/rows.h"

/* Rewriting a larger outbox would hold up the gateway's stop. */
#define MAX_SCRUBBED_BYTES ((int64_t)64 << 20)

struct selection selection_of_all(void)
{
    return (struct selection){
        .target = target_of(TARGET_ALL, ""), .last_id = NEVER, .before_ms = NEVER};
}

bool selection_has(const struct selection *selection, int64_t id, int64_t accepted_ms,
                   const struct place *place)
{
    return id >= selection->first_id && id <= selection->last_id &&
           accepted_ms <= selection->before_ms && target_covers(&selection->target, place);
}

void outbox_each(struct store *store, const struct selection *selection, queued_visitor *visit,
                 void *context)
{
    enum {
        FIRST = CALL_COLUMN_COUNT
    };
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT " CALL_COLUMNS ", o.queued_ms, o.tries, o.retries, o.unsure, o.last_error,"
        " iif(c.outcome = 3, (SELECT cause FROM deaths INDEXED BY deaths_by_call"
        "  WHERE call_id = c.id AND ended_ms IS NULL), NULL)"
        " FROM outbox o CROSS JOIN calls c ON c.id = o.call_id" CALL_JOINS
        " WHERE o.call_id BETWEEN ? AND ? AND (c.outcome = 3 OR NOT ?) ORDER BY o.call_id",
        INT(selection->first_id), INT(selection->last_id), INT(selection->dead_only));
    while (sql_next(store, row)) {
        struct queued_call queued = {
            .queued_ms = sql_int(row, FIRST),
            .progress = {(int32_t)sql_int(row, FIRST + 1), (int32_t)sql_int(row, FIRST + 2),
                         sql_int(row, FIRST + 3)},
            .last_error = sql_text(row, FIRST + 4),
        };
        const struct stored_call *call = &queued.call;
        row_read_call(row, &queued.call);
        if (call->outcome == OUTCOME_DEAD)
            queued.end_reason = end_reason_named(sql_text(row, FIRST + 5));
        if (selection_has(selection, call->id, call->accepted_ms, &call->facts.place) &&
            !visit(context, &queued))
            break;
    }
    sqlite3_reset(row);
}

struct request *outbox_request(struct store *store, int64_t call_id)
{
    sqlite3_stmt *row = SQL_QUERY(
        store, "SELECT verb, target, headers, body FROM outbox WHERE call_id = ?", INT(call_id));
    if (!sql_next(store, row))
        return NULL;
    const void *body = sqlite3_column_blob(row, 3);
    return request_new(sql_text(row, 0), sql_text(row, 1), sql_text(row, 2), body,
                       (size_t)sqlite3_column_bytes(row, 3));
}

void outbox_insert(struct store *store, int64_t call_id, const struct request *request,
                   int64_t at_ms)
{
    SQL_RUN(store,
            "INSERT INTO outbox (call_id, queued_ms, verb, target, headers, body)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            INT(call_id), INT(at_ms), TEXT(request->verb), TEXT(request->target),
            TEXT(request->headers), BLOB(request->body, request->body_size));
}

void outbox_update(struct store *store, int64_t call_id, struct progress progress,
                   const char *last_error)
{
    SQL_RUN(store,
            "UPDATE outbox SET tries = ?, retries = ?, unsure = ?,"
            " last_error = coalesce(?, last_error) WHERE call_id = ?",
            INT(progress.tries), INT(progress.retries), INT(progress.unsure), TEXT(last_error),
            INT(call_id));
}

void outbox_renew(struct store *store, int64_t call_id, int64_t at_ms)
{
    SQL_RUN(store, "UPDATE outbox SET queued_ms = ?, retries = 0, unsure = 0 WHERE call_id = ?",
            INT(at_ms), INT(call_id));
}

void outbox_erase(struct store *store, int64_t call_id)
{
    SQL_RUN(store, "DELETE FROM outbox WHERE call_id = ?", INT(call_id));
}

/*
 * secure_delete zeroes a row where it lies, but not a copy left in a page's free space when SQLite
 * moved rows about. Emptying the table zeroes its pages whole. The WAL holds old pages too.
 */
bool outbox_scrub(struct store *store, struct error *error)
{
    sql_script(store, "PRAGMA temp_store = MEMORY");
    store_begin_write(store, true);
    if (SQL_INT(store, "SELECT total(length(body) + 256) FROM (SELECT body FROM outbox LIMIT ?)",
                INT(MAX_SCRUBBED_BYTES / 256 + 1)) <= MAX_SCRUBBED_BYTES)
        sql_script(store, "CREATE TEMP TABLE kept AS SELECT * FROM outbox; DELETE FROM outbox;"
                          "INSERT INTO outbox SELECT * FROM kept; DROP TABLE kept");
    if (!store_end(store, error))
        return false;
    return sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
               SQLITE_OK ||
           FAIL(error, "cannot empty %s-wal: %s", store->path, sqlite3_errmsg(store->db));
}
