/* Carrying on from the record after a stop or a crash. */
#include "gateway/state.h"
#include "model/model.h"
#include "model/pacing.h"

#include <stdlib.h>

enum {
    /* No reply may ask for a longer backoff, and only the hourly quota has a longer window. */
    MIN_MEMORY_MS = MS_PER_HOUR,
    /* Every attempt this recent is restored, whatever its quotas. */
    RECENT_MS = 2 * MS_PER_MINUTE,
};

struct recovery {
    struct gateway *gateway;
    struct instant now;
};

static bool restore_attempt(void *context, const struct stored_call *call,
                            const struct stored_attempt *attempt)
{
    const struct recovery *recovery = context;
    const struct instant now = recovery->now;
    const int64_t took_ms = attempt->latency_ms >= 0
                                ? attempt->latency_ms + 1 /* for what rounding lost */
                                : recovery->gateway->config->gateway.timeout_ms;
    const int64_t sent_us = now.us - (now.ms - attempt->sent_ms) * US_PER_MS;
    const struct past_attempt past = {
        .sent_us = min_i64(sent_us, now.us),
        .ended_us = min_i64(sent_us + took_ms * US_PER_MS, now.us),
        .got_through = attempt->status > 0 && attempt->cause == CAUSE_NONE,
        .backoff = attempt->backoff,
    };
    engine_restore(recovery->gateway->engine, &call->facts, &past, now.us);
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
    struct gateway *gateway = recovery->gateway;
    const struct instant now = recovery->now;
    struct controls controls = {0};
    controls_read(gateway->writer, 0, NEVER, &controls);
    pacing_set_controls(gateway->engine, &controls, now.ms, now.us);
    const int64_t recent_ms = max_i64(RECENT_MS, longest_spacing_ms(&controls, now.ms));
    free(controls.list.items);

    int64_t memory_ms =
        max_i64(max_i64(MIN_MEMORY_MS, recent_ms), gateway->config->retry.max_backoff_ms);
    quota_set lasting = 0;
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        const int64_t window_ms = limits_longest_window_ms(gateway->config->limits, quota);
        memory_ms = max_i64(memory_ms, window_ms);
        lasting |= window_ms > MS_PER_MINUTE ? QUOTA_BIT(quota) : 0;
    }
    attempts_each_bearing(gateway->writer, now.ms - memory_ms - RECENT_MS, now.ms - recent_ms,
                          lasting, restore_attempt, recovery);
}

static bool restore_call(void *context, const struct queued_call *queued)
{
    const struct recovery *recovery = context;
    if (queued->call.outcome == OUTCOME_WAITING)
        call_restore(recovery->gateway, queued, recovery->now);
    return true;
}

bool recovery_begin_run(struct gateway *gateway, struct error *error)
{
    struct store *store = gateway->writer;
    store_begin_write(store, true);
    struct recorder *recorder = recorder_new(store);
    const struct record record = record_read(store);
    const struct run last = run_at(store, NEVER);
    gateway->last_call_id = record.last_call_id;
    gateway->sampled_ms = record.history_to_ms;
    gateway->clock = record_clock_start(record.history_to_ms + 1);
    struct recovery recovery = {gateway, gateway_now(gateway)};

    if (last.started_ms && !last.stopped) {
        notice(&gateway->notices, NOTICE_OPERATOR, "the last gateway did not stop cleanly");
        orders_settle_crash(store, recorder, recovery.now.ms);
        engine_distrust_past(gateway->engine, recovery.now.us);
    }
    recorder_flush(recorder);
    recorder_free(recorder);
    restore_past(&recovery);
    const struct selection all = selection_of_all();
    outbox_each(store, &all, restore_call, &recovery);

    model_save_settings(store, recovery.now.ms, gateway->config);
    run_start(store, recovery.now.ms, server_url(gateway->server));
    return store_end(store, error);
}
