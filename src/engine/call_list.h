/* Calls in the order of their ids: those of a lane, or of a conversation. Start a list as {0}. */
#pragma once

#include "engine/engine.h"

struct call_list {
    struct link *first;
    struct link *latest; /* near the last insertion or search, or NULL */
    int64_t count;
};

/* The link's `call` must be set. */
void call_list_insert(struct call_list *list, struct link *link);
void call_list_remove(struct link *link);
/* NULL if no call has that id. Searches cost least in the order of their ids. */
struct engine_call *call_list_find(struct call_list *list, int64_t id);

static inline struct engine_call *linked_call(const struct link *link)
{
    return link ? link->call : NULL;
}

/* NULL for a list's first link. */
static inline struct link *link_before(const struct link *link)
{
    return link == link->list->first ? NULL : link->prev;
}
