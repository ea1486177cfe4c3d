#include "store/staging.h"

#include "base/text.h"
#include "store/db/sql.h"

struct store *staging_open(struct error *error)
{
    struct store *staging = store_create(STORE_TEMPORARY, ORIGIN_IMPORT, error);
    if (!staging)
        return NULL;
    sql_script(staging, "PRAGMA cache_size = -1024"); /* also bounds the sort's memory */
    store_begin_write(staging, false);
    sql_script(staging, "CREATE TABLE staged (at_ms, latency, status, latency_name, is_coarse,"
                        " project, space, method, quotas, user, writes, repeatable, queued,"
                        " log, number, thread)");
    return staging;
}

void staging_add(struct store *staging, const struct staged_call *staged)
{
    const struct logged_call *call = &staged->call;
    const struct call_facts *facts = &call->facts;
    SQL_RUN(staging, "INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            INT(call->at_ms), REAL(call->latency), INT(call->status), INT(call->latency_name),
            INT(call->is_coarse), TEXT(facts->place.project), TEXT(facts->place.space),
            TEXT(facts->method), INT(facts->quotas), INT(facts->user), INT(facts->writes),
            INT(facts->repeatable), INT(facts->queued), INT(staged->log), INT(staged->number),
            INT(call->thread));
}

static struct staged_call read_staged(sqlite3_stmt *row)
{
    struct staged_call staged = {
        .call = {.at_ms = sql_int(row, 0),
                 .latency = sqlite3_column_double(row, 1),
                 .status = (int16_t)sql_int(row, 2),
                 .latency_name = (int8_t)sql_int(row, 3),
                 .is_coarse = sql_int(row, 4),
                 .thread = (uint32_t)sql_int(row, 15),
                 .facts = {.method = call_method_named(sql_text(row, 7)),
                           .quotas = (quota_set)sql_int(row, 8),
                           .user = sql_int(row, 9),
                           .writes = sql_int(row, 10),
                           .repeatable = sql_int(row, 11),
                           .queued = sql_int(row, 12)}},
        .log = sql_int(row, 13),
        .number = sql_int(row, 14),
    };
    TEXT_COPY(staged.call.facts.place.project, sql_text(row, 5));
    TEXT_COPY(staged.call.facts.place.space, sql_text(row, 6));
    return staged;
}

bool staging_each(struct store *staging,
                  void (*visit)(void *context, const struct staged_call *staged), void *context,
                  struct error *error)
{
    /* Within one instant, the calls that got through came before the rate-limited calls. */
    sqlite3_stmt *row = SQL_QUERY(staging, "SELECT * FROM staged ORDER BY at_ms, status, rowid");
    while (sql_next(staging, row)) {
        const struct staged_call staged = read_staged(row);
        visit(context, &staged);
    }
    /* A store's message starts with its path, which is empty here, and a colon. */
    struct error why;
    return store_end(staging, &why) ||
           FAIL(error,
                "cannot sort the calls in a temporary file%s; set TMPDIR to a directory with room",
                why.message);
}
