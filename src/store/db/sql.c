#include "store/db/sql.h"

#include <stdarg.h>
#include <stdio.h>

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

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, position, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->size ? value->bytes : "",
                                   value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

sqlite3_stmt *sql_query(struct store *store, const char *text, const struct sql_value *values)
{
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
        if (bind(statement, i + 1, &values[i]) != SQLITE_OK)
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
    if (!store->failed && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void sql_release(struct store *store)
{
    map_clear(&store->statements, finalize);
}

int64_t sql_int_or(sqlite3_stmt *row, int column, int64_t if_null)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? if_null : sql_int(row, column);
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
