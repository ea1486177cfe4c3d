/* What is kept about a call besides its facts: who sent it, how it may go, how far it has got. */
#pragma once

#include "call/creation.h"
#include "call/traits.h"

struct call_details {
    struct phrase sender; /* empty if it is not known */
    bool urgent;
    enum id_slot id_slot;
    struct merge_traits traits;
};

/* Whether a write may have been carried out, and what follows. The record keeps these numbers. */
enum doubt {
    DOUBT_NONE,
    DOUBT_REPEATABLE,   /* a repeat is harmless, or an operator has asked for one */
    DOUBT_UNDER_ID,     /* so the call keeps its requestId, whatever the settings say */
    DOUBT_UNREPEATABLE, /* so the call ends as unknown, unless a reply says what happened */
};

/* What a retried call goes under from now on. Leave both empty to keep its credential. */
struct new_credential {
    char via[NAME_SIZE];    /* a named webhook */
    int64_t token_order_id; /* the order that holds a sealed bearer token */
};

struct progress {
    int32_t tries;
    int32_t retries; /* those that count toward the limit */
    enum doubt doubt;
    bool drop_ordered; /* an operator dropped the call while it was in flight */
};
