/* One call's story, up to an instant. */
#pragma once

#include "model/wording.h"

struct call_step {
    int64_t at_ms;
    bool went_wrong;
    struct sentence what;
    int64_t attempt_of;            /* the call that made the attempt; 0 for any other step */
    struct stored_attempt attempt; /* without its detail */
    struct phrase result;
};

/* Start it as {0}, and free its steps. */
struct call_history {
    bool found;
    struct stored_call call;
    enum outcome outcome; /* as of the instant, like all that follows */
    int32_t tries;
    struct sentence last_error; /* in Google's words, while the outbox has them; or empty */
    struct sentence merged;     /* which message carries it; or empty */
    struct sentence replaced;   /* "by call 7, a later edit", or empty */
    struct sentence name;       /* Google's name for the message; or empty */
    ARRAY(struct call_step) steps;
};

/* Needs a transaction. */
void call_history_read(struct model *model, int64_t call_id, int64_t at_ms,
                       struct call_history *history);
