#include "model/merge_estimate.h"

#include "store/waiting_sizes.h"

#include <stdlib.h>

enum {
    MAX_SAMPLED = 2000,
    /* Calls that are searched for those: for one row, and for all rows of a snapshot. */
    MIN_SEARCHED = 100,
    MAX_SEARCHED = 20000,
    SEARCHED_IN_ALL = 400000,
};

struct packed_lane {
    int64_t merges_in_ms; /* NEVER if merging is off */
    struct map open;      /* the size of each group's latest message */
};

struct packing {
    const struct snapshot *snapshot;
    int64_t oldest_ms;
    struct map lanes; /* by place */
    int64_t calls, attempts_now, attempts_if_merged;
    int64_t starts_in_ms;
};

static int64_t merges_in_ms(const struct packing *packing, const struct place *place)
{
    const struct snapshot *snapshot = packing->snapshot;
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++) {
        const struct target target = target_at(kind, place);
        if (snapshot_control(snapshot, CONTROL_MERGE, &target))
            return 0;
    }
    const int64_t after_ms = config_at(snapshot->config, place).merge_after_ms;
    return after_ms == NEVER ? NEVER : max_i64(packing->oldest_ms + after_ms - snapshot->at_ms, 0);
}

static struct packed_lane *lane_of(struct packing *packing, const struct place *place)
{
    struct packed_lane *lane = map_get(&packing->lanes, place, sizeof *place);
    if (!lane) {
        lane = mem_zeroed(sizeof *lane);
        lane->merges_in_ms = merges_in_ms(packing, place);
        map_put(&packing->lanes, place, sizeof *place, lane);
    }
    return lane;
}

/* Gives whether it joins an earlier call's attempt. */
static bool join(const struct config *config, struct packed_lane *lane,
                 const struct waiting_size *call)
{
    if (call->kind == MERGE_NEVER) {
        /* Nothing is gathered past it. */
        if (call->writes)
            map_clear(&lane->open, free);
        return false;
    }
    const struct message_size limits = {
        (int32_t)min_i64(config->merge.max_text_bytes, MAX_MESSAGE_BYTES),
        (int32_t)min_i64(config->merge.max_cards, MAX_MESSAGE_BYTES), MAX_MESSAGE_BYTES};
    const int64_t key[] = {call->group, call->urgent};
    struct message_size *size = map_get(&lane->open, key, sizeof key);
    if (size && (call->kind == MERGE_EDIT || message_size_add(size, call->size, limits)))
        return true;
    if (!size) {
        size = mem_zeroed(sizeof *size);
        map_put(&lane->open, key, sizeof key, size);
    }
    *size = (struct message_size){0};
    message_size_add(size, call->size, limits);
    return false;
}

static void pack(void *context, const struct waiting_size *call)
{
    struct packing *packing = context;
    struct packed_lane *lane = lane_of(packing, &call->place);
    const bool joins = join(packing->snapshot->config, lane, call);
    const bool joins_now = joins && lane->merges_in_ms != NEVER;
    packing->calls++;
    packing->attempts_if_merged += !joins;
    packing->attempts_now += !joins_now;
    if (joins_now)
        packing->starts_in_ms = max_i64(packing->starts_in_ms, lane->merges_in_ms);
}

static void free_lane(void *lane)
{
    map_clear(&((struct packed_lane *)lane)->open, free);
    free(lane);
}

struct merge_estimate merge_estimate_of(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row)
{
    struct packing packing = {.snapshot = snapshot, .oldest_ms = row->lane_status.oldest_ms};
    const int64_t share = SEARCHED_IN_ALL / max_i64(snapshot->backlogged_spaces, 1);
    const struct waiting_search search = {packing.oldest_ms, snapshot->at_ms,
                                          min_i64(max_i64(share, MIN_SEARCHED), MAX_SEARCHED),
                                          min_i64(row->calls[OUTCOME_WAITING], MAX_SAMPLED)};
    if (search.max_found > 1 && packing.oldest_ms)
        waiting_sizes_each(model_store(model), &row->subject, search, pack, &packing);
    map_clear(&packing.lanes, free_lane);
    if (!packing.calls)
        return (struct merge_estimate){1, 1, 0};
    return (struct merge_estimate){(double)packing.calls / (double)packing.attempts_now,
                                   (double)packing.calls / (double)packing.attempts_if_merged,
                                   packing.starts_in_ms};
}
