#include "store/db/schema.h"

#include "base/clock.h"
#include "base/mem.h"
#include "chat/quota.h"
#include "message/merge.h"
#include "store/db/sql.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    APPLICATION_ID = 0x43515441, /* "CQTA" */
    FIRST_VERSION_WITH_THREADS = 3,
    MIGRATION_BASE_BYTES = 1 << 20,
    /* The copy and its index, in the log and then in the file, and the zeroing of the original. */
    BYTES_PER_COPIED_ROW = 512,
    /* For the sort and the log. In the file, the new index takes the old index's pages. */
    BYTES_PER_INDEXED_ROW = 64,
    /* An order's ids become rows, in the log and then in the file. */
    BYTES_PER_ID_DIGIT = 8,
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
    /* Dropping a column writes each row to the log. */
    const int64_t outbox_bytes =
        SQL_INT(store, "SELECT total(length(body) + ?) FROM outbox", INT(BYTES_PER_COPIED_ROW));
    if (schema_version(store) > 1)
        return MIGRATION_BASE_BYTES + outbox_bytes +
               SQL_INT(store, "SELECT count(*) FROM senders") * BYTES_PER_COPIED_ROW +
               SQL_INT(store, "SELECT sum(length(ids)) FROM orders") * BYTES_PER_ID_DIGIT;
    /* The other tables only gain columns, which takes no room. */
    const int64_t copied_rows =
        SQL_INT(store, "SELECT (SELECT count(*) FROM orders) + (SELECT count(*) FROM controls)");
    const int64_t indexed_rows =
        SQL_INT(store, "SELECT count(*) FROM attempts WHERE status / 100 IS NOT 2");
    return MIGRATION_BASE_BYTES + outbox_bytes + copied_rows * BYTES_PER_COPIED_ROW +
           indexed_rows * BYTES_PER_INDEXED_ROW;
}

/* SQL cannot read a request, and a call that waits through an upgrade must keep its thread's order.
 */
static void find_threads(struct store *store)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT call_id, target, headers, body FROM outbox"
                         " WHERE verb = 'POST' AND alert_group IS NULL AND"
                         " (instr(target, 'thread') OR instr(body, CAST('thread' AS BLOB)))");
    while (sql_next(store, row)) {
        const void *body = sqlite3_column_blob(row, 3);
        struct request *request = request_new("POST", sql_text(row, 1), sql_text(row, 2), body,
                                              (size_t)sqlite3_column_bytes(row, 3));
        struct message *message = request_message(request);
        SQL_RUN(store, "UPDATE calls SET thread = ? WHERE id = ?",
                sql_int_unless(merge_thread_of(request, message), 0), INT(sql_int(row, 0)));
        message_free(message);
        free(request);
    }
}

void schema_migrate(struct store *store)
{
    const int64_t version = schema_version(store);
    for (int64_t next = version; next < schema_newest_version(); next++)
        sql_script(store, migrations[next]);
    if (version < FIRST_VERSION_WITH_THREADS)
        find_threads(store);
    sql_script(store, phrase_of("PRAGMA application_id = %d", APPLICATION_ID).text);
    sql_script(store, phrase_of("PRAGMA user_version = %" PRId64, schema_newest_version()).text);

    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        SQL_RUN(store, "INSERT OR IGNORE INTO quotas (id, name) VALUES (?, ?)", INT(quota),
                TEXT(quota_info(quota)->name));
}
