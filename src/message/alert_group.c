#include "message/alert_group.h"

size_t alert_group_count_firing(const struct alert_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->alerts.count; i++)
        count += !group->alerts.items[i].resolved;
    return count;
}

bool alert_group_is_whole(const struct alert_group *group)
{
    return !group->left_out && (!group->claims_to_fire || alert_group_count_firing(group));
}

bool alert_group_may_fire(const struct alert_group *group)
{
    return alert_group_count_firing(group) || !alert_group_is_whole(group);
}
