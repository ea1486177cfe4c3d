/* What the record keeps of the destinations of notices. */
#pragma once

#include "base/text.h"
#include "store/db/store.h"

enum destination {
    DESTINATION_WEBHOOK,
    DESTINATION_URL,
    DESTINATION_COUNT,
};

struct destination_state {
    int64_t greeted;       /* a hash of the destination that has had its first notice, or 0 */
    struct phrase failure; /* of the last try; empty if that worked */
};

struct destination_states {
    struct destination_state of[DESTINATION_COUNT];
};

/* "notify.webhook" */
const char *destination_setting(enum destination destination);

struct destination_states destinations_recorded(struct store *store);
/* Writes only what has changed. */
void destinations_record(struct store *store, const struct destination_states *states);
