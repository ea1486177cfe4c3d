#include "store/prune.h"

#include "base/clock.h"
#include "store/gaps.h"
#include "store/history.h"
#include "store/late_changes.h"
#include "store/order_ids.h"
#include "store/record.h"
#include "store/rows.h"
#include "store/usage.h"

#define USAGE_KEEP_MS (400 * (int64_t)MS_PER_DAY)

enum {
    ROWS_PER_STEP = 2000,
    SUBJECTS_PER_STEP = 200,
    /* Passes in each `keep`, so that history is kept at most 2% too long. */
    PASSES_PER_KEEP = 50,
};

/* A dead call's took_ms ends at its death, but the call stays in the queue until dropped. */
#define ENDED_CALLS                                                                                \
    "(SELECT id FROM calls WHERE id >= ?1 AND id < ?2 AND outcome NOT IN (0, 3)"                   \
    " AND accepted_ms + took_ms < ?3 AND (outcome != 4 OR NOT EXISTS"                              \
    " (SELECT 1 FROM deaths WHERE call_id = calls.id AND ended_ms >= ?3)))"

static bool prune_calls(struct store *store, struct pruning *pruning)
{
    static const char *const deletions[] = {
        "DELETE FROM attempts WHERE (sent_ms, call_id) IN (SELECT a.sent_ms, a.call_id"
        " FROM calls c CROSS JOIN attempts a ON " IS_DELIVERY " WHERE c.id IN " ENDED_CALLS ")",
        "DELETE FROM attempts WHERE " IS_UNSUCCESSFUL " AND call_id IN " ENDED_CALLS,
        "UPDATE senders SET call_count = call_count - pruned FROM (SELECT sender_id, count(*) AS "
        "pruned"
        " FROM calls WHERE id IN " ENDED_CALLS " GROUP BY sender_id) WHERE id = sender_id",
        "DELETE FROM senders WHERE call_count = 0 AND id IN"
        " (SELECT sender_id FROM calls WHERE id IN " ENDED_CALLS ")",
        "DELETE FROM deaths WHERE call_id IN " ENDED_CALLS,
        "DELETE FROM calls WHERE id IN " ENDED_CALLS,
    };
    const int64_t first_id =
        SQL_INT(store, "SELECT min(id) FROM calls WHERE id >= ?", INT(pruning->call_id));
    const int64_t end_id = min_i64(first_id + ROWS_PER_STEP, call_id_at(store, pruning->before_ms));
    if (!first_id || first_id >= end_id)
        return false;
    for (size_t i = 0; i < sizeof deletions / sizeof *deletions; i++)
        SQL_RUN(store, deletions[i], INT(first_id), INT(end_id), INT(pruning->before_ms));
    pruning->call_id = end_id;
    return true;
}

/* Each subject keeps its last sample before the cut, which carries its counters over. */
static bool prune_samples(struct store *store, struct pruning *pruning, int64_t before_ms)
{
    int64_t room = ROWS_PER_STEP;
    for (int i = 0; i < SUBJECTS_PER_STEP && room > 0; i++) {
        const int64_t id =
            SQL_INT(store, "SELECT min(id) FROM subjects WHERE id > ?", INT(pruning->subject_id));
        if (!id)
            return false;
        room -= SQL_RUN(store,
                        "DELETE FROM samples WHERE subject_id = ?1 AND at_ms <"
                        " (SELECT max(at_ms) FROM (SELECT at_ms FROM samples WHERE subject_id = ?1"
                        "  AND at_ms <= ?2 ORDER BY at_ms LIMIT ?3 + 1))",
                        INT(id), INT(before_ms), INT(room));
        if (room > 0)
            pruning->subject_id = id;
    }
    return true;
}

static void prune_small_tables(struct store *store, int64_t before_ms)
{
    /* A pause puts off expiry, so keep the pause as long as any call that waited through it. */
    SQL_RUN(store,
            "DELETE FROM controls WHERE coalesce(lifted_ms, until_ms) < min(?1,"
            " coalesce((SELECT oldest_ms FROM subjects WHERE name = 'all'), ?1))",
            INT(before_ms));
    SQL_RUN(store, "DELETE FROM orders WHERE done_ms < ?", INT(before_ms));
    SQL_RUN(store, "DELETE FROM runs WHERE seen_ms < ? AND id < (SELECT max(id) FROM runs)",
            INT(before_ms));
    SQL_RUN(store, "DELETE FROM settings WHERE from_ms < ?",
            INT(settings_version(store, before_ms)));
}

static bool prune_history(struct store *store, struct pruning *pruning, int64_t keep_ms,
                          int64_t now_ms)
{
    if (!pruning->before_ms) {
        if (now_ms - pruning->began_ms < min_i64(keep_ms / PASSES_PER_KEEP, MS_PER_HOUR))
            return false;
        const int64_t due_ms = gaps_discount(store, now_ms - keep_ms);
        const int64_t before_ms = min_i64(due_ms, usage_extent(store).to_ms);
        if (!SQL_RUN(store, "UPDATE record SET history_from_ms = ?1 WHERE history_from_ms < ?1",
                     INT(before_ms)))
            return false;
        /* A pass that the rollup cuts short is followed by another at once. */
        *pruning =
            (struct pruning){.before_ms = before_ms, .began_ms = before_ms < due_ms ? 0 : now_ms};
        prune_small_tables(store, before_ms);
        gaps_prune(store, before_ms);
    }

    /* Samples stay longer, so that rates and quota use are right at the very start of history. */
    const int64_t margin_ms = min_i64(keep_ms, MS_PER_HOUR);
    if (prune_calls(store, pruning) ||
        late_changes_prune(store, pruning->before_ms, ROWS_PER_STEP) ||
        prune_samples(store, pruning, pruning->before_ms - margin_ms) ||
        usage_prune(store, pruning->before_ms - max_i64(USAGE_KEEP_MS - keep_ms, 0)))
        return true;
    pruning->before_ms = 0;
    return false;
}

bool prune_step(struct store *store, struct pruning *pruning, int64_t keep_ms, int64_t now_ms)
{
    /* Whole minutes are cheapest. Rows after history_to_ms may still be in the recorder. */
    const int64_t due_ms = max_i64((now_ms / MS_PER_MINUTE - 1) * MS_PER_MINUTE, now_ms - keep_ms);
    const int64_t written_ms = record_read(store).history_to_ms;
    const bool rolling = usage_roll_up(store, min_i64(due_ms, written_ms), 2 * ROWS_PER_STEP);
    const bool has_ids = order_ids_prune(store, ROWS_PER_STEP);
    return prune_history(store, pruning, keep_ms, now_ms) || rolling || has_ids;
}
