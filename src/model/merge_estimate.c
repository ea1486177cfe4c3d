/* Packs a sample of the waiting calls into attempts, by the rules of core/merging.c. */
#include "model/merge_estimate.h"

#include "call/sender.h"
#include "store/traffic.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_SAMPLED = 2000,
    /* Calls that are searched for those: for one row, and for all rows of a snapshot. */
    MIN_SEARCHED = 100,
    MAX_SEARCHED = 20000,
    SEARCHED_IN_ALL = 400000,
};

/* In place of a sender's id: the lanes that senders share once they mix. No flood buries a line. */
enum {
    QUIET_SENDERS = -1,
    BACKLOGGED_SENDERS = -2,
};

/* The latest message of one group. */
struct open_message {
    struct message_size size;
    int64_t bars; /* of its lane, when the message was begun */
};

struct packed_lane {
    int64_t calls;
    struct map open;    /* by group and urgency */
    struct map threads; /* a set */
    int64_t bars;       /* writes that go alone; nothing is gathered past them */
};

struct packed_space {
    int64_t calls, senders;
    int64_t slot_ms;
    int64_t attempts; /* so far */
    bool storms;      /* merging has begun */
};

struct packing {
    const struct snapshot *snapshot;
    const struct row *row;
    struct pace pace;
    ARRAY(struct waiting_traits) sample;
    struct map spaces, lanes;
    int64_t attempts_now, attempts_if_merged;
    int64_t backlog_calls, backlog_attempts;
    int64_t obstacles[OBSTACLE_COUNT];
    bool mixes_senders;
};

static int64_t merge_after_ms(struct model *model, const struct snapshot *snapshot,
                              const struct waiting_traits *call)
{
    int64_t after_ms = config_at(snapshot->config, &call->place).merge_after_ms;
    char *sender = NULL;
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        if (control->sender.text[0] && !sender)
            sender = traffic_sender_name(model_store(model), call->sender_id);
        const bool hastens =
            control->action == CONTROL_MERGE ||
            (control->action == CONTROL_THROTTLE && control->sender.text[0] && after_ms != NEVER);
        if (hastens && control_covers(control, &call->place, sender ? sender : ""))
            after_ms = 0;
    }
    free(sender);
    return after_ms;
}

static struct packed_space *space_of(struct packing *packing, const struct place *place)
{
    const struct target name = place_target(place);
    struct packed_space *space = map_get_text(&packing->spaces, name.name);
    if (!space) {
        const struct rate quota =
            limits_get(packing->snapshot->config->limits, &name, QUOTA_SPACE_WRITES);
        space = mem_zeroed(sizeof *space);
        space->slot_ms = llround(MS_PER_S / fmin(rate_per_s(quota), packing->pace.attempts_per_s));
        map_put_text(&packing->spaces, name.name, space);
    }
    return space;
}

static struct packed_lane *lane_of(struct packing *packing, const struct place *place,
                                   int64_t sender_id)
{
    const struct {
        struct place place;
        int64_t sender_id;
    } key = {*place, sender_id};
    _Static_assert(sizeof key == sizeof *place + sizeof sender_id, "padding would be hashed");
    struct packed_lane *lane = map_get(&packing->lanes, &key, sizeof key);
    if (!lane) {
        lane = mem_zeroed(sizeof *lane);
        map_put(&packing->lanes, &key, sizeof key, lane);
    }
    return lane;
}

static void add_to_sample(void *context, const struct waiting_traits *call)
{
    struct packing *packing = context;
    *ARRAY_PUSH(&packing->sample) = *call;
    if (!call->writes)
        return;
    struct packed_space *space = space_of(packing, &call->place);
    space->senders += lane_of(packing, &call->place, call->sender_id)->calls++ == 0;
    space->calls++;
}

/* Puts the call in the latest message of its group, or begins another. */
static struct likeness join(const struct config *config, struct packed_lane *lane,
                            const struct waiting_traits *call)
{
    if (call->kind == MERGE_NEVER) {
        lane->bars += call->writes;
        return (struct likeness){0};
    }
    const struct message_size limits = {
        (int32_t)min_i64(config->merge.max_text_bytes, MAX_MESSAGE_BYTES),
        (int32_t)min_i64(config->merge.max_cards, MAX_MESSAGE_BYTES), MAX_MESSAGE_BYTES};
    const int64_t key[] = {call->group, call->urgent};
    struct open_message *message = map_get(&lane->open, key, sizeof key);
    const struct likeness likeness = {
        .same_thread = map_get(&lane->threads, &call->thread, sizeof call->thread),
        .same_group = message,
        .barred = message && message->bars < lane->bars,
        .fits = message &&
                (call->kind == MERGE_EDIT || message_size_add(&message->size, call->size, limits)),
    };
    if (!likeness.same_thread)
        map_put(&lane->threads, &call->thread, sizeof call->thread, lane);
    if (!message) {
        message = mem_zeroed(sizeof *message);
        map_put(&lane->open, key, sizeof key, message);
    }
    if (!likeness.fits || likeness.barred) {
        *message = (struct open_message){.bars = lane->bars};
        message_size_add(&message->size, call->size, limits);
    }
    return likeness;
}

/* Whether the call will have waited `after_ms` by its turn, or the last call would have to. */
static bool begins_storm(const struct packing *packing, const struct packed_space *space,
                         const struct waiting_traits *call, int64_t after_ms)
{
    const int64_t turn_ms =
        packing->snapshot->at_ms + packing->pace.blocked_ms + space->attempts * space->slot_ms;
    const int64_t calls =
        space->calls * packing->row->calls[OUTCOME_WAITING] / (int64_t)packing->sample.count;
    return turn_ms - call->accepted_ms >= after_ms || (calls - 1) * space->slot_ms >= after_ms;
}

/* A log has no groups, and the first schema had neither groups nor senders. */
static bool has_recorded_traits(const struct snapshot *snapshot, const struct waiting_traits *call)
{
    return !snapshot->present.record.from_logs && (call->group || call->sender_id || !call->queued);
}

static void pack(struct packing *packing, const struct waiting_traits *call, int64_t after_ms)
{
    struct packed_space *space = space_of(packing, &call->place);
    const bool is_on = after_ms != NEVER;
    const bool mixes =
        (space->senders - 1) * space->slot_ms >= max_i64(is_on ? after_ms : 0, SLOW_ROUND_MS);
    struct packed_lane *lane = lane_of(packing, &call->place, call->sender_id);
    const bool is_quiet = lane->calls <= MAX_QUIET_CALLS;
    if (mixes)
        lane = lane_of(packing, &call->place, is_quiet ? QUIET_SENDERS : BACKLOGGED_SENDERS);
    const bool has_company = map_count(&lane->open) || call->kind == MERGE_NEVER;
    const enum merge_obstacle obstacle =
        merge_obstacle_of_call(call, join(packing->snapshot->config, lane, call));
    const bool joins_now = !obstacle && is_on && space->storms;
    space->storms |= is_on && begins_storm(packing, space, call, after_ms);
    space->attempts += !joins_now;
    packing->attempts_now += !joins_now;
    packing->attempts_if_merged += obstacle != OBSTACLE_NONE;
    packing->backlog_calls += !is_quiet;
    packing->backlog_attempts += !is_quiet && !joins_now;
    packing->mixes_senders |= mixes && joins_now;
    if (!has_company || !call->writes || !has_recorded_traits(packing->snapshot, call))
        packing->obstacles[OBSTACLE_NONE]++;
    else
        packing->obstacles[obstacle || is_on ? obstacle : OBSTACLE_OFF]++;
}

/* Once begun, merging goes on until the space has had no backlog for merge.after. */
static bool has_merged_lately(struct model *model, const struct packing *packing, int64_t after_ms)
{
    const struct row *row = packing->row;
    if (after_ms == NEVER || !row->merged || target_kind(&row->subject.target) != TARGET_SPACE)
        return false;
    struct tally before;
    tally_at(model_store(model), &row->subject, packing->snapshot->at_ms - after_ms, &before);
    return before.merged < row->merged;
}

static void pack_sample(struct model *model, struct packing *packing)
{
    int64_t after_ms = NEVER;
    for (size_t i = 0; i < packing->sample.count; i++) {
        const struct waiting_traits *call = &packing->sample.items[i];
        if (i == 0 || call->sender_id != call[-1].sender_id ||
            memcmp(&call->place, &call[-1].place, sizeof call->place) != 0)
            after_ms = merge_after_ms(model, packing->snapshot, call);
        if (i == 0)
            space_of(packing, &call->place)->storms = has_merged_lately(model, packing, after_ms);
        pack(packing, call, after_ms);
    }
}

/* The commonest obstacle, unless a quarter of the calls meet none. */
static enum merge_obstacle main_obstacle(const struct packing *packing)
{
    const int64_t *counts = packing->obstacles;
    enum merge_obstacle most = OBSTACLE_OFF;
    for (enum merge_obstacle obstacle = most; obstacle < OBSTACLE_COUNT; obstacle++)
        if (counts[obstacle] > counts[most])
            most = obstacle;
    const bool many_merge = counts[OBSTACLE_NONE] * 4 >= (int64_t)packing->sample.count;
    return many_merge ? OBSTACLE_NONE : most;
}

static void free_lane(void *value)
{
    struct packed_lane *lane = value;
    map_clear(&lane->open, free);
    map_clear(&lane->threads, NULL);
    free(lane);
}

static double ratio_or(int64_t calls, int64_t attempts, double otherwise)
{
    return attempts ? (double)calls / (double)attempts : otherwise;
}

struct merge_estimate merge_estimate_of(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row, struct pace pace)
{
    struct packing packing = {.snapshot = snapshot, .row = row, .pace = pace};
    const int64_t share = SEARCHED_IN_ALL / max_i64(snapshot->spaces_with_several, 1);
    const struct waiting_search search = {row->lane_status.oldest_ms, snapshot->at_ms,
                                          min_i64(max_i64(share, MIN_SEARCHED), MAX_SEARCHED),
                                          min_i64(row->calls[OUTCOME_WAITING], MAX_SAMPLED)};
    if (search.max_found > 1 && search.from_ms)
        waiting_traits_each(model_store(model), &row->subject, search, add_to_sample, &packing);
    pack_sample(model, &packing);
    const int64_t calls = (int64_t)packing.sample.count;
    const double now = ratio_or(calls, packing.attempts_now, 1);
    const struct merge_estimate estimate = {
        .now = now,
        .if_merged = ratio_or(calls, packing.attempts_if_merged, 1),
        .in_backlogs = ratio_or(packing.backlog_calls, packing.backlog_attempts, now),
        .mixes_senders = packing.mixes_senders,
        .obstacle = main_obstacle(&packing),
    };
    map_clear(&packing.lanes, free_lane);
    map_clear(&packing.spaces, free);
    free(packing.sample.items);
    return estimate;
}

enum merge_obstacle merge_obstacle_at(struct model *model, const struct target *target,
                                      int64_t at_ms)
{
    struct snapshot snapshot = {0};
    struct error error;
    store_begin_read(model_store(model));
    const struct row *row =
        snapshot_skim(model, at_ms, &snapshot, &error) ? snapshot_find(&snapshot, target) : NULL;
    const enum merge_obstacle obstacle =
        row ? merge_estimate_of(model, &snapshot, row, (struct pace){0, INFINITY}).obstacle
            : OBSTACLE_NONE;
    snapshot_release(&snapshot);
    return store_end(model_store(model), &error) ? obstacle : OBSTACLE_NONE;
}
