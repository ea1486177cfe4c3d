#include "journal/recovery.h"

#include "base/clock.h"
#include "store/record.h"
#include "store/settings.h"
#include "store/tally.h"

#include <stdlib.h>

enum {
    /* No reply may ask for a longer backoff, and only the hourly quota has a longer window. */
    MIN_MEMORY_MS = MS_PER_HOUR,
    /* Every attempt this recent is restored, whatever its quotas. */
    RECENT_MS = 2 * MS_PER_MINUTE,
    /* A gateway whose database works sends for no longer after its last heartbeat on disk. */
    MAX_UNRECORDED_MS = MS_PER_MINUTE,
};

struct recovery {
    struct store *store;
    struct core *core;
    struct journal *journal;
    const struct config *config;
    struct instant now;
    struct controls controls;
    int64_t jump_ms; /* of the clock since the last run, which ages no call and no attempt */

    /* After a crash: */
    struct config *last_config; /* else NULL */
    int64_t last_seen_ms;
    bool database_failed;
    struct map unanswered; /* calls whose last attempt has no reply, by id */
    struct map withdrawn;  /* calls that were answered 503, by id */
};

void recovery_read_controls(struct store *store, int64_t since_ms, struct controls *controls)
{
    const struct target all = target_of(TARGET_ALL, "");
    struct tally tally;
    subject_find(store, &all, &tally);
    const int64_t oldest_ms = tally.lane_status.oldest_ms;
    controls_read(store, oldest_ms ? min_i64(oldest_ms, since_ms) : since_ms, NEVER, controls);
}

void recovery_set_controls(struct core *core, const struct controls *controls)
{
    const struct instant now = core_now(core);
    ARRAY(struct engine_control) converted = {0};
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct control *control = &controls->list.items[i];
        const int64_t end_ms = control_end_ms(control);
        *ARRAY_PUSH(&converted) = (struct engine_control){
            .id = control->id,
            .target = control->target,
            .action = control->action,
            .throttle = control->throttle,
            .from_us = now.us + (control->from_ms - now.ms) * US_PER_MS,
            .until_us = end_ms == NEVER ? NEVER : now.us + (end_ms - now.ms) * US_PER_MS,
        };
    }
    engine_set_controls(core_engine(core), converted.items, converted.count, now.us);
    free(converted.items);
}

struct saved_call recovery_saved_call(const struct queued_call *queued)
{
    const struct stored_call *call = &queued->call;
    return (struct saved_call){call->id,          call->accepted_ms, queued->queued_ms,
                               call->merged_into, &call->facts,      &call->details,
                               queued->progress};
}

static void remember(struct map *ids, int64_t id)
{
    if (!map_get(ids, &id, sizeof id))
        map_put(ids, &id, sizeof id, ids);
}

static bool restore_attempt(void *context, const struct stored_call *call,
                            const struct stored_attempt *attempt)
{
    struct recovery *recovery = context;
    const struct instant now = recovery->now;
    const int64_t took_ms = attempt->latency_ms >= 0
                                ? attempt->latency_ms + 1 /* for what rounding lost */
                                : recovery->config->gateway.timeout_ms;
    const int64_t sent_us = now.us - (now.ms - recovery->jump_ms - attempt->sent_ms) * US_PER_MS;
    const struct past_attempt past = {
        .sent_us = min_i64(sent_us, now.us),
        .ended_us = min_i64(sent_us + took_ms * US_PER_MS, now.us),
        .got_through = attempt->status > 0 && attempt->cause == CAUSE_NONE,
        .backoff = attempt->backoff,
    };
    engine_restore(core_engine(recovery->core), &call->facts, &past, now.us);
    return true;
}

static bool note_unanswered(void *context, const struct stored_call *call,
                            const struct stored_attempt *attempt)
{
    (void)attempt;
    remember(&((struct recovery *)context)->unanswered, call->id);
    return true;
}

/* A throttle bears on its next call for as long as the space between two. */
static int64_t longest_spacing_ms(const struct controls *controls, int64_t now_ms)
{
    int64_t longest_ms = 0;
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct rate rate = controls->list.items[i].throttle.rate;
        if (rate.count && control_end_ms(&controls->list.items[i]) > now_ms)
            longest_ms = max_i64(longest_ms, rate.window_ms / rate.count);
    }
    return longest_ms;
}

static void restore_past(struct recovery *recovery)
{
    const int64_t now_ms = recovery->now.ms - recovery->jump_ms;
    const int64_t recent_ms = max_i64(RECENT_MS, longest_spacing_ms(&recovery->controls, now_ms));
    int64_t memory_ms =
        max_i64(max_i64(MIN_MEMORY_MS, recent_ms), recovery->config->retry.max_backoff_ms);
    quota_set lasting = 0;
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        const int64_t window_ms = limits_longest_window_ms(recovery->config->limits, quota);
        memory_ms = max_i64(memory_ms, window_ms);
        lasting |= window_ms > MS_PER_MINUTE ? QUOTA_BIT(quota) : 0;
    }
    attempts_each_bearing(recovery->store, now_ms - memory_ms - RECENT_MS, now_ms - recent_ms,
                          lasting, restore_attempt, recovery);
}

/* While a place is paused nothing goes, and while it merges every attempt is recorded first. */
static int64_t unrecorded_ms(const struct recovery *recovery, const struct place *place)
{
    if (config_at(recovery->last_config, place).merge_after_ms != NEVER)
        return 0;
    int64_t from_ms = recovery->last_seen_ms;
    for (size_t i = 0; i < recovery->controls.list.count; i++) {
        const struct control *control = &recovery->controls.list.items[i];
        if (control->action != CONTROL_THROTTLE && target_covers(&control->target, place) &&
            max_i64(control->taken_ms, control->from_ms) <= recovery->last_seen_ms)
            from_ms = max_i64(from_ms, control_end_ms(control));
    }
    return min_i64(recovery->now.ms - from_ms,
                   recovery->database_failed ? NEVER : MAX_UNRECORDED_MS);
}

/*
 * A message that the last gateway sent and did not record must keep its requestId, and so must not
 * be merged. Such messages are the first of their lane, and no more than its quota let through.
 */
static int64_t count_unrecorded(void *context, const struct place *place, quota_set quotas)
{
    const struct recovery *recovery = context;
    const struct limits *limits = recovery->last_config->limits;
    const struct target space = target_at(TARGET_SPACE, place);
    const struct target project = target_at(TARGET_PROJECT, place);
    const enum quota quota =
        limits_charged(limits, place->space, quotas) & QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES)
            ? QUOTA_SPACE_IMPORT_WRITES
            : QUOTA_SPACE_WRITES;
    struct rate rate = limits_get(limits, &space, quota);
    limits_get_own(limits, &project, quota, &rate);
    const int64_t span_ms = unrecorded_ms(recovery, place);
    return span_ms > 0 ? (span_ms / rate.window_ms + 1) * rate.count : 0;
}

static bool restore_call(void *context, const struct queued_call *queued)
{
    struct recovery *recovery = context;
    const struct stored_call *call = &queued->call;
    struct saved_call saved = recovery_saved_call(queued);
    saved.queued_ms += recovery->jump_ms;
    saved.progress.drop_wanted |= map_get(&recovery->withdrawn, &call->id, sizeof call->id) != NULL;
    if (call->details.traits.kind == MERGE_MESSAGE && !call->merged_into && !saved.progress.doubt &&
        map_get(&recovery->unanswered, &call->id, sizeof call->id)) {
        saved.progress.doubt = DOUBT_UNDER_ID;
        journal_add_change(recovery->journal, &(struct change){.kind = CHANGE_PROGRESS,
                                                               .call_id = call->id,
                                                               .progress.counts = saved.progress});
    }
    core_restore(recovery->core, &saved);
    return true;
}

static bool end_relayed(void *context, const struct stored_call *call)
{
    const struct recovery *recovery = context;
    journal_add_change(recovery->journal, &(struct change){.kind = CHANGE_END,
                                                           .call_id = call->id,
                                                           .at_ms = recovery->now.ms,
                                                           .facts = call->facts,
                                                           .end.reason = END_UNKNOWN});
    return true;
}

static void face_crash(struct recovery *recovery, int64_t last_seen_ms)
{
    struct config *last = config_new();
    settings_load(recovery->store, NEVER, last);
    engine_distrust_past(core_engine(recovery->core), recovery->now.us);
    calls_each_held(recovery->store, end_relayed, recovery);
    /* With no requestIds, each attempt at a message was recorded first. */
    if (!last->retry.add_request_id) {
        config_free(last);
        return;
    }
    recovery->last_config = last;
    recovery->last_seen_ms = last_seen_ms;
    attempts_each_unanswered(recovery->store,
                             last_seen_ms - last->gateway.timeout_ms - MS_PER_MINUTE,
                             note_unanswered, recovery);
}

static void read_note(struct recovery *recovery)
{
    struct call_ids ids = {0};
    recovery->database_failed = disk_read_note(store_path(recovery->store), &ids);
    for (size_t i = 0; i < ids.list.count; i++) {
        remember(&recovery->withdrawn, ids.list.items[i]);
        core_skip_ids(recovery->core,
                      ids.list.items[i]); /* so that the note can never mean another */
    }
    free(ids.list.items);
}

bool recovery_load(struct store *store, struct core *core, struct journal *journal,
                   const struct config *config, struct error *error)
{
    struct recovery recovery = {store, core, journal, config, .now = core_now(core)};
    read_note(&recovery);
    store_begin_read(store);
    core_skip_ids(core, record_read(store).last_call_id);
    recovery.jump_ms = run_jump_since_ms(store, recovery.now.ms);
    const struct run last = run_at(store, NEVER);
    if (last.started_ms && !last.stopped)
        face_crash(&recovery, last.seen_ms);
    recovery_read_controls(store, last.seen_ms, &recovery.controls);
    recovery_set_controls(core, &recovery.controls);
    restore_past(&recovery);
    outbox_each_waiting(store, restore_call, &recovery);
    const bool loaded = store_end(store, error);
    core_settle(core);
    if (recovery.last_config)
        core_doubt_unrecorded(core, count_unrecorded, &recovery);

    free(recovery.controls.list.items);
    config_free(recovery.last_config);
    map_clear(&recovery.unanswered, NULL);
    map_clear(&recovery.withdrawn, NULL);
    return loaded && journal_flush(journal, error);
}
