#include "model/backlog.h"

#include "store/outbox.h"

#include <inttypes.h>

enum {
    MAX_OF_EACH_KIND = 500,
    /* With a filter. It keeps a frame quick behind a backlog of a million. */
    MAX_SEARCHED = 20000,
};

struct listing {
    struct model *model;
    const struct snapshot *snapshot;
    const char *filter;
    struct backlog *backlog;
    int64_t unseen, room, searches_left;
};

static bool call_matches(const struct listing *listing, const struct stored_call *call,
                         enum outcome outcome)
{
    const struct target space = call_target(call);
    const struct target project = target_at(TARGET_PROJECT, &call->facts.place);
    return target_matches(listing->model, listing->snapshot, &space, listing->filter) ||
           strcasestr(project.name, listing->filter) ||
           strcasestr(call->facts.method, listing->filter) ||
           strcasecmp(outcome_name(outcome), listing->filter) == 0;
}

static bool list_call(void *context, const struct stored_call *call, const struct death *death)
{
    struct listing *listing = context;
    if (call_matches(listing, call, death ? OUTCOME_DEAD : OUTCOME_WAITING)) {
        *ARRAY_PUSH(&listing->backlog->list) =
            (struct listed_call){*call, death, death ? *death : (struct death){0}};
        listing->room--;
    }
    const bool full = listing->room == 0 || --listing->searches_left == 0;
    listing->backlog->partial |= --listing->unseen > 0 && full;
    return listing->unseen > 0 && !full;
}

static bool list_waiting_call(void *context, const struct stored_call *call)
{
    return list_call(context, call, NULL);
}

/* A filter that names spaces need look no further back than the oldest call of those. */
static int64_t search_start_ms(const struct listing *listing)
{
    const struct snapshot *snapshot = listing->snapshot;
    int64_t oldest_ms = NEVER;
    for (size_t i = 0; listing->filter[0] && i < snapshot->spaces.list.count; i++) {
        const struct row *row = &snapshot->spaces.list.items[i];
        if (row->calls[OUTCOME_WAITING] &&
            target_matches(listing->model, snapshot, &row->subject.target, listing->filter))
            oldest_ms = min_i64(oldest_ms, row->lane_status.oldest_ms);
    }
    const bool must_narrow = snapshot->totals.calls[OUTCOME_WAITING] > MAX_SEARCHED;
    listing->backlog->partial |= must_narrow;
    return (must_narrow && oldest_ms < NEVER ? oldest_ms : snapshot->totals.lane_status.oldest_ms) -
           MS_PER_S;
}

void backlog_read(struct model *model, const struct snapshot *snapshot, const char *filter,
                  struct backlog *backlog)
{
    const int64_t at_ms = snapshot->at_ms, *calls = snapshot->totals.calls;
    const struct listing fresh = {model, snapshot,         filter,      backlog,
                                  0,     MAX_OF_EACH_KIND, MAX_SEARCHED};
    backlog->list.count = 0;
    backlog->partial = false;

    struct listing dead = fresh, waiting = fresh;
    dead.unseen = calls[OUTCOME_DEAD];
    waiting.unseen = calls[OUTCOME_WAITING];
    if (dead.unseen)
        deaths_up_to(model_store(model), at_ms, at_ms, list_call, &dead);
    if (waiting.unseen)
        calls_waiting_at(model_store(model), search_start_ms(&waiting), at_ms, list_waiting_call,
                         &waiting);
}

struct telling {
    struct call_history *history;
    int64_t at_ms;
};

/* Keeps the steps in the order of their times. */
static void tell(struct telling *telling, int64_t at_ms, bool went_wrong, struct sentence what)
{
    if (at_ms > telling->at_ms)
        return;
    struct call_step *step = ARRAY_PUSH(&telling->history->steps);
    for (; step > telling->history->steps.items && step[-1].at_ms > at_ms; step--)
        step[0] = step[-1];
    *step = (struct call_step){at_ms, went_wrong, what};
}

static bool tell_attempt(void *context, const struct stored_call *call,
                         const struct stored_attempt *recorded)
{
    (void)call;
    struct telling *telling = context;
    if (recorded->sent_ms > telling->at_ms)
        return false;
    const struct stored_attempt attempt = attempt_as_of(recorded, telling->at_ms);
    const bool failed = attempt.status == 0 || attempt.status >= 300;
    const struct phrase latency = attempt.latency_ms < 0
                                      ? phrase_of("%s", "")
                                      : phrase_of(" (%" PRId64 " ms)", attempt.latency_ms);
    telling->history->tries++;
    if (failed)
        telling->history->last_error = sentence_of("%s", attempt_result(&attempt).text);
    tell(telling, attempt.sent_ms, failed,
         sentence_of("try %d%s: %s", (int)attempt.number, latency.text,
                     attempt_story(&attempt).text));
    return true;
}

static bool tell_death(void *context, const struct stored_call *call, const struct death *death)
{
    struct telling *telling = context;
    /* A call's own end is its last death, unless it was retried after that. */
    const bool dropped = call->outcome == OUTCOME_DROPPED && call->ended_ms <= death->died_ms;
    tell(telling, death->died_ms, true, sentence_of("dead: %s", death_story(death).text));
    tell(telling, death->ended_ms, false, sentence_of(dropped ? "dropped" : "retried"));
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

    struct telling telling = {history, at_ms};
    tell(&telling, call->accepted_ms, false,
         sentence_of("accepted, to be %s", call->facts.queued ? "queued" : "relayed"));
    attempts_of_call(store, call_id, tell_attempt, &telling);
    deaths_of_call(store, call_id, tell_death, &telling);
    if (history->outcome == OUTCOME_WAITING && call->ended_ms <= at_ms) {
        history->outcome = call->outcome;
        tell(&telling, call->ended_ms, call->outcome == OUTCOME_FAILED,
             sentence_of("%s", outcome_name(call->outcome)));
    }

    struct selection selection = selection_of_all();
    selection.first_id = selection.last_id = call_id;
    outbox_each(store, &selection, take_last_error, history);
}
