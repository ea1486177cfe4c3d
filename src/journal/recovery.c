#include "journal/recovery.h"

#include "base/clock.h"
#include "store/record.h"
#include "store/tally.h"

#include <stdlib.h>

enum {
    /* No reply may ask for a longer backoff, and only the hourly quota has a longer window. */
    MIN_MEMORY_MS = MS_PER_HOUR,
    /* Every attempt this recent is restored, whatever its quotas. */
    RECENT_MS = 2 * MS_PER_MINUTE,
};

struct recovery {
    struct store *store;
    struct core *core;
    const struct config *config;
    struct instant now;
    struct controls controls;
    int64_t jump_ms;      /* of the clock since the last run, which ages no call and no attempt */
    struct map withdrawn; /* calls that were answered 503, by id */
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
            .sender = control->sender,
            .action = control->action,
            .except_urgent = control->except_urgent,
            .throttle = control->throttle,
            .from_us = now.us + (control->from_ms - now.ms) * US_PER_MS,
            .until_us = end_ms == NEVER ? NEVER : now.us + (end_ms - now.ms) * US_PER_MS,
        };
    }
    engine_set_controls(core_engine(core), converted.items, converted.count, now.us);
    free(converted.items);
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
    engine_restore(core_engine(recovery->core), &call->facts, call->details.sender.text, &past,
                   now.us);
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

static bool restore_call(void *context, const struct queued_call *queued)
{
    struct recovery *recovery = context;
    const int64_t *id = &queued->call.id;
    core_restore(recovery->core, queued, map_get(&recovery->withdrawn, id, sizeof *id),
                 recovery->jump_ms);
    return true;
}

static bool abandon_call(void *core, const struct stored_call *relayed)
{
    core_abandon(core, relayed);
    return true;
}

static void read_withdrawn(struct recovery *recovery)
{
    struct call_ids ids = {0};
    disk_read_withdrawn(store_path(recovery->store), &ids);
    for (size_t i = 0; i < ids.list.count; i++) {
        const int64_t id = ids.list.items[i];
        if (!map_get(&recovery->withdrawn, &id, sizeof id))
            map_put(&recovery->withdrawn, &id, sizeof id, recovery);
        core_skip_ids(recovery->core, id); /* so that the note can never mean another call */
    }
    free(ids.list.items);
}

bool recovery_load(struct store *store, struct core *core, struct journal *journal,
                   const struct config *config, struct error *error)
{
    struct recovery recovery = {store, core, config, .now = core_now(core)};
    read_withdrawn(&recovery);
    store_begin_read(store);
    core_skip_ids(core, record_read(store).last_call_id);
    recovery.jump_ms = run_jump_since_ms(store, recovery.now.ms);
    const struct run last = run_at(store, NEVER);
    if (last.started_ms && !last.stopped) {
        engine_distrust_past(core_engine(core), recovery.now.us);
        calls_each_held(store, abandon_call, core);
    }
    recovery_read_controls(store, last.seen_ms, &recovery.controls);
    recovery_set_controls(core, &recovery.controls);
    restore_past(&recovery);
    struct selection waiting = selection_of_all();
    waiting.waiting_only = true;
    outbox_each(store, &waiting, restore_call, &recovery);
    const bool loaded = store_end(store, error);
    core_settle(core);

    free(recovery.controls.list.items);
    map_clear(&recovery.withdrawn, NULL);
    return loaded && journal_flush(journal, error);
}
