#include "gateway/ticks.h"

#include "base/loop.h"
#include "base/timestamp.h"
#include "gateway/notifying.h"
#include "gateway/storage.h"
#include "journal/orders.h"
#include "journal/recovery.h"
#include "model/control_effect.h"
#include "store/record.h"
#include "store/reloads.h"

#include <stdlib.h>

enum {
    POLL_US = 50 * US_PER_MS,
    MAX_EXPIRED_AT_ONCE = 200,
};

void ticks_sample(struct gateway *gateway, int64_t at_ms)
{
    /* What holds a lane is known only once the lane has been tried. */
    core_advance(gateway->core);
    const struct heartbeat heartbeat = {
        .clock_ahead_ms = gateway->clock_ahead_ms,
        .keep_ms = gateway->config->history.keep_ms,
        .reserve_bytes = storage_reserve_bytes(gateway->storage),
        .destinations = destinations_states(gateway->destinations),
        .lacking_keys = gateway->lacking_keys,
        .last = gateway->phase == PHASE_CLOSING,
        .synced = storage_take_probe(gateway->storage) || gateway->phase == PHASE_CLOSING,
    };
    gateway->sampled_ms = max_i64(gateway->sampled_ms + 1, at_ms);
    journal_add_sample(gateway->journal, gateway->sampled_ms, &heartbeat);
}

static void log_control(struct gateway *gateway, const struct control *control, bool lifted)
{
    const char *reason = lifted ? control->lift_reason : control->reason;
    const struct phrase span =
        lifted || control->until_ms == NEVER
            ? phrase_of("%s", lifted ? " lifted" : "")
            : phrase_of(" for %s", duration_exact(control->until_ms - control->from_ms).text);
    const bool is_planned = !lifted && control->from_ms > gateway->clock.latest_ms + MS_PER_S;
    notice(
        &gateway->notices, NOTICE_OPERATOR, "%s%s%s on %s%s%s%s%s by %s%s%s",
        control_action_name(control->action), control->rate.text[0] ? " to " : "",
        control->rate.text,
        sender_within(&control->sender, notice_title(gateway->config, &control->target).text).text,
        control_exception(control), is_planned ? " from " : "",
        is_planned ? timestamp_utc(control->from_ms).text : "", span.text,
        lifted ? control->lifted_by.text : control->by.text, *reason ? ": " : "", reason);
}

/* Marks new controls as taken, and returns whether any control was new. */
static bool mark_taken(struct gateway *gateway, const struct controls *controls, int64_t now_ms)
{
    bool any = false;
    for (size_t i = 0; i < controls->list.count; i++) {
        const struct control *control = &controls->list.items[i];
        const bool lifted = control->lifted_by.text[0];
        if ((lifted ? control->lift_taken_ms : control->taken_ms) != NEVER)
            continue;
        any = true;
        log_control(gateway, control, lifted);
        journal_add_control_taken(gateway->journal, control->id, lifted, now_ms);
    }
    return any;
}

/* Reads the controls if they have changed, or in any case unless `reread_from_ms` is NEVER. */
static void obey_controls(struct gateway *gateway, int64_t reread_from_ms)
{
    struct controls controls = {0};
    struct error unreadable; /* the next poll brings another try */
    store_begin_read(gateway->reader);
    const int64_t recent_ms = gateway->clock.latest_ms - MS_PER_MINUTE;
    const int64_t edition = controls_edition(gateway->reader, recent_ms);
    const bool changed = reread_from_ms != NEVER || edition != gateway->controls_edition;
    if (changed)
        recovery_read_controls(gateway->reader, min_i64(reread_from_ms, recent_ms - MS_PER_HOUR),
                               &controls);
    if (store_end(gateway->reader, &unreadable) && changed) {
        gateway->controls_edition = edition;
        recovery_set_controls(gateway->core, &controls);
        mutes_set(&gateway->mutes, &controls, gateway->clock.latest_ms);
        /* So that whoever sees the change taken also sees its effect. */
        if (mark_taken(gateway, &controls, gateway_now(gateway).ms))
            ticks_sample(gateway, gateway_now(gateway).ms);
    }
    free(controls.list.items);
}

void ticks_obey_controls(struct gateway *gateway)
{
    obey_controls(gateway, NEVER);
}

static void obey_reloads(struct gateway *gateway)
{
    struct error unreadable; /* the next poll brings another try */
    store_begin_read(gateway->reader);
    const int64_t asked = reloads_read(gateway->reader).asked;
    if (!store_end(gateway->reader, &unreadable) || asked <= gateway->reloads_answered)
        return;
    gateway->reloads_answered = asked;
    struct error refusal = {"it has no settings file"};
    const bool taken = gateway->reloader && gateway->reloader(gateway->reloader_context, &refusal);
    journal_add_reload_answer(gateway->journal, asked, taken ? NULL : refusal.message,
                              gateway_needs_restart(gateway));
}

static void step_orders(struct gateway *gateway)
{
    struct order done;
    orders_step(gateway->reader, gateway->core, gateway->journal,
                gateway->clock.latest_ms - gateway->config->retry.keep_dead_ms, &done);
    gateway->has_order_step = journal_has_order_step(gateway->journal);
    if (!done.id)
        return;
    notice(&gateway->notices, NOTICE_OPERATOR, "queue %s on %s by %s%s%s",
           order_action_name(done.action),
           notice_title(gateway->config, &done.selection.target).text, done.by.text,
           *done.reason ? ": " : "", done.reason);
    ticks_sample(gateway, gateway_now(gateway).ms);
}

/* A post waits behind all that is unwritten, so the next slice waits for a commit. */
static void expire(struct gateway *gateway)
{
    gateway->more_to_expire =
        journal_is_full(gateway->journal) || core_expire(gateway->core, MAX_EXPIRED_AT_ONCE);
}

void ticks_work_on_queue(struct gateway *gateway)
{
    if (gateway->more_to_expire && journal_status(gateway->journal)->health == JOURNAL_WORKING)
        expire(gateway);
    if (gateway->has_order_step && !journal_has_order_step(gateway->journal))
        step_orders(gateway);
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
    storage_watch(gateway->storage);
    if (step_ms > gateway->sampled_ms && gateway->phase != PHASE_CLOSING) {
        const bool clock_moved =
            record_clock_follow_wall(&gateway->clock, &gateway->clock_ahead_ms);
        expire(gateway);
        ticks_sample(gateway, step_ms);
        if (!storage_is_stalled(gateway->storage)) {
            late_spaces_check(gateway->late_spaces, gateway->config);
            lacking_keys_review(&gateway->lacking_keys, gateway->keyring);
        }
        if (clock_moved)
            obey_controls(gateway, step_ms - MS_PER_HOUR);
    }
    if (gateway->phase == PHASE_SERVING)
        notifying_tick(gateway);
    admission_sweep(&gateway->admission, now_ms);
    notices_sum_up(&gateway->notices, now_ms);
    gateway_advance(gateway);
    arm_tick(gateway);
}

/* The gateway's own commits count as changes, so this looks at least twice a second. */
static void on_poll(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gateway *gateway = context;
    if (storage_is_stalled(gateway->storage) || !store_changed(gateway->reader))
        return;
    obey_reloads(gateway);
    obey_controls(gateway, NEVER);
    step_orders(gateway);
    gateway_advance(gateway);
}

static void on_wake(evutil_socket_t fd, short what, void *gateway)
{
    (void)fd, (void)what;
    gateway_advance(gateway);
}

void ticks_start(struct gateway *gateway)
{
    gateway->wake = mem_checked(event_new(gateway->base, -1, 0, on_wake, gateway));
    gateway->tick = mem_checked(event_new(gateway->base, -1, 0, on_tick, gateway));
    gateway->poll = mem_checked(event_new(gateway->base, -1, EV_PERSIST, on_poll, gateway));
    loop_wait(gateway->poll, POLL_US);
    arm_tick(gateway);
    expire(gateway);
    step_orders(gateway);
    obey_controls(gateway, 0);
}
