/* Google's side of the quotas, for the engine's tests. It shares no limiter code with the engine.
 */
#pragma once

#include "base/map.h"
#include "base/mem.h"
#include "call/facts.h"

enum referee_window {
    REFEREE_SLIDING,
    REFEREE_FIXED,
    REFEREE_BUCKET,
    REFEREE_WINDOW_COUNT,
};

struct referee_rule {
    struct target target;
    enum quota quota;
    struct rate rate;
};

/* Start it as {0}, for the published quotas. */
struct referee {
    enum referee_window window;
    bool names_project_quota;         /* in its refusals */
    const char *importing_space;      /* or NULL */
    ARRAY(struct referee_rule) rules; /* a later one replaces an earlier one */
    struct map counters;
};

/* Counts an arrival and gives QUOTA_NONE, or gives a full quota unless `regardless` is set. */
enum quota referee_admit(struct referee *referee, const struct call_facts *facts, bool regardless,
                         int64_t now_us);
void referee_release(struct referee *referee);
