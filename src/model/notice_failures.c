#include "model/notice_failures.h"

struct destination_states notice_failures_read(struct store *store, const struct snapshot *snapshot)
{
    return snapshot_is_live(snapshot) ? destinations_recorded(store)
                                      : (struct destination_states){0};
}

struct sentence notice_failure_story(const struct destination_states *states,
                                     enum destination destination)
{
    const char *failure = states->of[destination].failure.text;
    return *failure
               ? sentence_of("notices to %s fail: %s", destination_setting(destination), failure)
               : (struct sentence){""};
}
