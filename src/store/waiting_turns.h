/* Whose the waiting calls are, and in which conversations they wait their turn. */
#pragma once

#include "store/backlog.h"
#include "store/waiting_traits.h"

struct waiting_turn {
    int64_t id, accepted_ms;
    struct origin_key origin; /* only its project, space and sender are set */
    bool urgent;
    /* The thread, and the message or group of alerts, which only the outbox has. 0 for none. */
    int64_t conversations[2];
};

/* Visits the subject's waiting calls, oldest first. */
void waiting_turns_each(struct store *store, const struct subject *subject,
                        struct waiting_search search,
                        void (*visit)(void *context, const struct waiting_turn *call),
                        void *context);
