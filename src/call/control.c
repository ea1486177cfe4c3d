#include "call/control.h"

#include <stdio.h>

void hold_describe(const struct hold *hold, char *text, size_t size)
{
    static const char *const wordings[] = {
        [HOLD_NONE] = "earlier calls to",        [HOLD_QUOTA] = "a quota of",
        [HOLD_LEARNED] = "the learned limit of", [HOLD_THROTTLE] = "a throttle on",
        [HOLD_BACKOFF] = "a backoff on",         [HOLD_PAUSE] = "a pause on",
    };
    if (hold->kind == HOLD_QUOTA && hold->quota != QUOTA_NONE)
        snprintf(text, size, "the %s quota of %s", quota_info(hold->quota)->name, hold->owner.name);
    else
        snprintf(text, size, "%s %s%s", wordings[hold->kind], hold->of_sender ? "a sender in " : "",
                 hold->owner.name);
}
