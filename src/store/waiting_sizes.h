/* What the record knows of how waiting calls could be merged: their groups and sizes. */
#pragma once

#include "message/merge.h"
#include "store/tally.h"

struct waiting_size {
    struct place place;
    bool writes, urgent;
    enum merge_kind kind;
    int64_t group;
    struct message_size size;
};

struct waiting_search {
    int64_t from_ms; /* when the first call to search was accepted */
    int64_t at_ms;   /* the instant at which the calls were waiting */
    int64_t max_searched, max_found;
};

/* Visits the subject's waiting calls, oldest first. */
void waiting_sizes_each(struct store *store, const struct subject *subject,
                        struct waiting_search search,
                        void (*visit)(void *context, const struct waiting_size *call),
                        void *context);
