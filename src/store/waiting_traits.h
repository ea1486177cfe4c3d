/* What the record knows of how waiting calls could be merged: senders, groups and sizes. */
#pragma once

#include "message/merge.h"
#include "store/tally.h"

struct waiting_traits {
    struct place place;
    int64_t accepted_ms;
    int64_t sender_id; /* 0 if it is not known */
    bool writes, queued, urgent;
    enum merge_kind kind;
    int64_t group, thread;
    struct message_size size;
};

struct waiting_search {
    int64_t from_ms; /* when the first call to search was accepted */
    int64_t at_ms;   /* the instant at which the calls were waiting */
    int64_t max_searched, max_found;
};

/* Visits the subject's waiting calls, oldest first. */
void waiting_traits_each(struct store *store, const struct subject *subject,
                         struct waiting_search search,
                         void (*visit)(void *context, const struct waiting_traits *call),
                         void *context);
