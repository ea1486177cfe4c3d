#include "store/sql.h"

#include "base/mem.h"

#include <stdlib.h>

enum {
    ROWS_PER_BATCH = 32,
};

/* An INSERT with parameters for that many rows, and a last one for how many are in use. */
struct row_batch {
    sqlite3_stmt *statement;
    int rows;
};

static void note_failure(struct store *store)
{
    const int code = sqlite3_errcode(store->db), cause = sqlite3_system_errno(store->db);
    const bool from_system = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    struct error why;
    if (code == SQLITE_NOTADB)
        error_set(&why, "%s is not a chatquota database; name another with --db", store->path);
    else
        error_set(&why, "%s: %s%s%s", store->path, sqlite3_errmsg(store->db),
                  from_system ? ": " : "", from_system ? strerror(cause) : "");
    store_abort(store, &why);
}

void store_abort(struct store *store, const struct error *why)
{
    if (!store->failed)
        store->failure = *why;
    store->failed = true;
}

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value,
                sqlite3_destructor_type keeping)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes, -1, keeping);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->size ? value->bytes : "",
                                   value->size, keeping);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static struct row_batch *new_batch(struct store *store, const char *text, int columns)
{
    sqlite3_str *whole = sqlite3_str_new(NULL);
    sqlite3_str_appendf(whole, "%s SELECT * FROM (VALUES (?", text);
    for (int i = 1; i < ROWS_PER_BATCH * columns; i++)
        sqlite3_str_appendall(whole, i % columns ? ", ?" : "), (?");
    sqlite3_str_appendall(whole, ")) LIMIT ?");
    struct row_batch batch = {0}, *kept = NULL;
    if (sqlite3_prepare_v3(store->db, sqlite3_str_value(whole), -1, SQLITE_PREPARE_PERSISTENT,
                           &batch.statement, NULL)) {
        note_failure(store);
    } else {
        kept = mem_zeroed(sizeof *kept);
        *kept = batch;
        map_put(&store->batches, &text, sizeof text, kept);
    }
    sqlite3_free(sqlite3_str_finish(whole));
    return kept;
}

static void write_batch(struct store *store, struct row_batch *batch)
{
    sqlite3_bind_int(batch->statement, sqlite3_bind_parameter_count(batch->statement), batch->rows);
    sql_finish(store, batch->statement);
    sqlite3_reset(batch->statement);
    batch->rows = 0;
}

/* After a failure this discards them. */
static void write_batches(struct store *store)
{
    if (!store->rows_batched)
        return;
    struct row_batch *batch;
    MAP_EACH (batch, &store->batches)
        if (batch->rows)
            write_batch(store, batch);
    store->rows_batched = false;
}

void sql_insert(struct store *store, const char *text, const struct sql_value *values)
{
    int columns = 0;
    while (values[columns].type)
        columns++;
    struct row_batch *batch = map_get(&store->batches, &text, sizeof text);
    if (store->failed || (!batch && !(batch = new_batch(store, text, columns))))
        return;
    for (int i = 0; i < columns; i++)
        if (bind(batch->statement, batch->rows * columns + i + 1, &values[i], SQLITE_TRANSIENT))
            note_failure(store);
    store->rows_batched = true;
    if (++batch->rows == ROWS_PER_BATCH)
        write_batch(store, batch);
}

sqlite3_stmt *sql_query(struct store *store, const char *text, const struct sql_value *values)
{
    write_batches(store);
    if (store->failed)
        return NULL;
    sqlite3_stmt *statement = map_get(&store->statements, &text, sizeof text);
    if (statement)
        sqlite3_reset(statement);
    else if (sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL))
        note_failure(store);
    else
        map_put(&store->statements, &text, sizeof text, statement);

    for (int i = 0; !store->failed && values[i].type; i++)
        if (bind(statement, i + 1, &values[i], SQLITE_STATIC) != SQLITE_OK)
            note_failure(store);
    return statement;
}

bool sql_next(struct store *store, sqlite3_stmt *statement)
{
    const int result = store->failed ? SQLITE_DONE : sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        note_failure(store);
    return result == SQLITE_ROW;
}

int64_t sql_finish(struct store *store, sqlite3_stmt *statement)
{
    while (sql_next(store, statement))
        continue;
    return store->failed ? 0 : sqlite3_changes64(store->db);
}

int64_t sql_first_int(struct store *store, sqlite3_stmt *statement)
{
    const int64_t value = sql_next(store, statement) ? sql_int(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}

void sql_script(struct store *store, const char *text)
{
    write_batches(store);
    if (!store->failed && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void free_batch(void *batch)
{
    finalize(((struct row_batch *)batch)->statement);
    free(batch);
}

void sql_release(struct store *store)
{
    map_clear(&store->statements, finalize);
    map_clear(&store->batches, free_batch);
}

int64_t sql_int_or(sqlite3_stmt *row, int column, int64_t if_null)
{
    const int64_t value = sql_int(row, column);
    return value == 0 && sqlite3_column_type(row, column) == SQLITE_NULL ? if_null : value;
}

const char *sql_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

void store_begin_read(struct store *store)
{
    if (store->depth++ == 0)
        SQL_RUN(store, "BEGIN");
}

/* SQLite would go on writing to a file that no restart will find. */
static void check_in_place(struct store *store)
{
    int moved = 0;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved) {
        struct error why;
        error_set(&why, "%s has been moved or deleted; put it back, or start again", store->path);
        store_abort(store, &why);
    }
}

void store_begin_write(struct store *store, bool synced)
{
    if (store->depth++ > 0)
        return;
    if (store->lock_fd >= 0)
        check_in_place(store);
    if (synced != store->synced)
        sql_script(store, synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    if (!store->failed)
        store->synced = synced;
    SQL_RUN(store, "BEGIN IMMEDIATE");
}

bool store_end(struct store *store, struct error *error)
{
    const bool outermost = --store->depth == 0;
    if (outermost) {
        /* A query that was left before its last row would keep the transaction open. */
        sqlite3_stmt *statement;
        MAP_EACH (statement, &store->statements)
            sqlite3_reset(statement);
        SQL_RUN(store, "COMMIT");
        if (!sqlite3_get_autocommit(store->db))
            sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    }
    if (!store->failed)
        return true;
    *error = store->failure;
    store->failed = !outermost;
    return false;
}

bool store_changed(struct store *store)
{
    const int64_t before = store->data_version;
    store->data_version = SQL_INT(store, "PRAGMA data_version");
    store->failed = store->failed && store->depth > 0;
    return store->data_version != before;
}
