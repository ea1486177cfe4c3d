#include "model/call_groups.h"

#include "base/clock.h"

#include <stdlib.h>

const char *grouping_name(enum grouping grouping)
{
    static const char *const names[GROUPING_COUNT] = {NULL, "sender", "text"};
    return names[grouping];
}

struct call_group *call_groups_add(struct call_groups *groups, const struct call_group *one)
{
    struct call_group *group = map_get_text(&groups->by_name, one->name);
    if (!group) {
        group = *ARRAY_PUSH(&groups->list) = mem_copy(one, sizeof *one);
        group->name = mem_text(one->name);
        map_put_text(&groups->by_name, group->name, group);
        return group;
    }
    group->calls += one->calls;
    group->dead += one->dead;
    group->marked += one->marked;
    group->urgent += one->urgent;
    group->first_id = min_i64(group->first_id, one->first_id);
    group->oldest_ms = min_i64(group->oldest_ms, one->oldest_ms);
    return group;
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct call_group *a = *(struct call_group *const *)left;
    const struct call_group *b = *(struct call_group *const *)right;
    const int64_t later = a->calls != b->calls ? b->calls - a->calls : a->first_id - b->first_id;
    return (later > 0) - (later < 0);
}

void call_groups_sort(struct call_groups *groups)
{
    if (groups->list.count)
        qsort((void *)groups->list.items, groups->list.count, sizeof(struct call_group *),
              compare_largest_first);
}

static void release_group(void *group)
{
    free(((struct call_group *)group)->name);
    free(group);
}

void call_groups_clear(struct call_groups *groups)
{
    map_clear(&groups->by_name, release_group);
    free((void *)groups->list.items);
    *groups = (struct call_groups){0};
}
