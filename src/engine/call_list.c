#include "engine/call_list.h"

#include <stdlib.h>
#include <utlist.h>

static struct link *nearer(struct link *one, struct link *other, int64_t id)
{
    return other && llabs(other->call->id - id) < llabs(one->call->id - id) ? other : one;
}

/*
 * The last link with an id up to `id`, or NULL. New calls belong at the end and retries at the
 * front; an order's calls come by rising id, each near the call before.
 */
static struct link *seek(const struct call_list *list, int64_t id)
{
    struct link *first = list->first;
    if (!first || id < first->call->id)
        return NULL;
    struct link *link = nearer(nearer(first, first->prev, id), list->latest, id);
    while (link->call->id > id)
        link = link->prev;
    while (link->next && link->next->call->id <= id)
        link = link->next;
    return link;
}

void call_list_insert(struct call_list *list, struct link *link)
{
    struct link *before = seek(list, link->call->id);
    DL_APPEND_ELEM(list->first, before, link);
    link->list = list;
    list->latest = link;
    list->count++;
}

void call_list_remove(struct link *link)
{
    struct call_list *list = link->list;
    if (list->latest == link)
        list->latest = link->next;
    DL_DELETE(list->first, link);
    list->count--;
}

struct engine_call *call_list_find(struct call_list *list, int64_t id)
{
    struct link *link = seek(list, id);
    if (link)
        list->latest = link;
    return link && link->call->id == id ? link->call : NULL;
}
