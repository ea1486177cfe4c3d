/* The lines of a view and the selection, which follows its item and not its place. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_ENTRY SIZE_MAX

struct list_entry {
    uint64_t key; /* the same for the same thing in every snapshot */
    const void *item;
    int64_t rank; /* for views that sort: the highest goes first */
};

struct list {
    ARRAY(struct list_entry) entries;
    size_t cursor;     /* or NO_ENTRY */
    uint64_t selected; /* the key that the cursor follows, if it has one */
    bool has_selection;
    bool at_end; /* End chose the last entry, whichever that is */
    bool chosen; /* by the operator, and not merely the first */
};

/* The key of something that has a name and no number. */
uint64_t list_key_of(const char *name);
struct list_entry *list_add(struct list *list, uint64_t key, const void *item);
/* After the entries were added anew: finds the selection among them, or gives false. */
bool list_find_selection(struct list *list);
/* Likewise, but stays at the top until something is chosen, and nearby if that has gone. */
void list_settle(struct list *list);
/* Selects the entry that is nearest to `index`. NEVER asks for the end. */
void list_select(struct list *list, int64_t index);
void list_forget_selection(struct list *list);
/* NULL if nothing is selected. */
const void *list_selection(const struct list *list);
