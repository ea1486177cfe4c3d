#include "store/tally.h"

#include "store/db/sql.h"
#include "store/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TALLY_COLUMNS                                                                              \
    "at_ms, waiting, delivered, failed, dead, dropped, attempts, http_429, charges, oldest_ms,"    \
    " hold, hold_quota, hold_owner, backoff_until_ms, backoff_number, learned_per_hour, merged,"   \
    " muted, urgent_waiting, oldest_urgent_ms, hold_of_sender"
#define TALLY_PARAMETERS                                                                           \
    "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, " \
    "?22"
#define SUBJECT_COLUMNS TALLY_COLUMNS ", id, name, first_ms"

enum {
    SUBJECT_ID_COLUMN = 21,
    CHARGES_SIZE = QUOTA_COUNT * sizeof " 99:-9223372036854775808",
};

int64_t tally_accepted(const struct tally *tally)
{
    int64_t accepted = 0;
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        accepted += tally->calls[outcome];
    return accepted;
}

static void read_charges(const char *text, struct tally *tally)
{
    for (char *end; *text; text = end) {
        const unsigned long quota = strtoul(text, &end, 10);
        if (*end != ':' || quota >= QUOTA_COUNT)
            return;
        tally->charged |= QUOTA_BIT(quota);
        tally->charges[quota] = strtoll(end + 1, &end, 10);
    }
}

static void read_tally(sqlite3_stmt *row, const struct subject *subject, struct tally *tally)
{
    *tally = (struct tally){.at_ms = sql_int(row, 0)};
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        tally->calls[outcome] = sql_int(row, 1 + outcome);
    tally->attempts = sql_int(row, 6);
    tally->http_429 = sql_int(row, 7);
    read_charges(sql_text(row, 8), tally);

    struct lane_status *lane_status = &tally->lane_status;
    lane_status->oldest_ms = sql_int(row, 9);
    const int64_t hold = sql_int(row, 10);
    if (hold > HOLD_NONE && hold <= HOLD_PAUSE) {
        const uint64_t quota = (uint64_t)sql_int_or(row, 11, QUOTA_NONE);
        struct error unnamed;
        lane_status->hold.kind = (enum hold_kind)hold;
        lane_status->hold.quota = quota < QUOTA_COUNT ? (enum quota)quota : QUOTA_NONE;
        if (!*sql_text(row, 12) ||
            !target_parse(sql_text(row, 12), &lane_status->hold.owner, &unnamed))
            lane_status->hold.owner = subject->target;
    }
    lane_status->backoff_until_ms = sql_int(row, 13);
    lane_status->backoff_number = (int32_t)sql_int(row, 14);
    lane_status->learned_per_hour = sql_int(row, 15);
    tally->merged = sql_int(row, 16);
    tally->muted = sql_int(row, 17);
    lane_status->urgent_waiting = sql_int(row, 18);
    lane_status->oldest_urgent_ms = sql_int(row, 19);
    lane_status->hold.of_sender = sql_int(row, 20);
}

/* Gives false for a name that no gateway could have written. */
static bool read_subject(sqlite3_stmt *row, struct subject *subject)
{
    struct error invalid;
    subject->id = sql_int(row, SUBJECT_ID_COLUMN);
    subject->first_ms = sql_int(row, SUBJECT_ID_COLUMN + 2);
    return target_parse(sql_text(row, SUBJECT_ID_COLUMN + 1), &subject->target, &invalid);
}

struct subject subject_find(struct store *store, const struct target *target, struct tally *newest)
{
    struct subject subject = {.target = *target};
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT " SUBJECT_COLUMNS " FROM subjects WHERE name = ?",
                                  TEXT(target->name));
    const bool found = sql_next(store, row) && read_subject(row, &subject);
    if (newest && found)
        read_tally(row, &subject, newest);
    else if (newest)
        *newest = (struct tally){0};
    sqlite3_reset(row);
    return subject;
}

void subjects_each(struct store *store, int64_t changed_from_ms, int64_t at_ms,
                   void (*visit)(void *context, const struct subject *subject,
                                 const struct tally *tally_then),
                   void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " SUBJECT_COLUMNS " FROM subjects"
                  " WHERE first_ms <= ? AND (at_ms >= ? OR waiting OR name = 'all')",
                  INT(at_ms), INT(changed_from_ms));
    while (sql_next(store, row)) {
        struct subject subject;
        struct tally tally;
        if (!read_subject(row, &subject))
            continue;
        if (sql_int(row, 0) <= at_ms)
            read_tally(row, &subject, &tally);
        else
            tally_at(store, &subject, at_ms, &tally);
        visit(context, &subject, &tally);
    }
}

void tally_at(struct store *store, const struct subject *subject, int64_t at_ms,
              struct tally *tally)
{
    *tally = (struct tally){0};
    if (!subject->id || at_ms < subject->first_ms)
        return;
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT " TALLY_COLUMNS " FROM samples"
                  " WHERE subject_id = ? AND at_ms <= ? ORDER BY at_ms DESC LIMIT 1",
                  INT(subject->id), INT(at_ms));
    if (!sql_next(store, row)) {
        /* Either the first sample is still to come, or earlier samples were pruned. */
        row = SQL_QUERY(store,
                        "SELECT " TALLY_COLUMNS " FROM samples WHERE subject_id = ?1"
                        " AND ?2 < (SELECT history_from_ms FROM record) ORDER BY at_ms LIMIT 1",
                        INT(subject->id), INT(at_ms));
        if (!sql_next(store, row) || sql_int(row, 0) <= subject->first_ms + SAMPLE_STEP_MS)
            return;
    }
    read_tally(row, subject, tally);
}

static void spell_charges(const struct tally *tally, char charges[CHARGES_SIZE])
{
    char *end = charges;
    *end = '\0';
    QUOTA_EACH (quota, tally->charged)
        end += snprintf(end, (size_t)(charges + CHARGES_SIZE - end), "%s%d:%" PRId64,
                        end > charges ? " " : "", (int)quota, tally->charges[quota]);
}

static void write_tally(struct store *store, const char *text, const struct subject *subject,
                        const struct tally *tally)
{
    char charges[CHARGES_SIZE];
    spell_charges(tally, charges);
    const struct lane_status *lane_status = &tally->lane_status;
    const struct hold *hold = &lane_status->hold;
    const bool held = hold->kind != HOLD_NONE;
    SQL_RUN(store, text, INT(subject->id), INT(tally->at_ms), INT(tally->calls[OUTCOME_WAITING]),
            INT(tally->calls[OUTCOME_DELIVERED]), INT(tally->calls[OUTCOME_FAILED]),
            INT(tally->calls[OUTCOME_DEAD]), INT(tally->calls[OUTCOME_DROPPED]),
            INT(tally->attempts), INT(tally->http_429), sql_text_unless_empty(charges),
            sql_int_unless(lane_status->oldest_ms, 0), sql_int_unless(hold->kind, HOLD_NONE),
            sql_int_unless(held ? hold->quota : QUOTA_NONE, QUOTA_NONE),
            TEXT(held && !target_equals(&hold->owner, &subject->target) ? hold->owner.name : NULL),
            sql_int_unless(lane_status->backoff_until_ms, 0),
            sql_int_unless(lane_status->backoff_number, 0),
            sql_int_unless(lane_status->learned_per_hour, 0), INT(tally->merged), INT(tally->muted),
            INT(lane_status->urgent_waiting), sql_int_unless(lane_status->oldest_urgent_ms, 0),
            INT(held && hold->of_sender));
}

void subject_insert(struct store *store, struct subject *subject)
{
    SQL_RUN(store,
            "INSERT INTO subjects (name, first_ms, at_ms, waiting, delivered, failed, dead,"
            " dropped, attempts, http_429) VALUES (?1, ?2, ?2, 0, 0, 0, 0, 0, 0, 0)",
            TEXT(subject->target.name), INT(subject->first_ms));
    subject->id = sqlite3_last_insert_rowid(store->db);
}

void subject_backdate(struct store *store, struct subject *subject, int64_t first_ms)
{
    subject->first_ms = first_ms;
    SQL_RUN(store, "UPDATE subjects SET first_ms = ? WHERE id = ?", INT(first_ms),
            INT(subject->id));
}

void subject_update(struct store *store, const struct subject *subject, const struct tally *tally)
{
    write_tally(store,
                "UPDATE subjects SET (" TALLY_COLUMNS ") = (" TALLY_PARAMETERS ") WHERE id = ?1",
                subject, tally);
}

void sample_insert(struct store *store, const struct subject *subject, const struct tally *tally)
{
    write_tally(store,
                "INSERT INTO samples (subject_id, " TALLY_COLUMNS ") VALUES (?1, " TALLY_PARAMETERS
                ")",
                subject, tally);
}

void sample_delete(struct store *store, const struct subject *subject, int64_t at_ms)
{
    SQL_RUN(store, "DELETE FROM samples WHERE subject_id = ? AND at_ms = ?", INT(subject->id),
            INT(at_ms));
}

void samples_catch_up(struct store *store)
{
    SQL_RUN(store, "INSERT OR REPLACE INTO samples (subject_id, " TALLY_COLUMNS ")"
                   " SELECT id, " TALLY_COLUMNS " FROM subjects"
                   " WHERE at_ms > (SELECT history_to_ms FROM record)");
    SQL_RUN(store, "UPDATE record SET history_to_ms ="
                   " max(history_to_ms, coalesce((SELECT max(at_ms) FROM subjects), 0))");
}
