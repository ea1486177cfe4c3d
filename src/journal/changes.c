#include "journal/changes.h"

#include "store/alert_groups.h"
#include "store/outbox.h"

#include <assert.h>

static enum outcome outcome_after(const struct change *end)
{
    return outcome_of_end(end->end.reason, end->facts.queued);
}

void change_write_history(struct recorder *recorder, const struct change *change)
{
    const int64_t id = change->call_id;
    const struct place *place = &change->facts.place;
    switch (change->kind) {
    case CHANGE_ACCEPT:
        recorder_accept(recorder, id, &change->facts, change->at_ms);
        recorder_describe(recorder, &change->accept.details);
        break;
    case CHANGE_SEND:
        recorder_send(recorder, id, place, &change->attempt);
        break;
    case CHANGE_REPLY:
        recorder_reply(recorder, id, place, &change->attempt, change->at_ms);
        break;
    case CHANGE_MERGE:
        recorder_merge(recorder, id, change->merged_into);
        break;
    case CHANGE_PROMOTE:
        recorder_promote(recorder, id);
        break;
    case CHANGE_REVIVE:
        recorder_move(recorder, id, place,
                      (struct move){.from = OUTCOME_DEAD, .to = OUTCOME_WAITING}, change->at_ms);
        break;
    case CHANGE_END:
        recorder_move(recorder, id, place,
                      (struct move){OUTCOME_WAITING, outcome_after(change), change->end},
                      change->at_ms);
        break;
    case CHANGE_PROGRESS:
    case CHANGE_TOKEN:
    case CHANGE_DISCARD:
    case CHANGE_KIND_COUNT:
        break;
    }
}

static int64_t write_accept(const struct change_writer *writer, const struct change *change)
{
    const struct kept_request *kept = change->accept.request;
    /* A queued call that comes without its request is muted. */
    if (change->facts.queued && !kept && change->accept.details.traits.thread)
        alert_group_forget_thread(writer->store, change->accept.details.traits.thread);
    if (!change->facts.queued || !kept)
        return 0;
    outbox_insert(writer->store, change->call_id, kept, &change->accept.details.traits, writer->key,
                  change->at_ms);
    if (kept->alert.state)
        alert_group_note(writer->store, kept->alert.group, kept->alert.state, change->call_id,
                         change->at_ms);
    return (int64_t)request_size(kept->request);
}

static int64_t write_progress(const struct change_writer *writer, const struct change *change)
{
    return outbox_update(writer->store, change->call_id, change->progress.counts,
                         change->progress.last_error);
}

static int64_t write_revive(const struct change_writer *writer, const struct change *change)
{
    alert_group_forget_call(writer->store, change->call_id);
    return outbox_renew(writer->store, change->call_id, change->revival.progress,
                        &change->revival.credential, change->at_ms);
}

static int64_t write_token(const struct change_writer *writer, const struct change *change)
{
    return outbox_set_token(writer->store, change->call_id, change->token_hash);
}

static int64_t write_end(const struct change_writer *writer, const struct change *change)
{
    if (change->end.reason == END_MUTED)
        return 0;
    if (change->facts.queued && change->end.reason != END_DELIVERED)
        alert_group_forget_call(writer->store, change->call_id);
    if (change->end.reason == END_UNREADABLE)
        outbox_stand_in(writer->store, change->call_id, change->at_ms);
    return change->facts.queued && outcome_after(change) != OUTCOME_DEAD
               ? outbox_erase(writer->store, change->call_id)
               : 0;
}

static int64_t discard(struct change_writer *writer, const struct change *change)
{
    struct stored_call call;
    if (!call_find(writer->store, change->call_id, &call) || call.outcome != OUTCOME_DEAD)
        return 0;
    recorder_move(writer->recorder, call.id, &call.facts.place,
                  (struct move){.from = OUTCOME_DEAD, .to = OUTCOME_DROPPED}, change->at_ms);
    writer->discarded += !change->is_notice; /* no order drops a notice as it dies */
    return outbox_erase(writer->store, call.id);
}

typedef int64_t outbox_writer(const struct change_writer *writer, const struct change *change);

int64_t change_write(struct change_writer *writer, const struct change *change)
{
    static outbox_writer *const writers[CHANGE_KIND_COUNT] = {
        [CHANGE_ACCEPT] = write_accept, [CHANGE_PROGRESS] = write_progress,
        [CHANGE_REVIVE] = write_revive, [CHANGE_TOKEN] = write_token,
        [CHANGE_END] = write_end,
    };
    assert(change->kind < CHANGE_KIND_COUNT);
    if (change->kind == CHANGE_DISCARD)
        return discard(writer, change);
    change_write_history(writer->recorder, change);
    return writers[change->kind] ? writers[change->kind](writer, change) : 0;
}
