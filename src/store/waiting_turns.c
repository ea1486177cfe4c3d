#include "store/waiting_turns.h"

#include "store/rows.h"

void waiting_turns_each(struct store *store, const struct subject *subject,
                        struct waiting_search search,
                        void (*visit)(void *context, const struct waiting_turn *call),
                        void *context)
{
    const int64_t first_id = call_id_at(store, search.from_ms);
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT c.id, c.accepted_ms, c.project_id, c.space_id, c.sender_id, c.urgent, c.thread,"
        " (SELECT message FROM main.outbox WHERE call_id = c.id) FROM calls c "
        "WHERE" IS_SEARCHED_WAITING_CALL,
        INT(first_id), INT(first_id + search.max_searched),
        INT(target_kind(&subject->target) == TARGET_ALL ? 0 : subject->id), INT(search.at_ms),
        INT(search.max_found));
    while (sql_next(store, row))
        visit(context, &(struct waiting_turn){
                           .id = sql_int(row, 0),
                           .accepted_ms = sql_int(row, 1),
                           .origin = {.project_id = sql_int(row, 2),
                                      .space_id = sql_int(row, 3),
                                      .sender_id = sql_int(row, 4)},
                           .urgent = sql_int(row, 5),
                           .conversations = {sql_int(row, 6), sql_int(row, 7)},
                       });
}
