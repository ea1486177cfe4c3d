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

/* Whether a write may have been carried out. The record keeps these numbers. */
enum doubt {
    DOUBT_NONE,
    DOUBT_WITHOUT_ID,
    DOUBT_UNDER_ID, /* so it keeps its requestId, whatever the settings say */
};

struct progress {
    int32_t tries;
    int32_t retries; /* those that count toward the limit */
    enum doubt doubt;
    bool unsure;      /* it is in flight and must not be repeated */
    bool drop_wanted; /* it was dropped while in flight */
};
