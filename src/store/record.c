#include "store/record.h"
#include "store/db/lock.h"

#include "base/clock.h"
#include "base/units.h"
#include "store/db/sql.h"
#include "store/gaps.h"

#include <stdlib.h>
#include <unistd.h>

/*
 * The wall clock may have jumped since the last heartbeat. A running gateway does not follow that
 * at once, so its time is found from the machine's uptime. The next one to start does follow.
 */
static int64_t record_lead_ms(struct store *store, const struct record *record)
{
    const int64_t wall_ms = clock_wall_ms(), noted_ms = record->clock_ahead_ms;
    if (noted_ms >= 0 && wall_ms + noted_ms - record->history_to_ms < MIN_GAP_MS)
        return noted_ms;
    const int64_t beat_ms =
        SQL_INT(store, "SELECT iif(stopped, 0, uptime_ms) FROM runs ORDER BY id DESC LIMIT 1");
    if (!beat_ms || !store_locked_by_another(store))
        return max_i64(noted_ms, 0);
    const int64_t lead_ms =
        record->history_to_ms + max_i64(clock_uptime_ms() - beat_ms, 0) - wall_ms;
    return llabs(lead_ms - noted_ms) < MIN_GAP_MS ? noted_ms : lead_ms;
}

struct record record_read(struct store *store)
{
    sqlite3_stmt *row = SQL_QUERY(store, "SELECT origin, history_from_ms, history_to_ms,"
                                         " clock_ahead_ms, last_call_id, origin != 'gateway'"
                                         " AND NOT EXISTS (SELECT 1 FROM runs) FROM record");
    if (!sql_next(store, row))
        return (struct record){0};
    const enum origin origin = origin_named(sql_text(row, 0));
    struct record record = {origin,          sql_int(row, 1), sql_int(row, 2),
                            sql_int(row, 3), sql_int(row, 4), sql_int(row, 5)};
    sqlite3_reset(row);
    if (origin == ORIGIN_GATEWAY)
        record.clock_ahead_ms = record_lead_ms(store, &record);
    return record;
}

int64_t record_now_ms(const struct record *record)
{
    return max_i64(clock_wall_ms() + record->clock_ahead_ms, record->history_to_ms + 1);
}

struct phrase record_clock_warning(const struct record *record)
{
    const int64_t lead_ms = record->clock_ahead_ms;
    return llabs(lead_ms) < MIN_GAP_MS
               ? (struct phrase){""}
               : phrase_of("system clock %s %s", duration_brief(llabs(lead_ms)).text,
                           lead_ms < 0 ? "ahead" : "behind");
}

void record_recall_controls(struct store *store)
{
    const int64_t now_ms =
        max_i64(clock_wall_ms(), SQL_INT(store, "SELECT history_to_ms + 1 FROM record"));
    SQL_RUN(store,
            "UPDATE controls SET from_ms = ?1, until_ms = until_ms - (from_ms - ?1)"
            " WHERE from_ms > ?1 AND planned_ms IS NULL",
            INT(now_ms));
    SQL_RUN(store,
            "UPDATE controls SET lifted_ms = ?1 WHERE lifted_ms > ?1 AND lifted_by IS NOT NULL",
            INT(now_ms));
}

void record_set_span(struct store *store, int64_t from_ms, int64_t to_ms)
{
    SQL_RUN(store, "UPDATE record SET history_from_ms = ?, history_to_ms = ?", INT(from_ms),
            INT(to_ms));
}

static void run_note_gap(struct store *store, int64_t at_ms)
{
    SQL_RUN(store,
            "INSERT OR REPLACE INTO gaps (from_ms, to_ms) SELECT seen_ms, ?1 FROM runs"
            " WHERE id = (SELECT max(id) FROM runs) AND ?1 - seen_ms > ?2",
            INT(at_ms), INT(MIN_GAP_MS));
}

void run_start(struct store *store, int64_t at_ms, const char *url)
{
    run_note_gap(store, at_ms);
    SQL_RUN(store, "INSERT INTO runs (started_ms, seen_ms, url, version) VALUES (?1, ?1, ?2, ?3)",
            INT(at_ms), TEXT(url), TEXT(PACKAGE_VERSION));
}

void run_record_host(struct store *store)
{
    struct phrase host = {""};
    gethostname(host.text, sizeof host.text - 1);
    SQL_RUN(store, "UPDATE runs SET host = ? WHERE id = (SELECT max(id) FROM runs)",
            TEXT(host.text));
}

void run_beat(struct store *store, int64_t at_ms, int64_t clock_ahead_ms, bool stopping)
{
    run_note_gap(store, at_ms);
    SQL_RUN(store,
            "UPDATE runs SET seen_ms = ?, stopped = ?, uptime_ms = ?"
            " WHERE id = (SELECT max(id) FROM runs) AND NOT stopped",
            INT(at_ms), INT(stopping), INT(clock_uptime_ms()));
    SQL_RUN(store, "UPDATE record SET clock_ahead_ms = ?1 WHERE clock_ahead_ms != ?1",
            INT(clock_ahead_ms));
}

int64_t run_jump_since_ms(struct store *store, int64_t now_ms)
{
    const int64_t jump_ms = SQL_INT(store,
                                    "SELECT iif(uptime_ms <= ?2, ?1 - seen_ms - (?2 - uptime_ms), "
                                    "0) FROM runs ORDER BY id DESC LIMIT 1",
                                    INT(now_ms), INT(clock_uptime_ms()));
    return jump_ms >= MIN_GAP_MS ? jump_ms : 0;
}

static struct run read_run(sqlite3_stmt *row)
{
    return (struct run){sql_int(row, 0),
                        sql_int(row, 1),
                        sql_int(row, 2),
                        phrase_of("%s", sql_text(row, 3)),
                        phrase_of("%s", sql_text(row, 4)),
                        phrase_of("%s", sql_text(row, 5))};
}

void runs_read(struct store *store, int64_t from_ms, int64_t to_ms, struct runs *runs)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT started_ms, seen_ms, stopped, url, version, host FROM runs"
                  " WHERE seen_ms >= ? AND started_ms <= ? ORDER BY id",
                  INT(from_ms), INT(to_ms));
    runs->list.count = 0;
    while (sql_next(store, row))
        *ARRAY_PUSH(&runs->list) = read_run(row);
}

struct run run_at(struct store *store, int64_t at_ms)
{
    sqlite3_stmt *row =
        SQL_QUERY(store,
                  "SELECT started_ms, seen_ms, stopped, url, version, host FROM runs"
                  " WHERE started_ms <= ? ORDER BY id DESC LIMIT 1",
                  INT(at_ms));
    return sql_next(store, row) ? read_run(row) : (struct run){0};
}

int64_t settings_version(struct store *store, int64_t at_ms)
{
    return SQL_INT(store,
                   "SELECT coalesce((SELECT max(from_ms) FROM settings WHERE from_ms <= ?),"
                   " (SELECT min(from_ms) FROM settings))",
                   INT(at_ms));
}

int64_t settings_next_change(struct store *store, int64_t at_ms)
{
    const int64_t next_ms = SQL_INT(store, "SELECT min(from_ms) FROM settings WHERE from_ms > ?",
                                    INT(settings_version(store, at_ms)));
    return next_ms > at_ms ? next_ms : NEVER;
}

void settings_write(struct store *store, int64_t from_ms, const struct setting_text *settings,
                    size_t count)
{
    const int64_t version = settings_version(store, from_ms);
    bool same = SQL_INT(store, "SELECT count(*) FROM settings WHERE from_ms = ?", INT(version)) ==
                (int64_t)count;
    for (size_t i = 0; same && i < count; i++)
        same = SQL_INT(store, "SELECT 1 FROM settings WHERE from_ms = ? AND name = ? AND value = ?",
                       INT(version), TEXT(settings[i].name), TEXT(settings[i].value));
    if (same)
        return;

    SQL_RUN(store, "DELETE FROM settings WHERE from_ms = ?", INT(from_ms));
    for (size_t i = 0; i < count; i++)
        SQL_RUN(store, "INSERT INTO settings (from_ms, name, value) VALUES (?, ?, ?)", INT(from_ms),
                TEXT(settings[i].name), TEXT(settings[i].value));
}

void settings_each(struct store *store, int64_t version,
                   void (*visit)(void *context, const struct setting_text *setting), void *context)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT name, value FROM settings WHERE from_ms = ?", INT(version));
    while (sql_next(store, row))
        visit(context, &(struct setting_text){sql_text(row, 0), sql_text(row, 1)});
}
