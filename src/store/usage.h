/*
 * The rollup of quota use. It holds all that happened before one instant, and history is pruned
 * only up to there. What is later is counted from the history when it is read, so the answer is the
 * same however far the rollup has got, and in a file that has none.
 */
#pragma once

#include "store/usage_count.h"

/* The time that the rollup covers. With no rollup, both are the start of the history. */
struct usage_extent {
    int64_t from_ms, to_ms;
};

struct usage_extent usage_extent(struct store *store);

/* Adds about `max_rows` of history from before `until_ms`. Gives whether more is ready. */
bool usage_roll_up(struct store *store, int64_t until_ms, int64_t max_rows);
/* For when the history after `at_ms` has been moved: has it counted again. */
void usage_rewind(struct store *store, int64_t at_ms);
/* Deletes some of what ended before then, and gives whether there may be more. */
bool usage_prune(struct store *store, int64_t before_ms);

/*
 * Gives rows that add up to the use from `from_ms` to before `to_ms`, which are whole minutes, and
 * whole hours where the history has been pruned. Those that are not in the rollup come as hours.
 */
void usage_each(struct store *store, int64_t from_ms, int64_t to_ms,
                void (*visit)(void *context, const struct usage_row *row, bool rolled_up),
                void *context);
/* The rollup's own row for one hour. Its figures are empty if it has none. */
struct usage_figures usage_of_hour(struct store *store, int64_t subject_id, enum quota quota,
                                   int64_t start_ms);
/* Gives false if the record has no space or project with that id. */
bool usage_subject(struct store *store, int64_t subject_id, struct target *target);
