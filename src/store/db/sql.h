/* How the files of store/ run SQL. Nothing outside store/ includes this header. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/seal.h"

#include <sqlite3.h>
#include <stdint.h>

enum sql_fault {
    FAULT_PASSING,   /* such as a lock: a later try may work */
    FAULT_DISK,      /* full or failing: a later try may work too */
    FAULT_STATEMENT, /* the statement does not fit the schema, or breaks a constraint */
    FAULT_PERMANENT,
};

struct store {
    sqlite3 *db;
    char *path;
    struct map statements; /* by the address of their text */
    bool failed;
    struct error failure; /* `failure` and `fault` describe the latest failure */
    enum sql_fault fault;

    /* The rest is for the files of store/db. */
    sqlite3 *original; /* the file's connection while `db` is a migrated copy; else NULL */
    struct files *files;
    int64_t version; /* of the schema in the file */
    int64_t data_version;
    int depth; /* of nested transactions */
    bool writing, synced, in_gateway;
    struct error *abandoned; /* once the files have been deleted: what was saved */
};

struct sql_value {
    int type; /* SQLITE_INTEGER and the like */
    int64_t integer;
    double real;
    const void *bytes; /* not copied, so must outlast the statement's last row */
    size_t size;
};

#define INT(value) ((struct sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define REAL(value) ((struct sql_value){.type = SQLITE_FLOAT, .real = (value)})
#define TEXT(value) ((struct sql_value){.type = SQLITE_TEXT, .bytes = (value)})
#define BLOB(value, length)                                                                        \
    ((struct sql_value){.type = SQLITE_BLOB, .bytes = (value), .size = (length)})

/* NULL in place of the value that means "none". */
static inline struct sql_value sql_int_unless(int64_t value, int64_t none)
{
    return (struct sql_value){.type = value == none ? SQLITE_NULL : SQLITE_INTEGER,
                              .integer = value};
}

static inline struct sql_value sql_text_unless_empty(const char *text)
{
    return TEXT(*text ? text : NULL);
}

static inline struct sql_value sql_sealed_value(struct sealed sealed)
{
    return sealed.bytes ? BLOB(sealed.bytes, sealed.size) : TEXT(NULL);
}

/* `text` must live as long as the store. A value of type 0 ends `values`. */
sqlite3_stmt *sql_query(struct store *store, const char *text, const struct sql_value *values);
/* Moves to the next row. Returns false at the end, or once the store has failed. */
bool sql_next(struct store *store, sqlite3_stmt *statement);
/* Runs the statement to its end, and returns the number of rows changed. */
int64_t sql_finish(struct store *store, sqlite3_stmt *statement);
/* Returns the first column of the first row; 0 if there is no row. */
int64_t sql_first_int(struct store *store, sqlite3_stmt *statement);
/* Runs several statements without caching them. */
void sql_script(struct store *store, const char *text);
/* Fails the transaction. Only the first failure is kept. */
void sql_fail(struct store *store, enum sql_fault fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Ends every query that was left before its last row. */
void sql_reset(struct store *store);
/* Frees the cached statements, which are prepared again when next used. */
void sql_release(struct store *store);

#define SQL_VALUES(text, ...)                                                                      \
    text, (const struct sql_value[])                                                               \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define SQL_QUERY(store, ...) sql_query(store, SQL_VALUES(__VA_ARGS__, {0}))
#define SQL_RUN(store, ...) sql_finish(store, SQL_QUERY(store, __VA_ARGS__))
#define SQL_INT(store, ...) sql_first_int(store, SQL_QUERY(store, __VA_ARGS__))

int64_t sql_int_or(sqlite3_stmt *row, int column, int64_t if_null);
/* Returns a column's text, valid until the next row; empty for NULL. */
const char *sql_text(sqlite3_stmt *row, int column);

/* Valid until the next row. */
static inline struct sealed sql_sealed(sqlite3_stmt *row, int column)
{
    const void *bytes = sqlite3_column_blob(row, column);
    return (struct sealed){bytes, (size_t)sqlite3_column_bytes(row, column)};
}

static inline int64_t sql_int(sqlite3_stmt *row, int column)
{
    return sqlite3_column_int64(row, column);
}
