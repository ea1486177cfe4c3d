#include "store/db/schema.h"

#include "base/clock.h"
#include "base/mem.h"
#include "chat/quota.h"
#include "store/db/sql.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    APPLICATION_ID = 0x43515441, /* "CQTA" */
    MIGRATION_BASE_BYTES = 1 << 20,
    /* The copy and its index, in the log and then in the file, and the zeroing of the original. */
    BYTES_PER_COPIED_ROW = 512,
    /* While it is sorted, and in the log. In the file it takes the old index's pages. */
    BYTES_PER_INDEXED_ROW = 64,
};

static const char *const migrations[] = {
#include "migrations.inc"
};

int64_t schema_newest_version(void)
{
    return (int64_t)COUNT_OF(migrations);
}

int64_t schema_version(struct store *store)
{
    const int64_t version = SQL_INT(store, "PRAGMA user_version");
    if (version > schema_newest_version())
        sql_fail(store, FAULT_PERMANENT,
                 "%s is from a newer version of chatquota (format %" PRId64 ", and this reads up to"
                 " %" PRId64 "); upgrade chatquota",
                 store->path, version, schema_newest_version());
    return version;
}

int64_t schema_identify(struct store *store, bool may_be_empty)
{
    const int64_t application = SQL_INT(store, "PRAGMA application_id");
    const int64_t version = SQL_INT(store, "PRAGMA user_version");
    const bool empty = !application && !version && !SQL_INT(store, "SELECT 1 FROM sqlite_schema");
    if (empty ? !may_be_empty : application != APPLICATION_ID || version < 1)
        sql_fail(store, FAULT_PERMANENT, "%s is not a chatquota database; name another with --db",
                 store->path);
    return schema_version(store);
}

int64_t schema_migration_bytes(struct store *store)
{
    if (schema_version(store) > 1)
        return MIGRATION_BASE_BYTES +
               SQL_INT(store, "SELECT count(*) FROM senders") * BYTES_PER_COPIED_ROW;
    /* The other tables only gain columns, which takes no room. */
    const int64_t copied_rows =
        SQL_INT(store, "SELECT (SELECT count(*) FROM orders) + (SELECT count(*) FROM controls)");
    const int64_t indexed_rows =
        SQL_INT(store, "SELECT count(*) FROM attempts WHERE status / 100 IS NOT 2");
    return MIGRATION_BASE_BYTES + copied_rows * BYTES_PER_COPIED_ROW +
           indexed_rows * BYTES_PER_INDEXED_ROW;
}

void schema_migrate(struct store *store)
{
    for (int64_t next = schema_version(store); next < schema_newest_version(); next++)
        sql_script(store, migrations[next]);
    sql_script(store, phrase_of("PRAGMA application_id = %d", APPLICATION_ID).text);
    sql_script(store, phrase_of("PRAGMA user_version = %" PRId64, schema_newest_version()).text);

    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        SQL_RUN(store, "INSERT OR IGNORE INTO quotas (id, name) VALUES (?, ?)", INT(quota),
                TEXT(quota_info(quota)->name));
}

/* With a NULL column, whether it has the table. */
static bool schema_has(struct store *store, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(store->db, "main", table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static void schema_add_columns(struct store *store, struct store *newest, const char *table,
                               sqlite3_str *script)
{
    sqlite3_str *missing = sqlite3_str_new(NULL);
    sqlite3_stmt *column = SQL_QUERY(
        newest, "SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)", TEXT(table));
    while (sql_next(newest, column))
        if (!schema_has(store, table, sql_text(column, 0)))
            sqlite3_str_appendf(missing, ", %s AS \"%w\"", sql_text(column, 1),
                                sql_text(column, 0));
    if (sqlite3_str_length(missing))
        sqlite3_str_appendf(script, "CREATE TEMP VIEW %s AS SELECT *%s FROM main.%s;", table,
                            sqlite3_str_value(missing), table);
    sqlite3_free(sqlite3_str_finish(missing));
}

static void schema_run(struct store *store, sqlite3_str *script)
{
    if (sqlite3_str_length(script))
        sql_script(store, sqlite3_str_value(script));
    sqlite3_free(sqlite3_str_finish(script));
}

void schema_shadow(struct store *store)
{
    struct store newest = {.path = store->path};
    sqlite3_open(":memory:", &newest.db);
    schema_migrate(&newest);

    sqlite3_str *script = sqlite3_str_new(NULL);
    sqlite3_stmt *row = SQL_QUERY(&newest, "SELECT name, substr(sql, length('CREATE ')) FROM"
                                           " sqlite_schema WHERE type = 'table'"
                                           " AND name NOT LIKE 'sqlite%'");
    while (sql_next(&newest, row)) {
        const char *table = sql_text(row, 0);
        if (schema_has(store, table, NULL))
            schema_add_columns(store, &newest, table, script);
        else
            sqlite3_str_appendf(script,
                                "CREATE TEMP %s; CREATE TEMP TRIGGER %s_missing BEFORE INSERT ON %s"
                                " BEGIN SELECT RAISE(ABORT, 'no such table'); END;",
                                sql_text(row, 1), table, table);
    }
    if (newest.failed)
        sql_fail(store, newest.fault, "%s", newest.failure.message);
    sql_release(&newest);
    sqlite3_close(newest.db);
    schema_run(store, script);
}

void schema_unshadow(struct store *store)
{
    sqlite3_str *script = sqlite3_str_new(NULL);
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT type, name FROM temp.sqlite_schema WHERE type IN"
                                         " ('table', 'view') AND name NOT LIKE 'sqlite%'");
    while (sql_next(store, row))
        sqlite3_str_appendf(script, "DROP %s temp.%s;", sql_text(row, 0), sql_text(row, 1));
    schema_run(store, script);
    /* A prepared statement keeps to the table that its name meant at the time. */
    sql_release(store);
}
