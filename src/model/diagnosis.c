#include "model/diagnosis.h"

#include "model/timers.h"

#include <inttypes.h>

/* The row that is being put into words. */
struct explanation {
    struct model *model;
    const struct snapshot *snapshot;
    const struct row *row;
};

/* "its pause" for the row's own, else "the pause on all". */
static struct sentence owned(const struct explanation *telling, const char *what,
                             const struct target *owner)
{
    if (target_equals(owner, &telling->row->subject.target))
        return sentence_of("its %s", what);
    return sentence_of("the %s on %s", what,
                       snapshot_title(telling->model, telling->snapshot, owner));
}

static struct sentence describe_control(const struct explanation *telling,
                                        const struct control *control)
{
    return sentence_of("%s (%s%sby %s%s%s)",
                       owned(telling, control_action_name(control->action), &control->target).text,
                       control->rate.text, control->rate.text[0] ? ", " : "", control->by.text,
                       control->reason[0] ? ": " : "", control->reason);
}

static struct sentence describe_blocker(const struct explanation *telling)
{
    const struct snapshot *snapshot = telling->snapshot;
    const struct row *row = telling->row;
    const struct hold *hold = &row->lane_status.hold;
    const struct control *control = row_control(snapshot, row, CONTROL_PAUSE);
    if (!control && hold->kind == HOLD_THROTTLE)
        control = snapshot_control(snapshot, CONTROL_THROTTLE, &hold->owner);

    if (control)
        return describe_control(telling, control);
    if (snapshot->gap)
        return sentence_of("%s", "");
    if (hold->kind == HOLD_NONE)
        return sentence_of("%s", row->backlogged ? "a call that Google has not answered" : "");
    if (hold->kind == HOLD_BACKOFF)
        return owned(telling, "backoff", &hold->owner);
    if (hold->kind == HOLD_LEARNED) {
        const struct sentence limit = owned(telling, "learned limit", &hold->owner);
        return row->lane_status.learned_per_hour
                   ? sentence_of("%s (%s)", limit.text, row_learned_limit(row).text)
                   : limit;
    }
    if (hold->quota == QUOTA_NONE)
        return owned(telling, "quota", &hold->owner);
    const struct phrase quota = phrase_of("%s quota", quota_info(hold->quota)->name);
    return sentence_of(
        "%s (%s)", owned(telling, quota.text, &hold->owner).text,
        rate_format(limits_get(snapshot->config->limits, &hold->owner, hold->quota)).text);
}

static struct phrase describe_prospect(const struct snapshot *snapshot, struct forecast forecast)
{
    if (forecast.outlook == OUTLOOK_DRAINING)
        return phrase_of("clear in %s", duration_brief(forecast.clear_in_ms).text);
    return phrase_of("%s", forecast.outlook == OUTLOOK_GROWING ? "growing"
                           : snapshot->gap                     ? "no gateway is running"
                                                               : "until resumed");
}

static void describe_waiting(const struct explanation *telling, struct diagnosis *diagnosis)
{
    const struct row *row = telling->row;
    diagnosis->forecast = forecast_of(telling->model, telling->snapshot, row);
    diagnosis->prospect = describe_prospect(telling->snapshot, diagnosis->forecast);
    diagnosis->blocker = describe_blocker(telling);
    /* A call that is merely on its way is not held up. */
    if (diagnosis->blocker.text[0] || telling->snapshot->gap)
        diagnosis->findings[FINDING_HELD] =
            sentence_of("%" PRId64 " waiting, oldest %s, %s%s%s", row->calls[OUTCOME_WAITING],
                        duration_brief(row_oldest_age_ms(telling->snapshot, row)).text,
                        diagnosis->prospect.text, diagnosis->blocker.text[0] ? ": held by " : "",
                        diagnosis->blocker.text);
}

struct failure_search {
    int64_t at_ms;
    enum cause cause;
    struct phrase what;
};

static bool find_failure(void *context, const struct stored_call *call,
                         const struct stored_attempt *attempt)
{
    (void)call;
    struct failure_search *search = context;
    if (attempt->sent_ms + attempt->latency_ms > search->at_ms)
        return true;
    search->cause = attempt->cause;
    search->what = attempt_result(attempt);
    return false;
}

static struct sentence describe_refusals(const struct explanation *telling)
{
    const struct row *row = telling->row;
    struct failure_search search = {telling->snapshot->at_ms, CAUSE_NONE, {""}};
    if (row->failed_ms)
        failures_of_subject(model_store(telling->model), &row->subject,
                            snapshot_failure_from_ms(telling->snapshot), row->failed_ms,
                            find_failure, &search);

    const bool limited = search.cause != CAUSE_NONE && search.cause != CAUSE_OUTAGE;
    const char *reason = limited ? cause_words(search.cause) : "";
    const char *joint = !limited ? "" : search.cause == CAUSE_HIDDEN_LIMIT ? ", " : ": ";
    if (search.cause == CAUSE_OUTAGE && row->lane_status.backoff_number)
        return sentence_of("%s: %s", cause_words(CAUSE_OUTAGE), search.what.text);
    if (row->http_429_per_min)
        return sentence_of("429s at %" PRId64 "/min%s%s", row->http_429_per_min, joint, reason);
    return limited ? sentence_of("refused with %s%s%s", search.what.text, joint, reason)
                   : sentence_of("%s", "");
}

void diagnose(struct model *model, const struct snapshot *snapshot, const struct row *row,
              struct diagnosis *diagnosis)
{
    const struct explanation telling = {model, snapshot, row};
    struct sentence *findings = diagnosis->findings;
    *diagnosis = (struct diagnosis){0};
    if (row->calls[OUTCOME_WAITING])
        describe_waiting(&telling, diagnosis);
    findings[FINDING_429S] = describe_refusals(&telling);

    if (row->lane_status.learned_per_hour && row->lane_status.hold.kind != HOLD_LEARNED)
        findings[FINDING_LEARNED] =
            sentence_of("has learned a limit of %s from 429s", row_learned_limit(row).text);
    const struct control *control = row->pause ? row->pause : row->throttle;
    if (control && target_equals(&control->target, &row->subject.target) &&
        !findings[FINDING_HELD].text[0])
        findings[FINDING_CONTROL] =
            sentence_of("nothing waits behind %s", describe_control(&telling, control).text);
    if (row->calls[OUTCOME_DEAD])
        findings[FINDING_DEAD] = sentence_of("%s in the queue, to retry or drop",
                                             count_of(row->calls[OUTCOME_DEAD], "dead call").text);
}
