#include "store/controls.h"

#include "base/clock.h"
#include "store/db/sql.h"

const char *control_action_name(enum control_action action)
{
    static const char *const names[CONTROL_ACTION_COUNT] = {"pause", "throttle", "mute", "merge"};
    return names[action];
}

const char *control_state_name(enum control_action action)
{
    static const char *const names[CONTROL_ACTION_COUNT] = {"paused", "throttled", "muted",
                                                            "merging"};
    return names[action];
}

enum control_action control_action_named(const char *name)
{
    enum control_action action = CONTROL_ACTION_COUNT - 1;
    while (action > CONTROL_PAUSE && strcmp(control_action_name(action), name) != 0)
        action--;
    return action;
}

int64_t control_end_ms(const struct control *control)
{
    return min_i64(control->until_ms, control->lifted_ms);
}

bool control_covers(const struct control *control, const struct place *place, const char *sender)
{
    return target_covers(&control->target, place) &&
           sender_filter_matches(&control->sender, sender);
}

bool control_was_cancelled(const struct control *control)
{
    return control->lifted_ms < control->from_ms;
}

/* Gives false for a row, written by hand, whose target, sender or rate means nothing. */
static bool read_control(sqlite3_stmt *row, struct control *control)
{
    *control = (struct control){
        .id = sql_int(row, 0),
        .action = control_action_named(sql_text(row, 2)),
        .from_ms = sql_int(row, 4),
        .until_ms = sql_int_or(row, 5, NEVER),
        .taken_ms = sql_int_or(row, 8, NEVER),
        .lifted_ms = sql_int_or(row, 9, NEVER),
        .lift_taken_ms = sql_int_or(row, 12, NEVER),
        .planned_ms = sql_int(row, 13),
        .except_urgent = sql_int(row, 15),
        .has_pattern = sqlite3_column_type(row, 16) != SQLITE_NULL,
    };
    TEXT_COPY(control->pattern, sql_text(row, 16));
    TEXT_COPY(control->rate.text, sql_text(row, 3));
    TEXT_COPY(control->by.text, sql_text(row, 6));
    TEXT_COPY(control->reason, sql_text(row, 7));
    TEXT_COPY(control->lifted_by.text, sql_text(row, 10));
    TEXT_COPY(control->lift_reason, sql_text(row, 11));

    struct error invalid;
    return target_parse(sql_text(row, 1), &control->target, &invalid) &&
           (!*sql_text(row, 14) ||
            sender_filter_parse(sql_text(row, 14), &control->sender, &invalid)) &&
           (control->action != CONTROL_THROTTLE ||
            throttle_parse(control->rate.text, &control->throttle, &invalid));
}

/* As in the index controls_by_end, so that controls which ended long ago cost nothing. */
#define END_MS "coalesce(lifted_ms, until_ms, 9223372036854775807)"

static void read_controls(struct store *store, int64_t from_ms, int64_t to_ms, bool with_planned,
                          struct controls *controls)
{
    sqlite3_stmt *row = SQL_QUERY(
        store,
        "SELECT id, target, action, rate, from_ms, until_ms, set_by, reason, taken_ms, lifted_ms,"
        " lifted_by, lift_reason, lift_taken_ms, planned_ms, sender, except_urgent, pattern"
        " FROM controls"
        " WHERE " END_MS " > ?1 AND iif(?3, coalesce(planned_ms, from_ms), from_ms) <= ?2"
        " AND (until_ms IS NULL OR until_ms > ?1)"
        " AND (lifted_ms IS NULL OR lifted_ms > ?1 AND (?3 OR lifted_ms >= from_ms))"
        " ORDER BY from_ms, id",
        INT(from_ms), INT(to_ms), INT(with_planned));
    controls->list.count = 0;
    while (sql_next(store, row))
        if (!read_control(row, ARRAY_PUSH(&controls->list)))
            controls->list.count--;
}

void controls_read(struct store *store, int64_t from_ms, int64_t to_ms, struct controls *controls)
{
    read_controls(store, from_ms, to_ms, to_ms == NEVER, controls);
}

void controls_read_with_planned(struct store *store, int64_t from_ms, int64_t to_ms,
                                struct controls *controls)
{
    read_controls(store, from_ms, to_ms, true, controls);
}

int64_t controls_edition(struct store *store, int64_t since_ms)
{
    return SQL_INT(store,
                   "SELECT sum(from_ms + " END_MS " % 10000000000000) FROM controls WHERE " END_MS
                   " > ?",
                   INT(since_ms));
}

void controls_erase_patterns(struct store *store, int64_t now_ms)
{
    SQL_RUN(store,
            "UPDATE controls INDEXED BY controls_quoting SET pattern = ''"
            " WHERE pattern <> '' AND " END_MS " <= ?",
            INT(now_ms));
}

void control_insert(struct store *store, struct control *control)
{
    const char *action = control_action_name(control->action);
    const char *pattern = control->has_pattern ? control->pattern : NULL;
    if (!control->planned_ms)
        SQL_RUN(store,
                "UPDATE controls SET lifted_ms = ?1 WHERE target = ?2 AND action = ?3"
                " AND sender IS ?4 COLLATE NOCASE AND pattern IS ?5"
                " AND from_ms <= ?1 AND lifted_ms IS NULL AND (until_ms IS NULL OR until_ms > ?1)",
                INT(control->from_ms), TEXT(control->target.name), TEXT(action),
                sql_text_unless_empty(control->sender.text), TEXT(pattern));
    SQL_RUN(store,
            "INSERT INTO controls (target, action, rate, from_ms, until_ms, set_by, reason,"
            " planned_ms, sender, except_urgent, pattern) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            TEXT(control->target.name), TEXT(action),
            TEXT(control->action == CONTROL_THROTTLE ? control->rate.text : NULL),
            INT(control->from_ms), sql_int_unless(control->until_ms, NEVER), TEXT(control->by.text),
            TEXT(control->reason), sql_int_unless(control->planned_ms, 0),
            sql_text_unless_empty(control->sender.text), INT(control->except_urgent),
            TEXT(pattern));
    control->id = sqlite3_last_insert_rowid(store->db);
    controls_erase_patterns(store, control->planned_ms ? control->planned_ms : control->from_ms);
}

void control_lift(struct store *store, int64_t id, int64_t at_ms, const char *by,
                  const char *reason)
{
    SQL_RUN(store, "UPDATE controls SET lifted_ms = ?, lifted_by = ?, lift_reason = ? WHERE id = ?",
            INT(at_ms), TEXT(by), TEXT(reason), INT(id));
    controls_erase_patterns(store, at_ms);
}

void control_mark_taken(struct store *store, int64_t id, bool lifted, int64_t at_ms)
{
    SQL_RUN(store,
            "UPDATE controls SET taken_ms = coalesce(taken_ms, ?1),"
            " lift_taken_ms = coalesce(lift_taken_ms, iif(?2, ?1, NULL)) WHERE id = ?3",
            INT(at_ms), INT(lifted), INT(id));
}

bool control_is_taken(struct store *store, int64_t id)
{
    return SQL_INT(store,
                   "SELECT iif(lifted_by IS NULL, taken_ms, lift_taken_ms) IS NOT NULL"
                   " FROM controls WHERE id = ?",
                   INT(id));
}
