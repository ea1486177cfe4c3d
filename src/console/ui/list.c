#include "console/ui/list.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

struct list_entry *list_add(struct list *list, const char *key, const void *item)
{
    struct list_entry *entry = ARRAY_PUSH(&list->entries);
    *entry = (struct list_entry){.item = item};
    TEXT_COPY(entry->key, key);
    return entry;
}

bool list_find_selection(struct list *list)
{
    for (list->cursor = 0; list->cursor < list->entries.count; list->cursor++)
        if (strcmp(list->entries.items[list->cursor].key, list->selected) == 0)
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
    if (!list->entries.count) {
        list->cursor = NO_ENTRY;
        return;
    }
    list->cursor = (size_t)min_i64(max_i64(index, 0), (int64_t)list->entries.count - 1);
    TEXT_COPY(list->selected, list->entries.items[list->cursor].key);
}

void list_forget_selection(struct list *list)
{
    list->selected[0] = '\0';
    list->chosen = false;
}

const void *list_selection(const struct list *list)
{
    return list->cursor < list->entries.count ? list->entries.items[list->cursor].item : NULL;
}
