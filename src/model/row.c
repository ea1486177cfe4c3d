/* What can be told from one row of a snapshot. */
#include "model/snapshot.h"

#include "model/control_effect.h"

#include <math.h>
#include <strings.h>

bool snapshot_is_live(const struct snapshot *snapshot)
{
    return snapshot->present.running && snapshot->at_ms == snapshot->present.at_ms;
}

const char *row_state_name(enum row_state state)
{
    static const char *const names[] = {"idle",      "sending", "paced",
                                        "throttled", "backoff", "paused"};
    return names[state];
}

int64_t row_lost_per_min(const struct row *row)
{
    return row->failed_per_min + row->died_per_min;
}

bool row_is_failing(const struct row *row)
{
    const int64_t bad = max_i64(row_lost_per_min(row), row->faults_per_min);
    return row->state <= STATE_PACED && bad && bad >= row->delivered_per_min;
}

const char *row_state_word(const struct snapshot *snapshot, const struct row *row)
{
    if (snapshot->gap && row->calls[OUTCOME_WAITING] && row->state <= STATE_PACED)
        return "stalled";
    if (row_is_failing(row))
        return "failing";
    const struct hold *hold = &row->lane_status.hold;
    const bool is_held =
        hold->of_sender && (hold->kind == HOLD_PAUSE || hold->kind == HOLD_THROTTLE);
    return row->state == STATE_PACED && is_held ? "held" : row_state_name(row->state);
}

struct phrase row_throttle_excess(const struct snapshot *snapshot, const struct row *row)
{
    const struct hold *hold = &row->lane_status.hold;
    const struct target *target = &row->subject.target;
    /* One that spans several spaces is shared, and evens out bursts that a quota lets through. */
    const bool holds = row->throttle && hold->kind == HOLD_THROTTLE && !hold->of_sender &&
                       target_kind(&hold->owner) != TARGET_SPACE;
    return row->throttle && !holds
               ? throttle_excess(snapshot->config, target, row->charged, &row->throttle->throttle)
               : phrase_of("%s", "");
}

bool row_is_within(const struct row *row, const struct target *target)
{
    return target_kind(target) == TARGET_ALL || target_equals(&row->subject.target, target);
}

const char *row_title(const struct row *row)
{
    return row->label ? row->label : row->subject.target.name;
}

const char *row_heading(const struct row *row)
{
    const struct target *target = &row->subject.target;
    return target_kind(target) == TARGET_PROJECT && !row->needs_prefix ? target_bare_name(target)
                                                                       : row_title(row);
}

struct phrase row_learned_limit(const struct row *row)
{
    const double per_min = (double)row->lane_status.learned_per_hour / 60;
    return phrase_of("%.*f/min", per_min < 10, per_min);
}

const struct control *snapshot_sender_control(const struct snapshot *snapshot,
                                              enum control_action action,
                                              const struct target *target, const char *sender)
{
    for (size_t i = snapshot->controls.list.count; i-- > 0;) {
        const struct control *control = &snapshot->controls.list.items[i];
        if (control->action == action && target_equals(&control->target, target) &&
            strcasecmp(control->sender.text, sender) == 0)
            return control;
    }
    return NULL;
}

const struct control *snapshot_control(const struct snapshot *snapshot, enum control_action action,
                                       const struct target *target)
{
    return snapshot_sender_control(snapshot, action, target, "");
}

bool row_is_excepted(const struct row *row, const struct control *pause)
{
    return pause->except_urgent && row->lane_status.urgent_waiting >= row->calls[OUTCOME_WAITING];
}

const struct control *row_control(const struct snapshot *snapshot, const struct row *row,
                                  enum control_action action)
{
    if (action == CONTROL_MERGE || action == CONTROL_MUTE)
        return action == CONTROL_MERGE ? row->merge : row->mute;
    const struct control *own = action == CONTROL_PAUSE ? row->pause : row->throttle;
    const struct hold *hold = &row->lane_status.hold;
    if (own || hold->of_sender ||
        hold->kind != (action == CONTROL_PAUSE ? HOLD_PAUSE : HOLD_THROTTLE))
        return own;
    return snapshot_control(snapshot, action, &hold->owner);
}

/* 0 for none, then one more for each factor of about three: 1 to 3, 4 to 9, 10 to 31. */
static int64_t magnitude(int64_t count)
{
    return count > 0 ? 1 + (int64_t)(2 * log10((double)count)) : 0;
}

int64_t row_severity(const struct row *row)
{
    /* The weightiest first. Each is below 32. */
    const int64_t marks[] = {
        magnitude((row->backlogged ? row->calls[OUTCOME_WAITING] : 0) + row_lost_per_min(row)),
        row->http_429_per_min || row->faults_per_min || row->state == STATE_BACKOFF,
        magnitude(row->http_429_per_min + row->faults_per_min),
        row->pause || row->throttle || row->mute || row->merge,
        row->calls[OUTCOME_DEAD] > 0,
        row->attempts_per_min > 0,
    };
    int64_t severity = 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        severity = severity * 32 + marks[i];
    return severity;
}

int row_compare_worst_first(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    const int64_t difference = row_severity(second) - row_severity(first);
    return difference ? (difference > 0) - (difference < 0)
                      : strcmp(row_title(first), row_title(second));
}
