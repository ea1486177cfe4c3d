#include "model/forecast.h"

#include "model/fed_spaces.h"
#include "model/held_senders.h"
#include "model/merge_estimate.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHORTEST_TREND_MS = 4000,
    CALLS_PER_TREND = 4,
    MAX_SPACES_COMPARED = 4,
    /* From this time to clear, merging is offered. */
    LONG_BACKLOG_S = 30,
    /* Merged messages that clear sooner than this have room for the calls still to come. */
    SHORT_BACKLOG_S = 10,
};

static double quota_per_s(const struct snapshot *snapshot, const struct target *owner,
                          enum quota quota)
{
    return rate_per_s(limits_get(snapshot->config->limits, owner, quota));
}

/* The pace of a space with nothing but its quota in the way. */
static double space_pace_per_s(const struct snapshot *snapshot, const struct row *space)
{
    const struct hold *hold = &space->lane_status.hold;
    if (hold->kind != HOLD_NONE && hold->quota != QUOTA_NONE &&
        target_kind(&hold->owner) == TARGET_SPACE)
        return quota_per_s(snapshot, &hold->owner, hold->quota);
    return quota_per_s(snapshot, &space->subject.target, QUOTA_SPACE_WRITES);
}

static double throttled_per_s(const struct throttle *throttle, double free_per_s)
{
    return throttle->percent > 0 ? free_per_s * throttle->percent / 100
                                 : fmin(rate_per_s(throttle->rate), free_per_s);
}

/* The time for a space's calls, or `most` of them, to go one by one. */
static double space_drain_s(const struct snapshot *snapshot, const struct row *space, int64_t most)
{
    const int64_t calls = min_i64(space->calls[OUTCOME_WAITING], most);
    return calls > 0 ? (double)calls / space_pace_per_s(snapshot, space) : 0;
}

static double longest_space_drain_s(const struct snapshot *snapshot, const struct row *row)
{
    if (target_kind(&row->subject.target) == TARGET_SPACE)
        return space_drain_s(snapshot, row, NEVER);
    double longest_s = 0;
    for (size_t i = 0; i < snapshot->spaces.list.count; i++)
        longest_s = fmax(longest_s, space_drain_s(snapshot, &snapshot->spaces.list.items[i],
                                                  row->calls[OUTCOME_WAITING]));
    return longest_s;
}

/* The fastest that the row's calls can go, by the quotas alone. */
static double free_pace_per_s(const struct snapshot *snapshot, const struct row *row)
{
    const struct hold *hold = &row->lane_status.hold;
    double pace_per_s =
        (double)row->calls[OUTCOME_WAITING] / fmax(longest_space_drain_s(snapshot, row), 1e-3);
    if (hold->kind == HOLD_QUOTA && hold->quota != QUOTA_NONE &&
        target_kind(&hold->owner) == TARGET_PROJECT)
        pace_per_s = fmin(pace_per_s, quota_per_s(snapshot, &hold->owner, hold->quota));
    return pace_per_s;
}

int64_t forecast_drain_ms(const struct snapshot *snapshot, const struct row *row,
                          const struct throttle *throttle)
{
    const int64_t waiting = row->calls[OUTCOME_WAITING];
    return waiting ? llround((double)waiting * MS_PER_S /
                             throttled_per_s(throttle, free_pace_per_s(snapshot, row)))
                   : 0;
}

/* A control on one space does not hold all of a project. */
static const struct control *control_of(const struct snapshot *snapshot, const struct row *row,
                                        enum control_action action)
{
    const struct control *control = row_control(snapshot, row, action);
    const bool of_part =
        control && target_kind(&control->target) > target_kind(&row->subject.target);
    return of_part || (control && row_is_excepted(row, control)) ? NULL : control;
}

static double allowed_per_s(const struct snapshot *snapshot, const struct row *row)
{
    const struct control *throttle = control_of(snapshot, row, CONTROL_THROTTLE);
    double pace_per_s = free_pace_per_s(snapshot, row);
    if (throttle)
        pace_per_s = throttled_per_s(&throttle->throttle, pace_per_s);
    if (row->lane_status.learned_per_hour)
        pace_per_s = fmin(pace_per_s, (double)row->lane_status.learned_per_hour / 3600);
    return pace_per_s;
}

struct trend {
    int64_t came, went, attempts, merged;
    bool waited_before;
    double span_s;
};

static struct trend trend_within(struct model *model, const struct snapshot *snapshot,
                                 const struct row *row, double span_ms)
{
    struct tally before;
    tally_at(model_store(model), &row->subject, snapshot->at_ms - (int64_t)span_ms, &before);
    const int64_t came = row->accepted - tally_accepted(&before);
    const int64_t grew = row->calls[OUTCOME_WAITING] - before.calls[OUTCOME_WAITING];
    return (struct trend){came,
                          came - grew,
                          row->attempts - before.attempts,
                          row->merged - before.merged,
                          before.calls[OUTCOME_WAITING] > 0,
                          span_ms / MS_PER_S};
}

static int64_t delivered_since(struct model *model, const struct row *row, int64_t at_ms)
{
    struct tally then;
    tally_at(model_store(model), &row->subject, at_ms + SAMPLE_STEP_MS - 1, &then);
    return row->calls[OUTCOME_DELIVERED] - then.calls[OUTCOME_DELIVERED];
}

/* Whether Google's replies give no reason to think that the next attempt will get through. */
static bool is_failing(struct model *model, const struct snapshot *snapshot, const struct row *row)
{
    const bool backing_off = row->lane_status.backoff_number;
    if (row->faulted_ms && ((backing_off && !row->http_429_per_min) ||
                            delivered_since(model, row, row->faulted_ms) <= 0))
        return true;
    return backing_off && !row->delivered_per_min &&
           snapshot->at_ms - row->lane_status.oldest_ms >= MS_PER_MINUTE;
}

/* Whether calls that nothing could hold for that long have neither left nor ended. */
static bool is_unanswered(const struct snapshot *snapshot, const struct row *row,
                          const struct trend *trend)
{
    const struct hold *hold = &row->lane_status.hold;
    const bool brief_hold =
        hold->kind == HOLD_NONE ||
        (hold->kind == HOLD_QUOTA && hold->quota != QUOTA_NONE &&
         target_kind(&hold->owner) == TARGET_SPACE &&
         (double)limits_get(snapshot->config->limits, &hold->owner, hold->quota).window_ms * 2 <=
             trend->span_s * MS_PER_S);
    return brief_hold && row->state <= STATE_PACED && trend->waited_before && !trend->attempts &&
           trend->went <= 0;
}

/* Infinite if they come faster than they go. */
static double drain_s_of(const struct row *row, double out_per_s, double in_per_s, bool grew)
{
    const double waiting = (double)row->calls[OUTCOME_WAITING];
    if (out_per_s > in_per_s)
        return waiting / (out_per_s - in_per_s);
    return grew ? INFINITY : waiting / out_per_s;
}

static double merged_drain_s(const struct row *row, double out_per_s, double in_per_s, bool grew)
{
    const double alone_s = drain_s_of(row, out_per_s, 0, false);
    return alone_s < SHORT_BACKLOG_S ? alone_s : drain_s_of(row, out_per_s, in_per_s, grew);
}

/*
 * The calls that each attempt has lately taken from a lasting backlog that was already merging;
 * else infinite. It is less than their sizes allow once Google has rejected a size.
 */
static double measured_calls_per_attempt(const struct snapshot *snapshot, const struct row *row,
                                         const struct trend *trend, const struct trend *lately)
{
    const bool lasts =
        (double)(snapshot->at_ms - row->lane_status.oldest_ms) >= lately->span_s * MS_PER_S;
    return lasts && lately->attempts > 0 && lately->merged > 0 && trend->merged > lately->merged
               ? fmax((double)lately->went / (double)lately->attempts, 1)
               : INFINITY;
}

int64_t forecast_done_in_ms(const struct snapshot *snapshot, const struct target *target,
                            const char *sender, int64_t blocked_ms, int64_t work_ms)
{
    int64_t at_ms = snapshot->at_ms + blocked_ms;
    for (size_t i = 0; i < snapshot->planned.list.count; i++) {
        const struct control *plan = &snapshot->planned.list.items[i];
        const bool covers =
            (target_kind(&plan->target) == TARGET_ALL || target_equals(&plan->target, target)) &&
            sender_filter_matches(&plan->sender, sender);
        if (plan->action != CONTROL_PAUSE || !covers || plan->from_ms > at_ms + work_ms ||
            plan->until_ms <= at_ms)
            continue;
        if (plan->until_ms == NEVER)
            return NEVER;
        work_ms -= max_i64(plan->from_ms - at_ms, 0);
        at_ms = plan->until_ms;
    }
    return at_ms + work_ms - snapshot->at_ms;
}

static struct forecast own_forecast(struct model *model, const struct snapshot *snapshot,
                                    const struct row *row)
{
    const struct control *pause = control_of(snapshot, row, CONTROL_PAUSE);
    const int64_t blocked_until_ms = max_i64(
        max_i64(pause ? pause->until_ms : 0, row->lane_status.backoff_until_ms), snapshot->at_ms);
    if (snapshot->gap || blocked_until_ms == NEVER)
        return (struct forecast){.outlook = OUTLOOK_STALLED};

    /* Long enough to see a few calls go. Its later half tells whether a storm has ended. */
    double out_per_s = allowed_per_s(snapshot, row);
    const double trend_ms =
        fmin(fmax(CALLS_PER_TREND * MS_PER_S / out_per_s, SHORTEST_TREND_MS), MS_PER_MINUTE);
    const struct trend trend = trend_within(model, snapshot, row, trend_ms);
    const struct trend lately = trend_within(model, snapshot, row, trend_ms / 2);
    if (is_failing(model, snapshot, row) || is_unanswered(snapshot, row, &trend))
        return (struct forecast){.outlook = OUTLOOK_UNKNOWN};

    /* A quota that is shared gives less than all of itself, which only measuring can tell. */
    const struct hold *hold = &row->lane_status.hold;
    if (hold->kind != HOLD_NONE && hold->kind < HOLD_BACKOFF && !hold->of_sender &&
        trend.attempts > 0 && target_kind(&hold->owner) != TARGET_SPACE && trend.waited_before)
        out_per_s = fmin(out_per_s, (double)trend.attempts / trend.span_s);
    const double in_per_s =
        fmin((double)trend.came / trend.span_s, (double)lately.came / lately.span_s);
    const bool grew = trend.came > trend.went && row->backlogged;
    double drain_s = drain_s_of(row, out_per_s, in_per_s, grew);

    const int64_t blocked_ms = blocked_until_ms - snapshot->at_ms;
    /* A burst of a few looks like growth for a moment, and needs no advice. */
    const bool is_slow = drain_s_of(row, out_per_s, 0, false) >= SHORT_BACKLOG_S;
    struct merge_estimate merging = {.now = 1, .if_merged = 1, .in_backlogs = 1};
    if (snapshot->merging || is_slow)
        merging = merge_estimate_of(model, snapshot, row, (struct pace){blocked_ms, out_per_s});
    const double measured = measured_calls_per_attempt(snapshot, row, &trend, &lately);
    if (measured < merging.now && merging.now >= merging.if_merged)
        merging.now = merging.if_merged = merging.in_backlogs = measured;
    if (merging.now > 1)
        drain_s = fmin(drain_s, merged_drain_s(row, out_per_s * merging.now, in_per_s, grew));
    const double merged_s = merged_drain_s(row, out_per_s * merging.if_merged, in_per_s, grew);
    const bool offered =
        is_slow && merging.if_merged > 1 && drain_s >= LONG_BACKLOG_S && merged_s < drain_s / 2;

    const struct target *target = &row->subject.target;
    const int64_t clear_in_ms =
        isinf(drain_s)
            ? 0
            : forecast_done_in_ms(snapshot, target, "", blocked_ms, llround(drain_s * MS_PER_S));
    const int64_t merged_in_ms = offered ? forecast_done_in_ms(snapshot, target, "", blocked_ms,
                                                               (int64_t)ceil(merged_s) * MS_PER_S)
                                         : 0;
    return (struct forecast){
        .outlook = isinf(drain_s)         ? OUTLOOK_GROWING
                   : clear_in_ms == NEVER ? OUTLOOK_STALLED
                                          : OUTLOOK_DRAINING,
        .clear_in_ms = clear_in_ms == NEVER ? 0 : clear_in_ms,
        .merged_in_ms = merged_in_ms == NEVER ? 0 : merged_in_ms,
        .calls_per_attempt = merging.now,
        .calls_per_turn = merging.in_backlogs,
        .mixes_senders = merging.mixes_senders,
        .obstacle = is_slow ? merging.obstacle : OBSTACLE_NONE,
        .backlog = row->subject.target,
        .blocked_ms = blocked_ms,
        .attempts_per_s = out_per_s,
    };
}

static struct forecast worse_of(struct forecast a, struct forecast b)
{
    return b.outlook > a.outlook || (b.outlook == a.outlook && b.clear_in_ms > a.clear_in_ms) ? b
                                                                                              : a;
}

/* The slowest space that is quicker than `*drain_s`, which becomes its time; or NULL. */
static const struct row *next_slowest(const struct snapshot *snapshot, const struct row *except,
                                      int64_t most, double *drain_s)
{
    const double previous_s = *drain_s;
    const struct row *slowest = NULL;
    *drain_s = 0;
    for (size_t i = 0; i < snapshot->spaces.list.count; i++) {
        const struct row *space = &snapshot->spaces.list.items[i];
        const double own_s = space == except ? 0 : space_drain_s(snapshot, space, most);
        if (own_s > *drain_s && own_s < previous_s) {
            slowest = space;
            *drain_s = own_s;
        }
    }
    return slowest;
}

/*
 * For a project or all: its calls beyond one space's. Which spaces are a project's is not known.
 * The longest backlog may be merging, so the next few are looked at too.
 */
static struct forecast forecast_of_rest(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row, const struct row *except)
{
    const int64_t rest = row->calls[OUTCOME_WAITING] - except->calls[OUTCOME_WAITING];
    struct forecast worst = {.outlook = OUTLOOK_DRAINING};
    double drain_s = INFINITY;
    for (int i = 0; i < (snapshot->merging ? MAX_SPACES_COMPARED : 1); i++) {
        const struct row *space = next_slowest(snapshot, except, rest, &drain_s);
        if (!space)
            break;
        if (target_kind(&row->subject.target) == TARGET_ALL) {
            worst = worse_of(worst, own_forecast(model, snapshot, space));
        } else {
            const struct pace pace = {0, space_pace_per_s(snapshot, space)};
            const double merged =
                snapshot->merging ? merge_estimate_of(model, snapshot, space, pace).now : 1;
            worst.clear_in_ms = max_i64(worst.clear_in_ms, llround(drain_s / merged * MS_PER_S));
        }
    }
    return worst;
}

static struct forecast forecast_by_hold(struct model *model, const struct snapshot *snapshot,
                                        const struct row *row)
{
    const struct hold *hold = &row->lane_status.hold;
    const bool held_in_space = hold->kind != HOLD_NONE &&
                               target_kind(&hold->owner) == TARGET_SPACE &&
                               target_kind(&row->subject.target) != TARGET_SPACE;
    const struct row *space = held_in_space ? snapshot_find(snapshot, &hold->owner) : NULL;
    if (!space || !space->calls[OUTCOME_WAITING])
        return own_forecast(model, snapshot, row);

    /* Spaces drain side by side, so the slowest sets the time, unless something holds them all. */
    return worse_of(own_forecast(model, snapshot, space),
                    row->state > STATE_PACED ? own_forecast(model, snapshot, row)
                                             : forecast_of_rest(model, snapshot, row, space));
}

/* As far as the last minute's rates tell, which takes no query. Very long for a growing backlog. */
static double rough_drain_s(const struct snapshot *snapshot, const struct row *space)
{
    const double gain_per_s = allowed_per_s(snapshot, space) - (double)space->offered_per_min / 60;
    return (double)space->calls[OUTCOME_WAITING] / fmax(gain_per_s, 1e-6);
}

static int compare_slowest_first(const void *a, const void *b)
{
    const struct fed_space *first = a, *second = b;
    return (first->drain_s < second->drain_s) - (first->drain_s > second->drain_s);
}

/* A short backlog that is still being added to can outlast the longest. */
static struct forecast forecast_of_fed_spaces(struct model *model, const struct snapshot *snapshot,
                                              const struct row *row)
{
    struct fed_spaces fed = fed_spaces_find(model, snapshot, row);
    for (size_t i = 0; i < fed.list.count; i++)
        fed.list.items[i].drain_s = rough_drain_s(snapshot, fed.list.items[i].row);
    if (fed.list.count)
        qsort(fed.list.items, fed.list.count, sizeof *fed.list.items, compare_slowest_first);
    struct forecast worst = {.outlook = OUTLOOK_CLEAR};
    for (size_t i = 0; i < fed.list.count && i < MAX_SPACES_COMPARED; i++)
        worst = worse_of(worst, own_forecast(model, snapshot, fed.list.items[i].row));
    free(fed.list.items);
    return worst;
}

static struct forecast forecast_of_place(struct model *model, const struct snapshot *snapshot,
                                         const struct row *row)
{
    struct forecast worst = forecast_by_hold(model, snapshot, row);
    if (target_kind(&row->subject.target) != TARGET_SPACE)
        worst = worse_of(worst, forecast_of_fed_spaces(model, snapshot, row));
    if (target_kind(&row->subject.target) != TARGET_ALL)
        return worst;

    /* A row names one hold, and a single call behind another pause can be the last to go. */
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        const struct row *paused = control->action == CONTROL_PAUSE && !control->sender.text[0]
                                       ? snapshot_find(snapshot, &control->target)
                                       : NULL;
        if (paused && paused->calls[OUTCOME_WAITING])
            worst = worse_of(worst, own_forecast(model, snapshot, paused));
    }
    return worst;
}

struct forecast forecast_under(const struct snapshot *snapshot, struct forecast forecast,
                               const struct control *restraint)
{
    if (restraint->action == CONTROL_THROTTLE)
        forecast.attempts_per_s = throttled_per_s(&restraint->throttle, forecast.attempts_per_s);
    else if (restraint->until_ms == NEVER)
        return (struct forecast){.outlook = OUTLOOK_STALLED};
    else
        forecast.blocked_ms = max_i64(forecast.blocked_ms, restraint->until_ms - snapshot->at_ms);
    return forecast;
}

/* Changes only the outlook and the time: the pace stays that of the senders whom nothing holds. */
static struct forecast with_held_calls(const struct snapshot *snapshot, const struct row *row,
                                       struct forecast place, const struct held_calls *held)
{
    const struct forecast own = forecast_under(snapshot, place, held->control);
    struct forecast result = place;
    result.restraint_id = held->control->id;
    result.merged_in_ms = result.clear_in_ms = 0;
    result.outlook = own.outlook;
    if (own.attempts_per_s > 0) {
        const double each = fmax(place.calls_per_turn, 1);
        const double work_s = ceil((double)held->calls / each) / own.attempts_per_s;
        const bool grows =
            work_s >= LONG_BACKLOG_S && held->oldest_ms < snapshot->at_ms - HELD_LATELY_MS &&
            (double)held->came_lately * MS_PER_S / HELD_LATELY_MS > own.attempts_per_s * each;
        const int64_t in_ms =
            forecast_done_in_ms(snapshot, &row->subject.target, held->control->sender.text,
                                own.blocked_ms, llround(work_s * MS_PER_S));
        result.outlook = in_ms == NEVER ? OUTLOOK_STALLED
                         : grows        ? OUTLOOK_GROWING
                                        : OUTLOOK_DRAINING;
        result.clear_in_ms = result.outlook == OUTLOOK_DRAINING ? in_ms : 0;
    }
    return worse_of(place, result);
}

struct forecast forecast_beside(struct model *model, const struct snapshot *snapshot,
                                const struct row *row, int64_t restraint_id, int64_t calls)
{
    if (!calls)
        return (struct forecast){.outlook = OUTLOOK_CLEAR};
    struct row part = *row;
    part.calls[OUTCOME_WAITING] = calls;
    struct forecast worst = forecast_of_place(model, snapshot, &part);
    struct held_senders senders = held_senders_find(model, snapshot, row);
    for (size_t i = 0; i < senders.held.count; i++)
        if (senders.held.items[i].control->id != restraint_id)
            worst = with_held_calls(snapshot, row, worst, &senders.held.items[i]);
    held_senders_release(&senders);
    return worst;
}

struct forecast forecast_of(struct model *model, const struct snapshot *snapshot,
                            const struct row *row)
{
    return forecast_beside(model, snapshot, row, 0, row->calls[OUTCOME_WAITING]);
}
