/* The columns of calls and attempts, for the queries of store/ that give them. */
#pragma once

#include "store/history.h"
#include "store/sql.h"

/* For a query whose FROM has `calls c`, followed by CALL_JOINS. */
#define CALL_COLUMNS                                                                               \
    "c.id, c.accepted_ms, p.name, s.name, m.name, c.quotas, c.user, c.writes, c.repeatable,"       \
    " c.queued, c.outcome, c.accepted_ms + c.took_ms,"                                             \
    " (SELECT name FROM senders WHERE id = c.sender_id), c.urgent, c.merge_group, c.text_bytes,"   \
    " c.cards, c.body_bytes, c.merged_into, c.message_name, c.failure"
#define CALL_JOINS                                                                                 \
    " CROSS JOIN subjects p ON p.id = c.project_id LEFT JOIN subjects s ON s.id = c.space_id"      \
    " CROSS JOIN methods m ON m.id = c.method_id"

/* CALL_COLUMNS, then those of the attempt. */
#define ATTEMPT_COLUMNS                                                                            \
    CALL_COLUMNS ", a.sent_ms, a.number, a.quotas, a.latency_ms, a.status, a.cause, a.detail,"     \
                 " a.backoff_ms, a.backoff_number, a.backoff_quota"
#define ATTEMPT_JOINS " CROSS JOIN calls c ON c.id = a.call_id" CALL_JOINS

/* The condition of the index calls_slow, which SQLite uses only for a query that repeats it. */
#define IS_SLOW_CALL "(took_ms IS NULL OR took_ms > 10000)"

enum {
    CALL_COLUMN_COUNT = 21,
    SLOW_CALL_MS = 10000, /* as in IS_SLOW_CALL */
};

quota_set row_read_quotas(sqlite3_stmt *row, int column);
void row_read_call(sqlite3_stmt *row, struct stored_call *call);
void rows_visit_attempts(struct store *store, sqlite3_stmt *rows, attempt_visitor *visit,
                         void *context);
