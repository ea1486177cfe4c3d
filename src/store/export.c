#include "store/export.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/history.h"
#include "store/record.h"
#include "store/rows.h"

/*
 * In these queries ?1 and ?2 are the span, ?3 is the start of the tallies, the calls that came in
 * the span or just before have ids from ?4 to below ?5, and ?6 is the version of the settings.
 * Calls that ended from ?7 on are chosen, since a sender's rates come from the last minute's calls.
 */
#define WITH_CHOSEN_CALLS                                                                          \
    "WITH chosen (id) AS (SELECT id FROM calls WHERE id >= ?4 AND id < ?5"                         \
    " UNION SELECT id FROM calls INDEXED BY calls_slow WHERE id < ?4"                              \
    "  AND " IS_SLOW_CALL " AND coalesce(accepted_ms + took_ms, ?7) >= ?7"                         \
    " UNION SELECT call_id FROM deaths WHERE died_ms <= ?2 AND coalesce(ended_ms, ?1) >= ?1) "

/* The subjects that a snapshot in the span lists, or that the chosen calls refer to. */
#define WITH_CHOSEN_SUBJECTS                                                                       \
    WITH_CHOSEN_CALLS                                                                              \
    ", named (id) AS (SELECT project_id FROM calls WHERE id IN chosen"                             \
    "  UNION SELECT space_id FROM calls WHERE id IN chosen),"                                      \
    " last AS (SELECT u.id, u.name, u.first_ms, s.* FROM subjects u CROSS JOIN samples s"          \
    "  ON s.subject_id = u.id AND s.at_ms ="                                                       \
    "   (SELECT max(at_ms) FROM samples WHERE subject_id = u.id AND at_ms <= ?2)"                  \
    "  WHERE s.at_ms > ?1 - 3600000 OR s.waiting OR u.name = 'all' OR u.id IN named"               \
    "  OR u.name IN (SELECT target FROM controls)) "

#define SENDER_ALIAS "'sender-' || id || substr(name, instr(name || ' ', ' '))"

/* Each column of a result goes to the column of its name, and the rest get their defaults. */
static const struct {
    const char *table, *rows;
} copies[] = {
    {"methods", "SELECT * FROM methods"},
    {"settings", "SELECT * FROM settings WHERE from_ms <= max(?2, ?6) AND from_ms >= ?6"},
    {"runs", "SELECT id, started_ms, seen_ms, stopped, '' AS url, version, free_bytes,"
             " reserve_bytes FROM runs WHERE started_ms <= ?2 AND (seen_ms >= ?1"
             "  OR id = (SELECT max(id) FROM runs WHERE started_ms <= ?1))"
             " OR id = (SELECT min(id) FROM runs)"},
    /* A control's sender may be an address. It is kept only where it means one exported sender. */
    {"controls", WITH_CHOSEN_CALLS
     "SELECT id, target, action, rate, from_ms, until_ms, set_by, reason, taken_ms,"
     " lifted_ms, lifted_by, lift_reason, lift_taken_ms, planned_ms, except_urgent,"
     " substr(pattern, 1, 0) AS pattern, iif(sender IS NULL, NULL,"
     " (SELECT iif(count(*) = 1, " SENDER_ALIAS ", '(some senders)') FROM senders"
     "  WHERE sender COLLATE NOCASE IN (name, substr(name, 1, instr(name, ' ') - 1),"
     "   substr(name, instr(name, ' ') + 1))"
     "  AND id IN (SELECT sender_id FROM calls WHERE id IN chosen))) AS sender"
     " FROM controls WHERE coalesce(planned_ms, from_ms) <= ?2"
     " AND coalesce(lifted_ms, until_ms, ?1) >= ?1"},
    {"late_changes", "SELECT * FROM late_changes WHERE at_ms BETWEEN ?1 AND ?2"},
    /* A pattern can quote a message, and a sender's name has an address. */
    {"orders",
     "SELECT id, at_ms, action, given_by, target, first_id, last_id, before_ms,"
     " dead_only, done_ms, calls, reason, id_count, after_ms, waiting_only, with_urgent,"
     " iif(sender IS NULL, NULL, '*') AS sender, next_id, in_flight, spared, whole, taken_apart,"
     " chosen_by FROM orders WHERE at_ms BETWEEN ?1 AND ?2"},
    /* An export gives away no address, so a number stands in for each address. */
    {"senders", WITH_CHOSEN_CALLS "SELECT id, " SENDER_ALIAS " AS name FROM senders"
                                  " WHERE id IN (SELECT sender_id FROM calls WHERE id IN chosen)"},
    /* Sixteen bits of a hash still tell two users apart, and cannot confirm a token. */
    {"calls", WITH_CHOSEN_CALLS
     "SELECT id, accepted_ms, project_id, space_id, method_id, quotas, user & 65535 AS user,"
     " writes, repeatable, queued, outcome, took_ms, sender_id, urgent,"
     " merge_group & 65535 AS merge_group, text_bytes, cards, body_bytes, merged_into,"
     " message_name, failure, 1 + thread % 65521 AS thread FROM calls WHERE id IN chosen"},
    {"attempts", WITH_CHOSEN_CALLS
     "SELECT * FROM attempts WHERE call_id IN chosen AND " IS_UNSUCCESSFUL " UNION ALL"
     " SELECT a.* FROM calls c CROSS JOIN attempts a ON " IS_DELIVERY " WHERE c.id IN chosen"},
    {"deaths", WITH_CHOSEN_CALLS "SELECT * FROM deaths WHERE call_id IN chosen"},
    /* Enough to list the queue. The requests, and Google's words about them, stay behind. */
    {"outbox", WITH_CHOSEN_CALLS
     "SELECT call_id, queued_ms, tries, retries, doubt, drop_wanted, '' AS verb, '' AS target,"
     " '' AS headers, x'' AS body FROM outbox WHERE call_id IN chosen"},
    {"subjects", WITH_CHOSEN_SUBJECTS
     "SELECT id, name, first_ms, at_ms, waiting, delivered, failed, dead, dropped, attempts,"
     " http_429, charges, oldest_ms, hold, hold_quota, hold_owner, backoff_until_ms,"
     " backoff_number, learned_per_hour, merged, muted, urgent_waiting, oldest_urgent_ms,"
     " hold_of_sender FROM last"},
    {"samples", WITH_CHOSEN_SUBJECTS
     "SELECT s.* FROM last CROSS JOIN samples s ON s.subject_id = last.id"
     " AND s.at_ms BETWEEN coalesce("
     "(SELECT max(at_ms) FROM samples WHERE subject_id = last.id AND at_ms <= ?3), 0) AND ?2"},
};

static void copy_rows(struct store *from, sqlite3_stmt *row, struct store *to, const char *table)
{
    const int columns = sqlite3_column_count(row);
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT INTO %s (", table);
    for (int i = 0; i < columns; i++)
        sqlite3_str_appendf(text, "%s\"%w\"", i ? ", " : "", sqlite3_column_name(row, i));
    sqlite3_str_appendall(text, ") VALUES (?");
    for (int i = 1; i < columns; i++)
        sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *insert;
    if (sqlite3_prepare_v2(to->db, sqlite3_str_value(text), -1, &insert, NULL) && !from->failed)
        sql_fail(to, FAULT_STATEMENT, "%s: %s", to->path, sqlite3_errmsg(to->db));
    sqlite3_free(sqlite3_str_finish(text));

    while (insert && sql_next(from, row)) {
        sqlite3_reset(insert);
        for (int i = 0; i < columns; i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(row, i));
        sql_finish(to, insert);
    }
    sqlite3_finalize(insert);
}

void export_span(struct store *from, struct store *to, int64_t from_ms, int64_t to_ms,
                 int64_t lookback_ms)
{
    const int64_t minute_ms = from_ms - MS_PER_MINUTE - SAMPLE_STEP_MS;
    const int64_t values[] = {from_ms,
                              to_ms,
                              from_ms - lookback_ms - SAMPLE_STEP_MS,
                              call_id_at(from, minute_ms - SLOW_CALL_MS),
                              call_id_at(from, to_ms + 1),
                              settings_version(from, from_ms),
                              minute_ms};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        sqlite3_stmt *rows = SQL_QUERY(from, copies[i].rows);
        for (int at = 0; at < sqlite3_bind_parameter_count(rows); at++)
            sqlite3_bind_int64(rows, at + 1, values[at]);
        copy_rows(from, rows, to, copies[i].table);
    }
    record_set_span(to, from_ms, to_ms);
    SQL_RUN(to, "UPDATE record SET last_call_id = coalesce((SELECT max(id) FROM calls), 0)");
}
