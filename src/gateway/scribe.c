#include "gateway/scribe.h"

#include "base/clock.h"
#include "model/model.h"
#include "store/controls.h"

enum {
    /* Callers of queued calls wait behind it. */
    MAX_PRUNING_US = 25 * US_PER_MS,
};

static void write_accept(struct scribe *scribe, struct entry *entry)
{
    recorder_accept(scribe->recorder, entry->id, &entry->accept.facts, entry->at_ms);
    if (entry->accept.facts.queued)
        outbox_insert(scribe->store, entry->id, entry->accept.request, entry->at_ms);
}

static void write_attempt(struct scribe *scribe, struct entry *entry)
{
    if (entry->kind == ENTRY_SEND)
        recorder_send(scribe->recorder, entry->id, &entry->attempt.place, &entry->attempt.attempt);
    else
        recorder_reply(scribe->recorder, entry->id, &entry->attempt.place, &entry->attempt.attempt,
                       entry->at_ms);
    if (entry->attempt.in_outbox)
        outbox_update(scribe->store, entry->id, entry->attempt.progress, entry->attempt.last_error);
}

static void write_end(struct scribe *scribe, struct entry *entry)
{
    recorder_move(scribe->recorder, entry->id, &entry->end.place, entry->end.move, entry->at_ms);
    if (entry->end.queued && entry->end.move.to == OUTCOME_DELIVERED)
        outbox_erase(scribe->store, entry->id);
}

static void write_survey(struct scribe *scribe, struct entry *entry)
{
    recorder_survey(scribe->recorder, &entry->survey.place, &entry->survey.lane_status,
                    entry->at_ms);
}

static void write_sample(struct scribe *scribe, struct entry *entry)
{
    const int64_t at_ms = entry->at_ms;
    orders_drop_long_dead(scribe->store, scribe->recorder, at_ms - entry->sample.keep_dead_ms,
                          at_ms);
    recorder_sample(scribe->recorder, at_ms);
    run_beat(scribe->store, at_ms, entry->sample.clock_ahead_ms, entry->sample.last);

    const int64_t until_us = clock_steady_us() + MAX_PRUNING_US;
    while (prune_step(scribe->store, &scribe->pruning, entry->sample.keep_ms, at_ms) &&
           clock_steady_us() < until_us)
        continue;
}

static void write_control_taken(struct scribe *scribe, struct entry *entry)
{
    control_mark_taken(scribe->store, entry->id, entry->control_lifted, entry->at_ms);
}

static void write_order(struct scribe *scribe, struct entry *entry)
{
    struct order_work *work = entry->order;
    work->revived.list.count = 0;
    order_carry_out(scribe->store, scribe->recorder, &work->order, &work->withdrawn, entry->at_ms,
                    &work->revived);
}

static void write_settings(struct scribe *scribe, struct entry *entry)
{
    model_save_settings(scribe->store, entry->at_ms, entry->settings);
}

static void (*const writers[ENTRY_KIND_COUNT])(struct scribe *scribe, struct entry *entry) = {
    [ENTRY_ACCEPT] = write_accept,
    [ENTRY_SEND] = write_attempt,
    [ENTRY_REPLY] = write_attempt,
    [ENTRY_END] = write_end,
    [ENTRY_SURVEY] = write_survey,
    [ENTRY_SAMPLE] = write_sample,
    [ENTRY_CONTROL_TAKEN] = write_control_taken,
    [ENTRY_ORDER] = write_order,
    [ENTRY_SETTINGS] = write_settings,
};

bool scribe_commit(struct scribe *scribe, struct entry *entries, size_t count, bool synced,
                   struct error *error)
{
    store_begin_write(scribe->store, synced);
    if (!scribe->recorder)
        scribe->recorder = recorder_new(scribe->store);
    for (size_t i = 0; i < count; i++)
        writers[entries[i].kind](scribe, &entries[i]);
    recorder_flush(scribe->recorder);
    if (store_end(scribe->store, error))
        return true;
    scribe_release(scribe);
    return false;
}

void scribe_release(struct scribe *scribe)
{
    recorder_free(scribe->recorder);
    *scribe = (struct scribe){.store = scribe->store};
}
