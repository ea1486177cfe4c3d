/* How each of the core's changes is written. */
#include "journal/journal.h"

#include "store/alert_groups.h"

typedef int64_t change_writer(struct store *store, struct recorder *recorder,
                              const struct change *change);

static int64_t write_accept(struct store *store, struct recorder *recorder,
                            const struct change *change)
{
    const struct kept_request *kept = change->accept.request;
    recorder_accept(recorder, change->call_id, &change->facts, change->at_ms);
    recorder_describe(recorder, &change->accept.details);
    if (!change->facts.queued || !kept)
        return 0;
    outbox_insert(store, change->call_id, kept, &change->accept.details.traits, change->at_ms);
    if (kept->alert.body)
        alert_group_note(store, kept->alert.group, kept->alert.body, change->call_id,
                         change->at_ms);
    return (int64_t)request_size(kept->request);
}

static int64_t write_attempt(struct store *store, struct recorder *recorder,
                             const struct change *change)
{
    (void)store;
    const struct place *place = &change->facts.place;
    if (change->kind == CHANGE_SEND)
        recorder_send(recorder, change->call_id, place, &change->attempt);
    else
        recorder_reply(recorder, change->call_id, place, &change->attempt, change->at_ms);
    return 0;
}

static int64_t write_progress(struct store *store, struct recorder *recorder,
                              const struct change *change)
{
    (void)recorder;
    return outbox_update(store, change->call_id, change->progress.counts,
                         change->progress.last_error);
}

static int64_t write_merge(struct store *store, struct recorder *recorder,
                           const struct change *change)
{
    (void)store;
    recorder_merge(recorder, change->call_id, change->merged_into);
    return 0;
}

static int64_t write_promote(struct store *store, struct recorder *recorder,
                             const struct change *change)
{
    (void)store;
    recorder_promote(recorder, change->call_id);
    return 0;
}

static int64_t write_revive(struct store *store, struct recorder *recorder,
                            const struct change *change)
{
    recorder_move(recorder, change->call_id, &change->facts.place,
                  (struct move){.from = OUTCOME_DEAD, .to = OUTCOME_WAITING}, change->at_ms);
    outbox_renew(store, change->call_id, change->at_ms);
    return 0;
}

static int64_t write_webhook(struct store *store, struct recorder *recorder,
                             const struct change *change)
{
    (void)recorder;
    return outbox_set_webhook(store, change->call_id, change->webhook);
}

static int64_t write_end(struct store *store, struct recorder *recorder,
                         const struct change *change)
{
    const enum outcome outcome = outcome_of_end(change->end.reason, change->facts.queued);
    recorder_move(recorder, change->call_id, &change->facts.place,
                  (struct move){OUTCOME_WAITING, outcome, change->end}, change->at_ms);
    if (change->end.reason == END_UNREADABLE)
        outbox_stand_in(store, change->call_id, change->at_ms);
    return change->facts.queued && outcome != OUTCOME_DEAD ? outbox_erase(store, change->call_id)
                                                           : 0;
}

int64_t journal_write_change(struct store *store, struct recorder *recorder,
                             const struct change *change)
{
    static change_writer *const writers[CHANGE_KIND_COUNT] = {
        [CHANGE_ACCEPT] = write_accept,   [CHANGE_SEND] = write_attempt,
        [CHANGE_REPLY] = write_attempt,   [CHANGE_PROGRESS] = write_progress,
        [CHANGE_MERGE] = write_merge,     [CHANGE_PROMOTE] = write_promote,
        [CHANGE_REVIVE] = write_revive,   [CHANGE_END] = write_end,
        [CHANGE_WEBHOOK] = write_webhook,
    };
    return writers[change->kind](store, recorder, change);
}
