#include "model/forecast.h"

#include <math.h>

enum {
    SHORTEST_TREND_MS = 4000,
    CALLS_PER_TREND = 4,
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

/* The backlog that takes longest sets the time: a space's own, or that of the row's oldest call. */
static double longest_space_drain_s(const struct snapshot *snapshot, const struct row *row)
{
    const int64_t waiting = row->calls[OUTCOME_WAITING];
    if (target_kind(&row->subject.target) == TARGET_SPACE)
        return (double)waiting / space_pace_per_s(snapshot, row);
    double longest_s = 0;
    for (size_t i = 0; i < snapshot->spaces.list.count; i++) {
        const struct row *space = &snapshot->spaces.list.items[i];
        if (space->calls[OUTCOME_WAITING])
            longest_s = fmax(longest_s, (double)min_i64(space->calls[OUTCOME_WAITING], waiting) /
                                            space_pace_per_s(snapshot, space));
    }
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

static double allowed_per_s(const struct snapshot *snapshot, const struct row *row)
{
    const struct control *throttle = row_control(snapshot, row, CONTROL_THROTTLE);
    double pace_per_s = free_pace_per_s(snapshot, row);
    if (throttle)
        pace_per_s = throttled_per_s(&throttle->throttle, pace_per_s);
    if (row->lane_status.learned_per_hour)
        pace_per_s = fmin(pace_per_s, (double)row->lane_status.learned_per_hour / 3600);
    return pace_per_s;
}

struct change {
    int64_t came, went;
    bool waited_before;
    double span_s;
};

static struct change change_within(struct model *model, const struct snapshot *snapshot,
                                   const struct row *row, double span_ms)
{
    struct tally before;
    tally_at(model_store(model), &row->subject, snapshot->at_ms - (int64_t)span_ms, &before);
    const int64_t came = row->accepted - tally_accepted(&before);
    const int64_t grew = row->calls[OUTCOME_WAITING] - before.calls[OUTCOME_WAITING];
    return (struct change){came, came - grew, before.calls[OUTCOME_WAITING] > 0,
                           span_ms / MS_PER_S};
}

static struct forecast own_forecast(struct model *model, const struct snapshot *snapshot,
                                    const struct row *row)
{
    const struct control *pause = row_control(snapshot, row, CONTROL_PAUSE);
    const int64_t blocked_until_ms =
        max_i64(pause ? pause->until_ms : snapshot->at_ms, row->lane_status.backoff_until_ms);
    if (snapshot->gap || blocked_until_ms == NEVER)
        return (struct forecast){OUTLOOK_STALLED, 0};

    /* Long enough to see a few calls go. Its later half tells whether a storm has ended. */
    double out_per_s = allowed_per_s(snapshot, row);
    const double trend_ms =
        fmin(fmax(CALLS_PER_TREND * MS_PER_S / out_per_s, SHORTEST_TREND_MS), MS_PER_MINUTE);
    const struct change trend = change_within(model, snapshot, row, trend_ms);
    const struct change lately = change_within(model, snapshot, row, trend_ms / 2);

    /* A quota that is shared gives less than all of itself, which only measuring can tell. */
    const struct hold *hold = &row->lane_status.hold;
    if (hold->kind != HOLD_NONE && hold->kind < HOLD_BACKOFF && trend.went > 0 &&
        target_kind(&hold->owner) != TARGET_SPACE && trend.waited_before)
        out_per_s = fmin(out_per_s, (double)trend.went / trend.span_s);
    const double net_per_s =
        out_per_s - fmin((double)trend.came / trend.span_s, (double)lately.came / lately.span_s);

    if (net_per_s <= 0 && trend.came > trend.went && row->backlogged)
        return (struct forecast){OUTLOOK_GROWING, 0};
    const double drain_s =
        (double)row->calls[OUTCOME_WAITING] / (net_per_s > 0 ? net_per_s : out_per_s);
    return (struct forecast){OUTLOOK_DRAINING,
                             blocked_until_ms - snapshot->at_ms + llround(drain_s * MS_PER_S)};
}

struct forecast forecast_of(struct model *model, const struct snapshot *snapshot,
                            const struct row *row)
{
    const struct forecast own = own_forecast(model, snapshot, row);
    const struct hold *hold = &row->lane_status.hold;
    if (hold->kind == HOLD_NONE || target_kind(&hold->owner) != TARGET_SPACE ||
        target_kind(&row->subject.target) == TARGET_SPACE)
        return own;

    /* A project is clear no sooner than the space that holds its oldest call. */
    const struct row *space = snapshot_find(snapshot, &hold->owner);
    if (!space || !space->calls[OUTCOME_WAITING])
        return own;
    const struct forecast other = own_forecast(model, snapshot, space);
    return other.outlook > own.outlook ||
                   (other.outlook == own.outlook && other.clear_in_ms > own.clear_in_ms)
               ? other
               : own;
}
