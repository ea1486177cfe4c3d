/* What the gateway does by the clock: sampling, expiry, and looking for operators' changes. */
#include "base/loop.h"
#include "gateway/state.h"
#include "store/record.h"

enum {
    POLL_US = 40 * US_PER_MS,
};

static void survey_lane(void *context, const struct place *place,
                        const struct lane_status *lane_status)
{
    struct gateway *gateway = context;
    struct entry *entry =
        journal_add(gateway->journal, ENTRY_SURVEY, gateway->sampled_ms, URGENCY_NONE);
    entry->survey.place = *place;
    entry->survey.lane_status = *lane_status;
}

struct entry *ticks_sample(struct gateway *gateway, int64_t at_ms)
{
    const struct instant now = gateway_now(gateway);
    gateway->sampled_ms = max_i64(gateway->sampled_ms + 1, at_ms);
    if (!journal_is_full(gateway->journal))
        engine_survey(gateway->engine, now.us, now.ms, survey_lane, gateway);
    struct entry *entry =
        journal_add(gateway->journal, ENTRY_SAMPLE, gateway->sampled_ms, URGENCY_PROMPT);
    entry->sample.clock_ahead_ms = gateway->clock_ahead_ms;
    entry->sample.keep_ms = gateway->config->history.keep_ms;
    entry->sample.keep_dead_ms = gateway->config->retry.keep_dead_ms;
    entry->sample.last = gateway->phase == PHASE_CLOSING;
    return entry;
}

static void arm_tick(struct gateway *gateway)
{
    const int64_t step_us = SAMPLE_STEP_MS * US_PER_MS;
    loop_wait(gateway->tick, step_us - (clock_steady_us() + gateway->clock.offset_us) % step_us);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gateway *gateway = context;
    const int64_t now_ms = gateway_now(gateway).ms, step_ms = now_ms - now_ms % SAMPLE_STEP_MS;
    if (step_ms > gateway->sampled_ms) {
        const bool clock_moved =
            record_clock_follow_wall(&gateway->clock, &gateway->clock_ahead_ms);
        calls_expire(gateway);
        ticks_sample(gateway, step_ms);
        if (clock_moved)
            operators_obey(gateway, true);
    }
    admission_sweep(&gateway->admission, now_ms);
    notices_sum_up(&gateway->notices, now_ms);
    dispatch(gateway);
    arm_tick(gateway);
}

static void on_poll(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gateway *gateway = context;
    if (store_changed(gateway->reader))
        operators_obey(gateway, false);
}

static void on_wake(evutil_socket_t fd, short what, void *gateway)
{
    (void)fd, (void)what;
    dispatch(gateway);
}

void ticks_start(struct gateway *gateway)
{
    gateway->wake = mem_checked(event_new(gateway->base, -1, 0, on_wake, gateway));
    gateway->tick = mem_checked(event_new(gateway->base, -1, 0, on_tick, gateway));
    gateway->poll = mem_checked(event_new(gateway->base, -1, EV_PERSIST, on_poll, gateway));
    loop_wait(gateway->wake, 0);
    loop_wait(gateway->poll, POLL_US);
    arm_tick(gateway);
}
