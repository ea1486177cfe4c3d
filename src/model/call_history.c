#include "model/call_history.h"

#include "store/orders.h"

#include <inttypes.h>
#include <stdlib.h>

struct telling {
    struct call_history *history;
    int64_t at_ms;
    struct store *store;
    struct run run;
    bool has_bearer; /* and is still in the outbox */
};

/* Keeps the steps in the order of their times. */
static struct call_step *tell(struct telling *telling, int64_t at_ms, bool went_wrong,
                              struct sentence what)
{
    if (at_ms > telling->at_ms)
        return NULL;
    struct call_step *step = ARRAY_PUSH(&telling->history->steps);
    for (; step > telling->history->steps.items && step[-1].at_ms > at_ms; step--)
        step[0] = step[-1];
    *step = (struct call_step){.at_ms = at_ms, .went_wrong = went_wrong, .what = what};
    return step;
}

static bool tell_attempt(void *context, const struct stored_call *call,
                         const struct stored_attempt *recorded)
{
    struct telling *telling = context;
    if (recorded->sent_ms > telling->at_ms)
        return false;
    const struct stored_call *own = &telling->history->call;
    const bool is_own = call->id == own->id;
    if (!is_own && (recorded->sent_ms < own->accepted_ms || recorded->sent_ms > own->ended_ms))
        return true;
    const struct stored_attempt attempt = attempt_as_of(recorded, telling->at_ms, &telling->run);
    const bool failed = attempt.status == 0 || attempt.status >= 300;
    const struct phrase latency = attempt.latency_ms < 0
                                      ? phrase_of("%s", "")
                                      : phrase_of(" (%" PRId64 " ms)", attempt.latency_ms);
    telling->history->tries++;
    if (failed)
        telling->history->last_error = sentence_of("%s", attempt_result(&attempt).text);
    const struct phrase whose =
        is_own ? phrase_of("%s", "") : phrase_of(" of call %" PRId64, call->id);
    struct call_step *step = tell(telling, attempt.sent_ms, failed,
                                  sentence_of("try %d%s%s: %s", (int)attempt.number, whose.text,
                                              latency.text, attempt_story(&attempt).text));
    step->attempt_of = call->id;
    step->attempt = attempt;
    step->attempt.detail = NULL;
    step->result = attempt_result(&attempt);
    return true;
}

/* Orders are carried out one at a time, so it was the one under way when the call ended. */
static struct sentence drop_story(const struct telling *telling, int64_t dropped_ms)
{
    const struct stored_call *call = &telling->history->call;
    struct sentence story = sentence_of("dropped");
    struct orders orders = {0};
    orders_read(telling->store, call->accepted_ms, dropped_ms, false, &orders);
    for (size_t i = 0; i < orders.list.count; i++) {
        const struct order *order = &orders.list.items[i];
        const struct selection *selection = &order->selection;
        const bool covers = call->id >= selection->first_id && call->id <= selection->last_id &&
                            target_covers(&selection->target, &call->facts.place);
        if (order->action != ORDER_DROP || !covers)
            continue;
        if (order->done_ms >= dropped_ms || order->counts.in_flight)
            story = sentence_of("dropped by %s%s%s", order->by.text, order->reason[0] ? ": " : "",
                                order->reason);
    }
    free(orders.list.items);
    return story;
}

/* An attempt in the same millisecond came after it. */
static void tell_retry(struct telling *telling, int64_t at_ms)
{
    struct call_step *step = tell(telling, at_ms, false, sentence_of("retried"));
    if (step && step > telling->history->steps.items && step[-1].attempt_of &&
        step[-1].at_ms == at_ms) {
        const struct call_step attempt = step[-1];
        step[-1] = *step;
        *step = attempt;
    }
}

static bool tell_death(void *context, const struct stored_call *call, const struct death *death)
{
    struct telling *telling = context;
    /* A call's own end is its last death, unless it was retried after that. */
    const bool dropped = call->outcome == OUTCOME_DROPPED && call->ended_ms <= death->died_ms;
    const bool needs_token =
        telling->has_bearer && death->status == 401 && death->ended_ms == NEVER;
    const struct sentence cure =
        needs_token ? sentence_of("; give it a fresh bearer token with 'queue retry %" PRId64
                                  " --token-file FILE'",
                                  call->id)
                    : (struct sentence){""};
    tell(telling, death->died_ms, true,
         sentence_of("dead: %s%s", death_story(death).text, cure.text));
    if (dropped)
        tell(telling, death->ended_ms, false, drop_story(telling, death->ended_ms));
    else
        tell_retry(telling, death->ended_ms);
    if (death->died_ms <= telling->at_ms)
        telling->history->outcome = death->ended_ms > telling->at_ms ? OUTCOME_DEAD
                                    : dropped                        ? OUTCOME_DROPPED
                                                                     : OUTCOME_WAITING;
    return true;
}

static bool take_last_error(void *context, const struct queued_call *queued)
{
    struct call_history *history = context;
    /* The words are those of the latest try, which a past instant may not have reached. */
    if (queued->last_error[0] &&
        (history->last_error.text[0] || history->outcome == OUTCOME_DEAD) &&
        queued->progress.tries <= history->tries)
        history->last_error = sentence_of("%s", queued->last_error);
    return false;
}

/* A mute's pattern is not kept, so of several that cover the call the newest is named. */
static struct sentence mute_story(const struct telling *telling)
{
    const struct stored_call *call = &telling->history->call;
    struct sentence story = sentence_of("muted");
    struct controls controls = {0};
    controls_read(telling->store, call->accepted_ms, call->accepted_ms, &controls);
    for (size_t i = 0; i < controls.list.count; i++) {
        const struct control *mute = &controls.list.items[i];
        if (mute->action == CONTROL_MUTE &&
            control_covers(mute, &call->facts.place, call->details.sender.text))
            story = sentence_of("muted by %s%s%s", mute->by.text, mute->reason[0] ? ": " : "",
                                mute->reason);
    }
    free(controls.list.items);
    return story;
}

static struct sentence end_story(const struct telling *telling)
{
    const struct stored_call *call = &telling->history->call;
    if (call->failure == END_MUTED)
        return mute_story(telling);
    if (call->outcome == OUTCOME_DROPPED)
        return drop_story(telling, call->ended_ms);
    if (call->failure != END_NONE)
        return sentence_of("%s (%s)", outcome_name(call->outcome), end_reason_name(call->failure));
    return sentence_of("%s", outcome_name(call->outcome));
}

static struct sentence merge_story(const struct stored_call *call)
{
    if (!call->merged_into)
        return (struct sentence){""};
    if (call->merged_into == call->id)
        return sentence_of("with later calls into one message, which this call carries");
    return sentence_of("into one message with call %" PRId64 ", which carries it",
                       call->merged_into);
}

void call_history_read(struct model *model, int64_t call_id, int64_t at_ms,
                       struct call_history *history)
{
    struct store *store = model_store(model);
    const struct stored_call *call = &history->call;
    *history = (struct call_history){.steps = history->steps};
    history->steps.count = 0;
    history->found = call_find(store, call_id, &history->call) && call->accepted_ms <= at_ms;
    if (!history->found)
        return;

    struct telling telling = {history, at_ms, store, run_at(store, at_ms), false};
    struct selection selection = selection_of_all();
    selection.first_id = selection.last_id = call_id;
    telling.has_bearer = outbox_has_bearer(store, call_id);
    tell(&telling, call->accepted_ms, false,
         sentence_of("accepted, to be %s", call->facts.queued ? "queued" : "relayed"));
    attempts_of_call(store, call_id, tell_attempt, &telling);
    if (call->merged_into && call->merged_into != call_id)
        attempts_of_call(store, call->merged_into, tell_attempt, &telling);
    deaths_of_call(store, call_id, tell_death, &telling);
    if (history->outcome == OUTCOME_WAITING && call->ended_ms <= at_ms) {
        history->outcome = call->outcome;
        tell(&telling, call->ended_ms, call->outcome == OUTCOME_FAILED, end_story(&telling));
    }
    if (strcmp(call->facts.method, "spaces.messages.create") == 0)
        history->merged = merge_story(call);
    else if (call->merged_into && call->merged_into != call_id)
        history->replaced = sentence_of("by call %" PRId64 ", a later edit", call->merged_into);
    if (history->outcome == OUTCOME_DELIVERED && call->message_name.text[0])
        history->name =
            sentence_of("spaces/%s/messages/%s", call->facts.place.space, call->message_name.text);

    outbox_each(store, &selection, take_last_error, history);
}
