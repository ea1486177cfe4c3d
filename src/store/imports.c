#include "store/imports.h"

#include "base/text.h"
#include "store/db/sql.h"

/* The row of an opening has its size after the digest's 64 digits. */
void imports_read(struct store *store, struct fingerprints *imported, struct log_openings *openings)
{
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT calls, substr(digest, 1, 64),"
                                         " CAST(substr(digest, 65) AS INTEGER) FROM imports");
    while (sql_next(store, row)) {
        struct fingerprint log = {.calls = sql_int(row, 0)};
        TEXT_COPY(log.digest, sql_text(row, 1));
        if (sql_int(row, 2) > 0)
            *ARRAY_PUSH(&openings->list) = (struct log_opening){sql_int(row, 2), log};
        else
            *ARRAY_PUSH(&imported->list) = log;
    }
}

bool imports_add(struct store *store, const struct fingerprint *log,
                 const struct log_opening *opening)
{
    SQL_RUN(store,
            "INSERT INTO imports (digest, calls) VALUES (? || ' ' || ?, ?)"
            " ON CONFLICT DO UPDATE SET calls = max(calls, excluded.calls)",
            TEXT(opening->fingerprint.digest), INT(opening->size_bytes),
            INT(opening->fingerprint.calls));
    return SQL_RUN(store, "INSERT OR IGNORE INTO imports (digest, calls) VALUES (?, ?)",
                   TEXT(log->digest), INT(log->calls));
}

bool imports_are_coarse(struct store *store, int64_t from_ms, int64_t to_ms)
{
    return SQL_INT(store,
                   "SELECT EXISTS (SELECT 1 FROM attempts INDEXED BY attempts_troubled"
                   " WHERE cause IS NOT NULL AND sent_ms BETWEEN ? AND ? AND sent_ms % 60000 = 0"
                   " AND detail = ?)",
                   INT(from_ms), INT(to_ms), TEXT(IMPORTS_COARSE_DETAIL));
}

void imports_clear_history(struct store *store)
{
    sql_script(store, "DELETE FROM attempts; DELETE FROM calls; DELETE FROM samples;"
                      "DELETE FROM subjects; DELETE FROM settings;"
                      "DELETE FROM usage; DELETE FROM usage_extent;"
                      "UPDATE record SET history_from_ms = 0, history_to_ms = 0, last_call_id = 0");
}
