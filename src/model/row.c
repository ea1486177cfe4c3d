/* What can be told from one row of a snapshot. */
#include "model/snapshot.h"

const char *row_state_name(enum row_state state)
{
    static const char *const names[] = {"idle",      "sending", "paced",
                                        "throttled", "backoff", "paused"};
    return names[state];
}

const char *row_state_word(const struct snapshot *snapshot, const struct row *row)
{
    return snapshot->gap && row->calls[OUTCOME_WAITING] && row->state <= STATE_PACED
               ? "stalled"
               : row_state_name(row->state);
}

const char *row_title(const struct row *row)
{
    return row->label ? row->label : row->subject.target.name;
}

const char *row_heading(const struct row *row)
{
    const struct target *target = &row->subject.target;
    return target_kind(target) == TARGET_PROJECT ? target_bare_name(target) : row_title(row);
}

struct phrase row_learned_limit(const struct row *row)
{
    const double per_min = (double)row->lane_status.learned_per_hour / 60;
    return phrase_of("%.*f/min", per_min < 10, per_min);
}

const struct control *row_control(const struct snapshot *snapshot, const struct row *row,
                                  enum control_action action)
{
    const struct control *own = action == CONTROL_PAUSE ? row->pause : row->throttle;
    const struct hold *hold = &row->lane_status.hold;
    if (own || hold->kind != (action == CONTROL_PAUSE ? HOLD_PAUSE : HOLD_THROTTLE))
        return own;
    return snapshot_control(snapshot, action, &hold->owner);
}

static int64_t count_digits(int64_t number)
{
    return number > 0 ? 1 + count_digits(number / 10) : 0;
}

int64_t row_severity(const struct row *row)
{
    /* The weightiest first. Each is below 32. */
    const int64_t marks[] = {
        row->backlogged,
        row->http_429_per_min > 0 || row->state == STATE_BACKOFF,
        row->backlogged ? count_digits(row->calls[OUTCOME_WAITING]) : 0,
        count_digits(row->http_429_per_min),
        row->pause || row->throttle,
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
