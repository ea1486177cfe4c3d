/*
 * Preloaded by test_loop_queries.py. For each SQL statement that ends on the event loop, appends a
 * line to the file named by LOOP_QUERIES: steps of SQLite's virtual machine, pages fetched, whether
 * the transaction is over, and the statement.
 */
#include <event2/event.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local FILE *loop_log; /* open only on the loop's thread, while the loop runs */

static int log_statement(unsigned event, void *db, void *statement, void *elapsed)
{
    (void)event, (void)elapsed;
    int hits, misses, unused;
    const int steps = sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1);
    sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_HIT, &hits, &unused, 1);
    sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_MISS, &misses, &unused, 1);
    if (loop_log)
        fprintf(loop_log, "%d %d %d %s\n", steps, hits + misses, sqlite3_get_autocommit(db),
                sqlite3_sql(statement));
    return 0;
}

static int watch_connection(sqlite3 *db)
{
    return sqlite3_trace_v2(db, SQLITE_TRACE_PROFILE, log_statement, db);
}

__attribute__((constructor)) static void watch_every_connection(void)
{
    sqlite3_auto_extension((void (*)(void))watch_connection);
}

int event_base_dispatch(struct event_base *base)
{
    loop_log = fopen(getenv("LOOP_QUERIES"), "ae");
    const int result = event_base_loop(base, 0);
    if (loop_log)
        fclose(loop_log);
    loop_log = NULL;
    return result;
}
