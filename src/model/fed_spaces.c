#include "model/fed_spaces.h"

#include "store/backlog.h"
#include "store/history.h"

#include <stdlib.h>

enum {
    LATEST_CALLS = 1000,
    /* A project with less than one in so many of a space's calls takes its turns and is gone. */
    SMALLEST_SHARE = 4,
};

struct space_calls {
    int64_t own_calls, all_calls;
};

struct counting {
    int64_t project_id;
    struct map shares; /* by the id of the space's subject */
};

static void count_call(void *context, const struct brief_call *call)
{
    struct counting *counting = context;
    const int64_t *space_id = &call->origin.space_id;
    struct space_calls *share = map_get(&counting->shares, space_id, sizeof *space_id);
    if (!share) {
        share = mem_zeroed(sizeof *share);
        map_put(&counting->shares, space_id, sizeof *space_id, share);
    }
    share->own_calls += call->origin.project_id == counting->project_id;
    share->all_calls++;
}

/* No tally says which spaces are a project's, so the latest calls that wait must tell. */
static void keep_those_of(struct store *store, const struct snapshot *snapshot, int64_t project_id,
                          struct fed_spaces *fed)
{
    const struct backlog_part latest = {
        .at_ms = snapshot->at_ms,
        .from_ms = snapshot_minute_from_ms(snapshot),
        .after_id = call_id_at(store, snapshot->at_ms + 1) - 1 - LATEST_CALLS,
        .max_calls = LATEST_CALLS,
    };
    struct counting counting = {.project_id = project_id};
    backlog_each_waiting(store, &latest, count_call, &counting);
    size_t kept = 0;
    for (size_t i = 0; i < fed->list.count; i++) {
        const int64_t *space_id = &fed->list.items[i].row->subject.id;
        const struct space_calls *share = map_get(&counting.shares, space_id, sizeof *space_id);
        if (share && share->own_calls * SMALLEST_SHARE >= share->all_calls)
            fed->list.items[kept++] = fed->list.items[i];
    }
    fed->list.count = kept;
    map_clear(&counting.shares, free);
}

struct fed_spaces fed_spaces_find(struct model *model, const struct snapshot *snapshot,
                                  const struct row *feeder)
{
    struct fed_spaces fed = {0};
    for (size_t i = 0; feeder->offered_per_min && i < snapshot->spaces.list.count; i++) {
        const struct row *space = &snapshot->spaces.list.items[i];
        if (space->backlogged && space->offered_per_min)
            *ARRAY_PUSH(&fed.list) = (struct fed_space){.row = space};
    }
    if (fed.list.count && feeder->calls[OUTCOME_WAITING] < snapshot->totals.calls[OUTCOME_WAITING])
        keep_those_of(model_store(model), snapshot, feeder->subject.id, &fed);
    return fed;
}
