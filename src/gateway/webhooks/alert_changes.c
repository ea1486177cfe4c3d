#include "gateway/webhooks/alert_changes.h"

#include <stdlib.h>
#include <string.h>

static int compare_alerts(const void *a, const void *b)
{
    const struct alert_mark *left = a, *right = b;
    return (left->alert > right->alert) - (left->alert < right->alert);
}

static int compare_marks(const void *a, const void *b)
{
    const struct alert_mark *left = a, *right = b;
    return left->alert != right->alert
               ? compare_alerts(a, b)
               : (left->state > right->state) - (left->state < right->state);
}

/* The marks are hashes already, so their sum is a hash that ignores their order. */
static int64_t summarize(const struct alert_notification *notification)
{
    const struct alert_group *group = &notification->group;
    uint64_t sum =
        4 * group->left_out + (group->claims_to_fire ? 2 : 0) + alert_group_may_fire(group);
    for (size_t i = 0; i < group->alerts.count; i++)
        if (!group->alerts.items[i].resolved)
            sum += notification->marks[i].state;
    return (int64_t)sum;
}

struct alert_state *alert_changes_find(struct alert_notification *notification,
                                       const struct alert_state *told)
{
    struct alert_group *group = &notification->group;
    const size_t listed = group->alerts.count, told_count = told ? told->count : 0;
    struct alert_state *next = mem_zeroed(alert_state_size(listed + told_count));
    next->summary = summarize(notification);
    next->count = listed;
    memcpy(next->marks, notification->marks, listed * sizeof *next->marks);
    qsort(next->marks, listed, sizeof *next->marks, compare_marks);

    for (size_t i = 0; told && i < listed; i++)
        group->alerts.items[i].is_told = bsearch(&notification->marks[i], told->marks, told_count,
                                                 sizeof *told->marks, compare_marks);
    /* An alert that is absent from a cut notification may still fire, and stays told. */
    const bool is_whole = alert_group_is_whole(group);
    for (size_t i = 0; i < told_count; i++) {
        const struct alert_mark *mark = &told->marks[i];
        if (mark->state & MARK_RESOLVED ||
            bsearch(mark, next->marks, listed, sizeof *mark, compare_alerts))
            continue;
        if (is_whole)
            group->vanished++;
        else if (next->count < MAX_ALERT_MARKS)
            next->marks[next->count++] = *mark;
    }
    if (next->count > listed)
        qsort(next->marks, next->count, sizeof *next->marks, compare_marks);
    if (next->count > MAX_ALERT_MARKS)
        next->count = MAX_ALERT_MARKS;
    return next;
}

bool alert_changes_are_none(const struct alert_group *group, const struct alert_state *told,
                            const struct alert_state *next)
{
    bool are_none = told && told->summary == next->summary && !group->vanished;
    for (size_t i = 0; i < group->alerts.count && are_none; i++)
        are_none = group->alerts.items[i].is_told;
    return are_none;
}
