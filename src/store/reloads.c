#include "store/reloads.h"

#include "store/db/sql.h"

#define IS_LATEST_RUN "id = (SELECT max(id) FROM runs)"

struct reloads reloads_read(struct store *store)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT id, reloads_asked, reloads_answered, reload_refusal, needs_restart"
                         " FROM runs WHERE " IS_LATEST_RUN);
    if (!sql_next(store, row))
        return (struct reloads){0};
    struct reloads reloads = {
        sql_int(row, 0), sql_int(row, 1), sql_int(row, 2), {""}, sql_int(row, 4)};
    error_set(&reloads.refusal, "%s", sql_text(row, 3));
    return reloads;
}

void reloads_ask(struct store *store)
{
    SQL_RUN(store, "UPDATE runs SET reloads_asked = reloads_asked + 1 WHERE " IS_LATEST_RUN);
}

void reloads_answer(struct store *store, int64_t asked, const char *refusal, bool needs_restart)
{
    SQL_RUN(store,
            "UPDATE runs SET reloads_answered = ?, reload_refusal = ?, needs_restart = ?"
            " WHERE " IS_LATEST_RUN,
            INT(asked), TEXT(refusal), INT(needs_restart));
}
