#include "store/rows.h"

#include "base/clock.h"

static quota_set row_read_quotas(sqlite3_stmt *row, int column)
{
    return (quota_set)sql_int(row, column) & (QUOTA_BIT(QUOTA_COUNT) - 1);
}

void row_read_call(sqlite3_stmt *row, struct stored_call *call)
{
    const uint64_t outcome = (uint64_t)sql_int(row, 10);
    *call = (struct stored_call){
        .id = sql_int(row, 0),
        .accepted_ms = sql_int(row, 1),
        .facts =
            {
                .method = call_method_named(sql_text(row, 4)),
                .quotas = row_read_quotas(row, 5),
                .user = sql_int(row, 6),
                .writes = sql_int(row, 7),
                .repeatable = sql_int(row, 8),
                .queued = sql_int(row, 9),
            },
        .outcome = outcome < OUTCOME_COUNT ? (enum outcome)outcome : OUTCOME_FAILED,
        .ended_ms = sql_int_or(row, 11, NEVER),
        .details.urgent = sql_int(row, 13),
        .details.traits.thread = (uint32_t)sql_int(row, 21),
        .merged_into = sql_int(row, 18),
    };
    if (sqlite3_column_type(row, 14) != SQLITE_NULL) {
        struct merge_traits *traits = &call->details.traits;
        traits->group = (uint32_t)sql_int(row, 14);
        traits->size = (struct message_size){(int32_t)sql_int(row, 15), (int32_t)sql_int(row, 16),
                                             (int32_t)sql_int(row, 17)};
        traits->kind = traits->size.body_bytes ? MERGE_MESSAGE : MERGE_EDIT;
    }
    if (call->outcome == OUTCOME_FAILED || call->outcome == OUTCOME_DROPPED)
        call->failure = end_reason_named(sql_text(row, 20));
    TEXT_COPY(call->details.sender.text, sql_text(row, 12));
    TEXT_COPY(call->message_name.text, sql_text(row, 19));
    TEXT_COPY(call->facts.place.project, text_after(sql_text(row, 2), "projects/"));
    TEXT_COPY(call->facts.place.space, text_after(sql_text(row, 3), "spaces/"));
}

struct stored_attempt row_read_attempt(sqlite3_stmt *row, int first_column)
{
    const char *detail = sql_text(row, first_column + 6);
    const uint64_t backed_off = (uint64_t)sql_int_or(row, first_column + 9, QUOTA_NONE);
    return (struct stored_attempt){
        .sent_ms = sql_int(row, first_column),
        .number = (int32_t)sql_int(row, first_column + 1),
        .quotas = row_read_quotas(row, first_column + 2),
        .latency_ms = sql_int_or(row, first_column + 3, -1),
        .status = (int32_t)sql_int_or(row, first_column + 4, -1),
        .cause = cause_named(sql_text(row, first_column + 5)),
        .detail = *detail ? detail : NULL,
        .backoff = {sql_int(row, first_column + 7), (int32_t)sql_int(row, first_column + 8),
                    backed_off < QUOTA_COUNT ? (enum quota)backed_off : QUOTA_NONE},
    };
}

void rows_visit_attempts(struct store *store, sqlite3_stmt *rows, attempt_visitor *visit,
                         void *context)
{
    while (sql_next(store, rows)) {
        struct stored_call call;
        row_read_call(rows, &call);
        const struct stored_attempt attempt = row_read_attempt(rows, CALL_COLUMN_COUNT);
        if (!visit(context, &call, &attempt))
            return;
    }
}
