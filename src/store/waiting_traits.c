#include "store/waiting_traits.h"

#include "store/rows.h"

void waiting_traits_each(struct store *store, const struct subject *subject,
                         struct waiting_search search,
                         void (*visit)(void *context, const struct waiting_traits *call),
                         void *context)
{
    const int64_t first_id = call_id_at(store, search.from_ms);
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT p.name, s.name, c.writes, c.urgent, c.merge_group, c.text_bytes, c.cards,"
                  " c.body_bytes, c.thread, c.queued, c.sender_id, c.accepted_ms"
                  " FROM calls c CROSS JOIN main.subjects p ON p.id = c.project_id"
                  " LEFT JOIN main.subjects s ON s.id = c.space_id"
                  " WHERE" IS_SEARCHED_WAITING_CALL,
                  INT(first_id), INT(first_id + search.max_searched),
                  INT(target_kind(&subject->target) == TARGET_ALL ? 0 : subject->id),
                  INT(search.at_ms), INT(search.max_found));
    while (sql_next(store, row)) {
        struct waiting_traits call = {
            .writes = sql_int(row, 2),
            .urgent = sql_int(row, 3),
            .group = sql_int(row, 4),
            .size = {(int32_t)sql_int(row, 5), (int32_t)sql_int(row, 6), (int32_t)sql_int(row, 7)},
            .thread = sql_int(row, 8),
            .queued = sql_int(row, 9),
            .sender_id = sql_int(row, 10),
            .accepted_ms = sql_int(row, 11),
        };
        call.kind = !call.group ? MERGE_NEVER : call.size.body_bytes ? MERGE_MESSAGE : MERGE_EDIT;
        TEXT_COPY(call.place.project, text_after(sql_text(row, 0), "projects/"));
        TEXT_COPY(call.place.space, text_after(sql_text(row, 1), "spaces/"));
        visit(context, &call);
    }
}
