#include "store/db/sql.h"

#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS_PER_BATCH = 32,
};

/* An INSERT with parameters for that many rows, and a last one for how many are in use. */
struct row_batch {
    sqlite3_stmt *statement;
    int rows;
};

void sql_fail(struct store *store, enum sql_fault fault, const char *format, ...)
{
    if (store->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(store->failure.message, sizeof store->failure.message, format, arguments);
    va_end(arguments);
    store->fault = fault;
    store->failed = true;
}

static enum sql_fault fault_of(int code)
{
    switch (code) {
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
        return FAULT_STATEMENT;
    case SQLITE_CORRUPT:
    case SQLITE_MISMATCH:
    case SQLITE_MISUSE:
    case SQLITE_RANGE:
    case SQLITE_TOOBIG:
        return FAULT_PERMANENT;
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return FAULT_DISK;
    default:
        return FAULT_PASSING;
    }
}

static void note_failure(struct store *store)
{
    const int code = sqlite3_errcode(store->db), cause = sqlite3_system_errno(store->db);
    const bool from_system = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    if (code == SQLITE_NOTADB)
        sql_fail(store, FAULT_PERMANENT, "%s is not a chatquota database; name another with --db",
                 store->path);
    else
        sql_fail(store, fault_of(code), "%s: %s%s%s", store->path, sqlite3_errmsg(store->db),
                 from_system ? ": " : "", from_system ? strerror(cause) : "");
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

void sql_reset(struct store *store)
{
    sqlite3_stmt *statement;
    MAP_EACH (statement, &store->statements)
        sqlite3_reset(statement);
}
