#include "model/diagnosis.h"

#include "model/events.h"
#include "model/held_senders.h"
#include "model/timers.h"
#include "store/failures.h"
#include "store/urgent.h"

#include <assert.h>
#include <inttypes.h>

enum {
    /* Calls that are searched for an urgent one, shared among the spaces with a backlog. */
    SEARCHED_FOR_URGENT = 20000,
    MIN_SEARCHED_FOR_URGENT = 200,
};

/* Finds the row's latest rate limit or fault. */
struct failure_search {
    int64_t at_ms;
    enum cause cause;
    struct phrase what;
    int64_t aside_id; /* of the call, if it had been set aside for its 500s */
    bool has_ended;
};

/* The row that is being put into words. */
struct explanation {
    struct model *model;
    const struct snapshot *snapshot;
    const struct row *row;
    struct failure_search failure;
    struct held_senders senders;
    /* The calls of the sender's control that decides the outlook, if it holds only some. */
    const struct held_calls *slowest;
};

/* "its pause" for the row's own, else "the pause on all". */
static struct sentence owned(const struct explanation *explanation, const char *what,
                             const struct target *owner)
{
    if (target_equals(owner, &explanation->row->subject.target))
        return sentence_of("its %s", what);
    return sentence_of("the %s on %s", what,
                       snapshot_title(explanation->model, explanation->snapshot, owner));
}

static struct sentence name_control(const struct explanation *explanation,
                                    const struct control *control)
{
    return control->sender.text[0]
               ? restraint_title(explanation->model, explanation->snapshot, control)
               : owned(explanation, control_action_name(control->action), &control->target);
}

static struct sentence describe_control(const struct explanation *explanation,
                                        const struct control *control)
{
    return sentence_of("%s (%s%s%sby %s%s%s)", name_control(explanation, control).text,
                       control->except_urgent ? "except urgent calls, " : "", control->rate.text,
                       control->rate.text[0] ? ", " : "", control->by.text,
                       control->reason[0] ? ": " : "", control->reason);
}

/* The pause or throttle that holds the row's slowest calls, else its oldest; or NULL. */
static const struct control *blocking_control(const struct explanation *explanation)
{
    const struct row *row = explanation->row;
    const struct hold *hold = &row->lane_status.hold;
    const struct control *pause = row_control(explanation->snapshot, row, CONTROL_PAUSE);
    if (explanation->slowest)
        return explanation->slowest->control;
    if (pause && !row_is_excepted(row, pause))
        return pause;
    if (hold->of_sender)
        return explanation->senders.held.count ? explanation->senders.held.items[0].control : NULL;
    return hold->kind == HOLD_THROTTLE
               ? snapshot_control(explanation->snapshot, CONTROL_THROTTLE, &hold->owner)
               : NULL;
}

static struct sentence describe_blocker(const struct explanation *explanation, enum outlook outlook,
                                        bool brief)
{
    const struct snapshot *snapshot = explanation->snapshot;
    const struct row *row = explanation->row;
    const struct hold *hold = &row->lane_status.hold;
    const struct control *control = blocking_control(explanation);

    const bool too_high =
        control && control == row->throttle && row_throttle_excess(snapshot, row).text[0];
    if (control && !too_high)
        return brief ? name_control(explanation, control) : describe_control(explanation, control);
    if (snapshot->gap)
        return sentence_of("%s", "");
    /* An export withholds whom a control named. */
    if (hold->of_sender && (hold->kind == HOLD_PAUSE || hold->kind == HOLD_THROTTLE))
        return sentence_of("a sender's %s", hold->kind == HOLD_PAUSE ? "pause" : "throttle");
    const bool waits_for_itself =
        hold->kind == HOLD_NONE || (hold->kind == HOLD_BACKOFF && hold->quota == QUOTA_NONE);
    if (explanation->failure.aside_id && !explanation->failure.has_ended && waits_for_itself)
        return sentence_of("the retries of call %" PRId64, explanation->failure.aside_id);
    if (hold->kind == HOLD_NONE ||
        (outlook == OUTLOOK_UNKNOWN && hold->kind == HOLD_QUOTA && !row->faulted_ms))
        return sentence_of("%s", row->backlogged ? "a call that Google has not answered" : "");
    if (hold->kind == HOLD_BACKOFF)
        return owned(explanation, "backoff", &hold->owner);
    if (hold->kind == HOLD_LEARNED) {
        const struct sentence limit = owned(explanation, "learned limit", &hold->owner);
        return row->lane_status.learned_per_hour && !brief
                   ? sentence_of("%s (%s)", limit.text, row_learned_limit(row).text)
                   : limit;
    }
    if (hold->quota == QUOTA_NONE || brief)
        return owned(explanation, "quota", &hold->owner);
    const struct phrase quota = phrase_of("%s quota", quota_info(hold->quota)->name);
    return sentence_of(
        "%s (%s)", owned(explanation, quota.text, &hold->owner).text,
        rate_format(limits_get(snapshot->config->limits, &hold->owner, hold->quota)).text);
}

static struct phrase describe_prospect(const struct snapshot *snapshot, struct forecast forecast)
{
    if (forecast.outlook == OUTLOOK_DRAINING)
        return phrase_of("clear in %s", duration_brief(forecast.clear_in_ms).text);
    if (forecast.outlook == OUTLOOK_STALLED && forecast.attempts_per_s > 0 &&
        !forecast.restraint_id)
        return phrase_of("not clear before a planned pause");
    return phrase_of("%s", forecast.outlook == OUTLOOK_GROWING   ? "growing"
                           : forecast.outlook == OUTLOOK_UNKNOWN ? "time to clear unknown"
                           : snapshot->silent ? "the gateway runs but cannot record"
                           : snapshot->gap    ? "no gateway is running"
                                              : "until resumed");
}

static struct phrase describe_merging(struct forecast forecast)
{
    const bool merges = forecast.calls_per_attempt > 1 && !forecast.obstacle;
    return forecast.merged_in_ms
               ? phrase_of("; merged, about %s", duration_brief(forecast.merged_in_ms).text)
               : phrase_of("%s", merges ? ", merging" : "");
}

/* NULL unless the control is a sender's, and holds only some of the waiting calls. */
static const struct held_calls *part_held_by(const struct explanation *explanation,
                                             int64_t control_id)
{
    for (size_t i = 0; i < explanation->senders.held.count; i++) {
        const struct held_calls *held = &explanation->senders.held.items[i];
        if (held->control->id == control_id &&
            held->calls < explanation->row->calls[OUTCOME_WAITING])
            return held;
    }
    return NULL;
}

/* The calls that the slowest control holds neither itself nor by their conversation. */
static struct sentence describe_rest(const struct explanation *explanation)
{
    const struct row *row = explanation->row;
    const struct control *restraint = explanation->slowest->control;
    int64_t calls = row->calls[OUTCOME_WAITING] - explanation->slowest->calls;
    for (size_t i = 0; i < explanation->senders.blocked.count; i++)
        calls -= explanation->senders.blocked.items[i].control == restraint;
    if (calls <= 0)
        return sentence_of("%s", "");
    const struct forecast forecast =
        forecast_beside(explanation->model, explanation->snapshot, row, restraint->id, calls);
    struct explanation place = *explanation;
    place.slowest = NULL;
    const struct sentence blocker = row->lane_status.hold.of_sender && !row->pause
                                        ? sentence_of("%s", "")
                                        : describe_blocker(&place, forecast.outlook, false);
    return sentence_of("%s, %s%s%s%s", count_of(calls, "other call").text,
                       describe_prospect(explanation->snapshot, forecast).text,
                       describe_merging(forecast).text, blocker.text[0] ? ": held by " : "",
                       blocker.text);
}

/* Whether the row is held in one space, and has more calls waiting than that space has. */
static bool has_calls_beyond_hold(const struct explanation *explanation,
                                  const struct control *control)
{
    const struct row *row = explanation->row;
    const struct target *owner = control ? &control->target : &row->lane_status.hold.owner;
    const struct row *space = *owner->name && target_kind(owner) == TARGET_SPACE
                                  ? snapshot_find(explanation->snapshot, owner)
                                  : NULL;
    return space && space->calls[OUTCOME_WAITING] < row->calls[OUTCOME_WAITING];
}

/* What follows the count and the age of the waiting calls. */
static struct sentence describe_hold(const struct explanation *explanation,
                                     const struct diagnosis *diagnosis)
{
    const char *prospect = diagnosis->prospect.text, *blocker = diagnosis->blocker.text;
    const struct phrase merging = describe_merging(diagnosis->forecast);
    const struct held_calls *slowest = explanation->slowest;
    if (slowest)
        return sentence_of("; %" PRId64 " of them %s%s: held by %s", slowest->calls, prospect,
                           slowest->control->action == CONTROL_PAUSE ? "" : merging.text, blocker);
    const struct control *control = blocking_control(explanation);
    const struct held_calls *part = control ? part_held_by(explanation, control->id) : NULL;
    if (part)
        return sentence_of(", %s%s: %" PRId64 " held by %s", prospect, merging.text, part->calls,
                           blocker);
    const char *joint =
        has_calls_beyond_hold(explanation, control) ? ": the oldest is held by " : ": held by ";
    return sentence_of(", %s%s%s%s", prospect, merging.text, *blocker ? joint : "", blocker);
}

static struct sentence describe_obstacle(const struct explanation *explanation,
                                         const struct forecast *forecast)
{
    const char *words = merge_obstacle_words(forecast->obstacle);
    if (target_equals(&forecast->backlog, &explanation->row->subject.target))
        return sentence_of("cannot merge: %s", words);
    return sentence_of(
        "cannot merge in %s: %s",
        snapshot_title(explanation->model, explanation->snapshot, &forecast->backlog), words);
}

static void describe_waiting(struct explanation *explanation, struct diagnosis *diagnosis)
{
    const struct row *row = explanation->row;
    diagnosis->forecast = forecast_of(explanation->model, explanation->snapshot, row);
    explanation->slowest = part_held_by(explanation, diagnosis->forecast.restraint_id);
    diagnosis->prospect = describe_prospect(explanation->snapshot, diagnosis->forecast);
    diagnosis->blocker = describe_blocker(explanation, diagnosis->forecast.outlook, false);
    diagnosis->brief_blocker = describe_blocker(explanation, diagnosis->forecast.outlook, true);
    /* A call that is merely on its way is not held up. */
    if (diagnosis->blocker.text[0] || explanation->snapshot->gap)
        diagnosis->findings[FINDING_HELD] =
            sentence_of("%" PRId64 " waiting, oldest %s%s", row->calls[OUTCOME_WAITING],
                        duration_brief(row_oldest_age_ms(explanation->snapshot, row)).text,
                        describe_hold(explanation, diagnosis).text);
    if (explanation->slowest)
        diagnosis->findings[FINDING_REST] = describe_rest(explanation);
    if (diagnosis->forecast.obstacle)
        diagnosis->findings[FINDING_UNMERGED] =
            describe_obstacle(explanation, &diagnosis->forecast);
}

/* The sender's control that holds the most calls, beside the one in the first finding. */
static struct sentence describe_held_sender(const struct explanation *explanation)
{
    const struct control *blocker = blocking_control(explanation);
    const struct held_calls *most = NULL;
    for (size_t i = 0; i < explanation->senders.held.count; i++) {
        const struct held_calls *held = &explanation->senders.held.items[i];
        assert(held->control);
        if (!(blocker && blocker->id == held->control->id) && (!most || held->calls > most->calls))
            most = held;
    }
    return most ? sentence_of("%s held by %s", count_of(most->calls, "call").text,
                              describe_control(explanation, most->control).text)
                : sentence_of("%s", "");
}

static struct sentence describe_blocked_calls(const struct explanation *explanation)
{
    const struct blocked_call *first = explanation->senders.blocked.items;
    if (!first)
        return sentence_of("%s", "");
    const size_t others = explanation->senders.blocked.count - 1;
    return sentence_of("call %" PRId64 " from %s waits %s%s", first->id, first->sender.text,
                       blocked_call_story(explanation->model, explanation->snapshot, first).text,
                       others ? phrase_of("; %zu more wait likewise", others).text : "");
}

/* An urgent call that is merely on its way is not worth a line. */
static struct sentence describe_waiting_urgent(const struct explanation *explanation)
{
    const struct row *row = explanation->row;
    const struct lane_status *status = &row->lane_status;
    if (!status->urgent_waiting || !(row->backlogged || explanation->senders.held.count))
        return sentence_of("%s", "");
    return sentence_of(
        "%s waiting, oldest %s", count_of(status->urgent_waiting, "urgent call").text,
        duration_brief(max_i64(explanation->snapshot->at_ms - status->oldest_urgent_ms, 0)).text);
}

static struct sentence describe_muted_calls(const struct row *row)
{
    return sentence_of("%s muted in the last minute", count_of(row->muted_per_min, "call").text);
}

static bool tell_urgent_call(void *story, const struct stored_call *call)
{
    *(struct sentence *)story =
        sentence_of("an urgent call went first, after %s",
                    duration_brief(call->ended_ms - call->accepted_ms).text);
    return false;
}

/* The latest to be delivered before an older call that still waits in the space. */
static struct sentence describe_urgent_call(const struct explanation *explanation)
{
    const struct snapshot *snapshot = explanation->snapshot;
    const struct row *row = explanation->row;
    const struct urgent_search search = {
        .space_id = row->subject.id,
        .from_ms = row->lane_status.oldest_ms + 1,
        .at_ms = snapshot->at_ms,
        .max_searched = max_i64(SEARCHED_FOR_URGENT / max_i64(snapshot->backlogged_spaces, 1),
                                MIN_SEARCHED_FOR_URGENT),
    };
    struct sentence story = {""};
    urgent_each_delivered(model_store(explanation->model), search, tell_urgent_call, &story);
    return story;
}

/* Only a call that is set aside backs off alone although it has a space's quota. */
static bool was_set_aside(const struct stored_attempt *attempt)
{
    return attempt->status == 500 && attempt->backoff.duration_ms &&
           attempt->backoff.quota == QUOTA_NONE && quotas_in_scope(attempt->quotas, SCOPE_SPACE);
}

static bool find_failure(void *context, const struct stored_call *call,
                         const struct stored_attempt *attempt)
{
    struct failure_search *search = context;
    if (attempt->sent_ms + attempt->latency_ms > search->at_ms)
        return true;
    search->cause = attempt->cause;
    search->what = attempt_result(attempt);
    search->aside_id = was_set_aside(attempt) ? call->id : 0;
    search->has_ended = call->ended_ms <= search->at_ms;
    return false;
}

static struct sentence describe_retries(const struct explanation *explanation)
{
    const struct row *row = explanation->row;
    const struct failure_search search = explanation->failure;
    if (search.aside_id)
        return sentence_of(search.has_ended
                               ? "call %" PRId64 " kept drawing 500s, and was set aside"
                               : "call %" PRId64 " keeps drawing 500s, and is set aside",
                           search.aside_id);
    const bool limited = search.cause != CAUSE_NONE && search.cause != CAUSE_OUTAGE;
    const char *reason = limited ? cause_words(search.cause) : "";
    const char *joint = !limited ? "" : search.cause == CAUSE_HIDDEN_LIMIT ? ", " : ": ";
    const struct phrase faults = count_of(row->faults_per_min, "fault");
    if (search.cause == CAUSE_OUTAGE && (row->lane_status.backoff_number || row_is_failing(row)))
        return sentence_of("%s: %s", cause_words(CAUSE_OUTAGE), search.what.text);
    if (search.cause == CAUSE_OUTAGE && row->faults_per_min)
        return sentence_of("%s in the last minute: %s", faults.text, search.what.text);
    if (row->http_429_per_min)
        return sentence_of("429s at %" PRId64 "/min%s%s", row->http_429_per_min, joint, reason);
    return limited ? sentence_of("rate-limited with %s%s%s", search.what.text, joint, reason)
                   : sentence_of("%s", "");
}

static struct sentence describe_deaths(const struct snapshot *snapshot, const struct row *row)
{
    const struct latest_failure *latest = snapshot->failures.list.items;
    while (latest->end_reason == END_NONE || !latest_failure_is_of(latest, &row->subject))
        latest++;
    const struct death death = {.end_reason = latest->end_reason, .status = latest->status};
    return sentence_of("%s died in the last minute: %s", count_of(row->died_per_min, "call").text,
                       death_story(&death).text);
}

static bool tell_failed_call(void *story, const struct failed_call *failed)
{
    *(struct sentence *)story = sentence_of(": %s", failed_call_story(failed).text);
    return false;
}

static struct sentence describe_failed_calls(const struct explanation *explanation)
{
    const struct snapshot *snapshot = explanation->snapshot;
    struct sentence story = {""};
    failed_calls_each(model_store(explanation->model), &explanation->row->subject,
                      snapshot_minute_from_ms(snapshot), snapshot->at_ms, tell_failed_call, &story);
    const char *noun = snapshot->present.record.from_logs ? "call" : "relayed call";
    return sentence_of("%s failed in the last minute%s",
                       count_of(explanation->row->failed_per_min, noun).text, story.text);
}

/* One of its own that no other finding tells of. */
static struct sentence describe_idle_control(const struct explanation *explanation, bool held)
{
    const struct row *row = explanation->row;
    const struct control *control = row->pause ? row->pause : row->throttle;
    if (!control || !target_equals(&control->target, &row->subject.target))
        return sentence_of("%s", "");
    const struct phrase excess = row_throttle_excess(explanation->snapshot, row);
    if (control == row->throttle && excess.text[0])
        return sentence_of("%s has no effect: %s", describe_control(explanation, control).text,
                           excess.text);
    return held ? sentence_of("%s", "")
                : sentence_of("nothing waits behind %s",
                              describe_control(explanation, control).text);
}

static struct sentence describe_dead_calls(const struct explanation *explanation)
{
    const struct row *row = explanation->row;
    const struct phrase dead = count_of(row->calls[OUTCOME_DEAD], "dead call");
    if (!failures_show_revocation(model_store(explanation->model), row->subject.id,
                                  explanation->snapshot->at_ms))
        return sentence_of("%s in the queue, to retry or drop", dead.text);
    return sentence_of(
        "%s, and a token looks revoked: put a new URL in a named webhook's url_file, reload, "
        "then 'queue retry --via WEBHOOK'; for an app, use --token-file",
        dead.text);
}

void diagnose(struct model *model, const struct snapshot *snapshot, const struct row *row,
              struct diagnosis *diagnosis)
{
    struct explanation explanation = {
        model, snapshot, row, {.at_ms = snapshot->at_ms}, held_senders_find(model, snapshot, row),
        NULL};
    if (row->failed_ms)
        failures_of_subject(model_store(model), &row->subject, snapshot_failure_from_ms(snapshot),
                            row->failed_ms, find_failure, &explanation.failure);
    struct sentence *findings = diagnosis->findings;
    *diagnosis = (struct diagnosis){0};
    if (row->calls[OUTCOME_WAITING])
        describe_waiting(&explanation, diagnosis);
    findings[FINDING_URGENT_WAITS] = describe_waiting_urgent(&explanation);
    findings[FINDING_SENDER] = describe_held_sender(&explanation);
    findings[FINDING_BEHIND] = describe_blocked_calls(&explanation);
    if (row->muted_per_min)
        findings[FINDING_MUTED] = describe_muted_calls(row);
    if (row->backlogged && target_kind(&row->subject.target) == TARGET_SPACE)
        findings[FINDING_URGENT] = describe_urgent_call(&explanation);
    if (row->died_per_min)
        findings[FINDING_DIED] = describe_deaths(snapshot, row);
    if (row->failed_per_min)
        findings[FINDING_FAILED] = describe_failed_calls(&explanation);
    findings[FINDING_429S] = describe_retries(&explanation);

    if (row->lane_status.learned_per_hour && row->lane_status.hold.kind != HOLD_LEARNED)
        findings[FINDING_LEARNED] =
            sentence_of("has a learned limit of %s, from 429s", row_learned_limit(row).text);
    findings[FINDING_CONTROL] = describe_idle_control(&explanation, findings[FINDING_HELD].text[0]);
    if (row->calls[OUTCOME_DEAD])
        findings[FINDING_DEAD] = describe_dead_calls(&explanation);
    held_senders_release(&explanation.senders);
}
