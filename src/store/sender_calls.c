#include "store/sender_calls.h"

#include "base/clock.h"
#include "store/rows.h"

/* A range with more than MAX_ROWS is cut into even parts, and the start of each part is read. */
enum {
    MAX_ROWS = 20000,
    PARTS = 500,
    ROWS_PER_PART = 20,
};

/* Each query takes the keys from ?1 to before ?2, at most ?3 rows, and the instant ?4. */
struct source {
    const char *count, *rows;
};

enum {
    KEY_COLUMN,
    WANTED_COLUMN,
    SENDER_COLUMN,
    PROJECT_COLUMN,
    SPACE_COLUMN,
    TIME_COLUMN,
    FLAG_COLUMN,
};

#define IN_RANGE(key) " " key " >= ?1 AND " key " < ?2 ORDER BY " key " LIMIT ?3"
#define COUNT(from, key) "SELECT count(*) FROM (SELECT 1 FROM " from IN_RANGE(key) ")"
#define CALLS(from, wanted, flagged)                                                               \
    {                                                                                              \
        COUNT(from, "id"), "SELECT id, " wanted ", sender_id, project_id, space_id, accepted_ms,"  \
                           " " flagged " FROM " from IN_RANGE("id")                                \
    }
/* A retried call was dead for a time. */
#define WAITED                                                                                     \
    "iif(took_ms IS NULL OR accepted_ms + took_ms > ?4, NOT EXISTS (SELECT 1 FROM deaths"          \
    " INDEXED BY deaths_by_call WHERE call_id = calls.id AND died_ms <= ?4"                        \
    " AND (ended_ms IS NULL OR ended_ms > ?4)), 0)"

struct range {
    int64_t first, end; /* of keys */
    int64_t at_ms;
};

static void read_part(struct store *store, const struct source *source, struct range part,
                      int64_t max_rows, struct sender_calls *calls)
{
    const size_t before = calls->list.count;
    sqlite3_stmt *row = SQL_QUERY(store, source->rows, INT(part.first), INT(part.end),
                                  INT(max_rows + 1), INT(part.at_ms));
    double weight = 1;
    for (int64_t count = 0; sql_next(store, row); count++) {
        if (count == max_rows)
            weight = (double)(part.end - part.first) /
                     (double)max_i64(sql_int(row, KEY_COLUMN) - part.first, 1);
        else if (sql_int(row, WANTED_COLUMN))
            *ARRAY_PUSH(&calls->list) =
                (struct sender_call){.sender_id = sql_int(row, SENDER_COLUMN),
                                     .project_id = sql_int(row, PROJECT_COLUMN),
                                     .space_id = sql_int(row, SPACE_COLUMN),
                                     .at_ms = sql_int(row, TIME_COLUMN),
                                     .flagged = sql_int(row, FLAG_COLUMN)};
    }
    for (size_t i = before; i < calls->list.count; i++)
        calls->list.items[i].weight = weight;
}

static void read_range(struct store *store, const struct source *source, struct range range,
                       struct sender_calls *calls)
{
    if (SQL_INT(store, source->count, INT(range.first), INT(range.end), INT(MAX_ROWS + 1)) <=
        MAX_ROWS) {
        read_part(store, source, range, MAX_ROWS, calls);
        return;
    }
    calls->sampled = true;
    const int64_t width = (range.end - range.first + PARTS - 1) / PARTS;
    for (int64_t first = range.first; first < range.end; first += width)
        read_part(store, source,
                  (struct range){first, min_i64(first + width, range.end), range.at_ms},
                  ROWS_PER_PART, calls);
}

void sender_calls_waiting(struct store *store, int64_t oldest_ms, int64_t at_ms,
                          struct sender_calls *calls)
{
    static const struct source slow =
        CALLS("calls INDEXED BY calls_slow WHERE " IS_SLOW_CALL " AND", WAITED, "urgent");
    static const struct source recent = CALLS("calls WHERE", WAITED, "urgent");
    const int64_t recent_id = call_id_at(store, max_i64(oldest_ms, at_ms - SLOW_CALL_MS));
    read_range(store, &slow, (struct range){call_id_at(store, oldest_ms), recent_id, at_ms}, calls);
    read_range(store, &recent, (struct range){recent_id, call_id_at(store, at_ms + 1), at_ms},
               calls);
}

void sender_calls_offered(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct sender_calls *calls)
{
    static const struct source offered =
        CALLS("calls WHERE", "accepted_ms <= ?4", "failure IS 'muted'");
    const struct range ids = {call_id_at(store, from_ms + 1), call_id_at(store, to_ms + 1), to_ms};
    read_range(store, &offered, ids, calls);
}

void sender_calls_sent(struct store *store, int64_t from_ms, int64_t to_ms,
                       struct sender_calls *calls)
{
    static const struct source sent = {
        COUNT("attempts WHERE", "sent_ms"),
        "SELECT sent_ms, 1, sender_id, a.project_id, a.space_id, sent_ms,"
        " status = 429 AND sent_ms + coalesce(latency_ms, 0) <= ?4"
        " FROM attempts a CROSS JOIN calls c ON c.id = call_id WHERE" IN_RANGE("sent_ms")};
    read_range(store, &sent, (struct range){from_ms + 1, to_ms + 1, to_ms}, calls);
}
