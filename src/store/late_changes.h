/* When each space became late, and when it stopped being late. These need a transaction. */
#pragma once

#include "call/place.h"
#include "store/db/store.h"

struct late_change {
    int64_t id; /* given by the store */
    int64_t at_ms;
    struct target target;
    bool late;
    int64_t wait_ms;               /* the limit that was passed; at the end, the longest wait */
    int64_t lasted_ms, lost_calls; /* at the end */
};

/* Returns false to stop. */
typedef bool late_change_visitor(void *context, const struct late_change *change);

void late_change_insert(struct store *store, const struct late_change *change);
/* Visits the changes up to `to_ms`, newest first. */
void late_changes_each(struct store *store, int64_t to_ms, late_change_visitor *visit,
                       void *context);
/* Deletes up to `max_rows` changes from before the instant. Returns whether it found any. */
bool late_changes_prune(struct store *store, int64_t before_ms, int64_t max_rows);
