#include "gateway/mutes.h"

#include <stdlib.h>

struct mute {
    struct control control;
    struct pattern *pattern; /* NULL takes any text */
};

void mutes_release(struct mutes *mutes)
{
    for (size_t i = 0; i < mutes->list.count; i++)
        pattern_free(mutes->list.items[i].pattern);
    free(mutes->list.items);
    *mutes = (struct mutes){0};
}

void mutes_set(struct mutes *mutes, const struct controls *controls, int64_t now_ms)
{
    mutes_release(mutes);
    for (size_t i = 0; i < controls->list.count; i++) {
        struct mute mute = {controls->list.items[i], NULL};
        if (mute.control.action != CONTROL_MUTE || control_end_ms(&mute.control) <= now_ms)
            continue;
        /* An erased or wrong pattern must take nothing, and not everything. */
        if (mute.control.pattern[0])
            mute.pattern = pattern_new(mute.control.pattern, &(struct error){""});
        if (mute.pattern || !mute.control.has_pattern)
            *ARRAY_PUSH(&mutes->list) = mute;
    }
}

/* One notification's messages are muted together, so that no part of it shows alone. */
static bool matches(const struct mute_candidate *candidate, struct pattern_search *search)
{
    for (size_t i = 0; i < candidate->count && !search->gave_up; i++)
        if (candidate->messages[i] && message_matches(candidate->messages[i], search))
            return true;
    return false;
}

bool mutes_take(const struct mutes *mutes, const struct mute_candidate *candidate, int64_t now_ms)
{
    struct pattern_search search = {0};
    for (size_t i = 0; i < mutes->list.count; i++) {
        const struct mute *mute = &mutes->list.items[i];
        if (now_ms < mute->control.from_ms || now_ms >= control_end_ms(&mute->control) ||
            !control_covers(&mute->control, candidate->place, candidate->sender))
            continue;
        if (!mute->pattern)
            return true;
        /* All the patterns share one allowance, so that many mutes cannot hold the loop. */
        if (!search.pattern)
            search = pattern_search_begin(mute->pattern);
        search.pattern = mute->pattern;
        if (matches(candidate, &search))
            return true;
    }
    return false;
}
