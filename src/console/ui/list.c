#include "console/ui/list.h"

#include "base/clock.h"

/* FNV-1a */
uint64_t list_key_of(const char *name)
{
    uint64_t key = UINT64_C(14695981039346656037);
    for (; *name; name++)
        key = (key ^ (unsigned char)*name) * UINT64_C(1099511628211);
    return key;
}

struct list_entry *list_add(struct list *list, uint64_t key, const void *item)
{
    struct list_entry *entry = ARRAY_PUSH(&list->entries);
    *entry = (struct list_entry){.key = key, .item = item};
    return entry;
}

bool list_find_selection(struct list *list)
{
    for (list->cursor = 0; list->cursor < list->entries.count; list->cursor++)
        if (list->has_selection && list->entries.items[list->cursor].key == list->selected)
            return true;
    list->cursor = NO_ENTRY;
    return false;
}

void list_settle(struct list *list)
{
    const size_t before = list->cursor;
    if (!list->chosen || !list_find_selection(list))
        list_select(list, list->chosen && before != NO_ENTRY ? (int64_t)before : 0);
}

void list_select(struct list *list, int64_t index)
{
    list->at_end = index == NEVER;
    if (!list->entries.count) {
        list->cursor = NO_ENTRY;
        return;
    }
    list->cursor = (size_t)min_i64(max_i64(index, 0), (int64_t)list->entries.count - 1);
    list->selected = list->entries.items[list->cursor].key;
    list->has_selection = true;
}

void list_forget_selection(struct list *list)
{
    list->has_selection = list->chosen = list->at_end = false;
}

const void *list_selection(const struct list *list)
{
    return list->cursor < list->entries.count ? list->entries.items[list->cursor].item : NULL;
}
