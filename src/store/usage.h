/*
 * The rollup of quota use. The rollup covers all use before one instant, and history is pruned only
 * up to that instant. Later use is counted from the history on each read, so the answer does not
 * depend on how far the rollup has got.
 */
#pragma once

#include "store/usage_count.h"

/* The time that the rollup covers. With no rollup, both ends are the start of the history. */
struct usage_extent {
    int64_t from_ms, to_ms;
};

struct usage_extent usage_extent(struct store *store);

/* Rolls up about `max_rows` of history from before `until_ms`. Returns whether more is ready. */
bool usage_roll_up(struct store *store, int64_t until_ms, int64_t max_rows);
/* Rewinds the rollup, so that history which was moved after `at_ms` is counted again. */
void usage_rewind(struct store *store, int64_t at_ms);
/* Deletes some rollup rows that ended before `before_ms`. Returns whether more may remain. */
bool usage_prune(struct store *store, int64_t before_ms);

/*
 * Visits rows that add up to the use from `from_ms` to before `to_ms`. Both instants are whole
 * minutes, or whole hours where history is pruned. Use beyond the rollup comes in hourly rows.
 */
void usage_each(struct store *store, int64_t from_ms, int64_t to_ms,
                void (*visit)(void *context, const struct usage_row *row, bool rolled_up),
                void *context);
/* Returns the rollup's figures for one hour, which are empty if the hour has no row. */
struct usage_figures usage_of_hour(struct store *store, int64_t subject_id, enum quota quota,
                                   int64_t start_ms);
/* Returns false if the record has no space or project with that id. */
bool usage_subject(struct store *store, int64_t subject_id, struct target *target);
