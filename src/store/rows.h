/* The columns of calls and attempts, shared by the queries of store/. */
#pragma once

#include "store/db/sql.h"
#include "store/history.h"

/* For a query whose FROM has `calls c`, followed by CALL_JOINS. */
#define CALL_COLUMNS                                                                               \
    "c.id, c.accepted_ms, p.name, s.name, m.name, c.quotas, c.user, c.writes, c.repeatable,"       \
    " c.queued, c.outcome, c.accepted_ms + c.took_ms,"                                             \
    " iif(c.sender_id, (SELECT name FROM senders WHERE id = c.sender_id), NULL), c.urgent,"        \
    " c.merge_group, c.text_bytes, c.cards, c.body_bytes, c.merged_into, c.message_name,"          \
    " c.failure, c.thread"
#define CALL_JOINS                                                                                 \
    " CROSS JOIN subjects p ON p.id = c.project_id LEFT JOIN subjects s ON s.id = c.space_id"      \
    " CROSS JOIN methods m ON m.id = c.method_id"

/* For a query whose FROM has `attempts a`. */
#define OWN_ATTEMPT_COLUMNS                                                                        \
    "a.sent_ms, a.number, a.quotas, a.latency_ms, a.status, a.cause, a.detail,"                    \
    " a.backoff_ms, a.backoff_number, a.backoff_quota"
#define ATTEMPT_COLUMNS CALL_COLUMNS ", " OWN_ATTEMPT_COLUMNS
#define ATTEMPT_JOINS " CROSS JOIN calls c ON c.id = a.call_id" CALL_JOINS

/* The condition of the index calls_slow, which SQLite uses only for a query that repeats it. */
#define IS_SLOW_CALL "(took_ms IS NULL OR took_ms > 10000)"
/* The condition of the index attempts_by_call. */
#define IS_UNSUCCESSFUL "status / 100 IS NOT 2"

/*
 * Whether `attempts a` is the success that delivered `calls c`. No index holds successes, so the
 * search goes back from the call's end, past only the attempts that left during that flight. Each +
 * keeps SQLite from a plan that uses only half of the key.
 */
#define IS_DELIVERY                                                                                \
    "a.call_id = c.id AND a.status / 100 = 2 AND a.sent_ms ="                                      \
    " iif(c.outcome = 1 AND coalesce(c.merged_into, c.id) = c.id, (SELECT sent_ms FROM attempts"   \
    "  WHERE (sent_ms, call_id) <= (c.accepted_ms + c.took_ms, +c.id) AND +call_id = c.id"         \
    "  AND sent_ms >= c.accepted_ms ORDER BY sent_ms DESC, call_id DESC LIMIT 1), NULL)"

/* The first ?5 calls with ids from ?1 to before ?2 that waited at ?4, in subject ?3 unless it is 0.
 */
#define IS_SEARCHED_WAITING_CALL                                                                   \
    " c.id >= ?1 AND c.id < ?2 AND ?3 IN (0, c.project_id, c.space_id)"                            \
    " AND c.accepted_ms <= ?4 AND (c.took_ms IS NULL OR c.accepted_ms + c.took_ms > ?4)"           \
    " AND NOT EXISTS (SELECT 1 FROM main.deaths INDEXED BY deaths_by_call WHERE call_id = c.id"    \
    "  AND died_ms <= ?4 AND (ended_ms IS NULL OR ended_ms > ?4))"                                 \
    " ORDER BY c.id LIMIT ?5"

enum {
    CALL_COLUMN_COUNT = 22,
    SLOW_CALL_MS = 10000, /* as in IS_SLOW_CALL */
};

void row_read_call(sqlite3_stmt *row, struct stored_call *call);
/* The attempt's `detail` is valid until the next row. */
struct stored_attempt row_read_attempt(sqlite3_stmt *row, int first_column);
void rows_visit_attempts(struct store *store, sqlite3_stmt *rows, attempt_visitor *visit,
                         void *context);
