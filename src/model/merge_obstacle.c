#include "model/merge_obstacle.h"

enum merge_obstacle merge_obstacle_of_call(const struct waiting_traits *call,
                                           struct likeness likeness)
{
    if (call->kind == MERGE_NEVER)
        return call->queued ? OBSTACLE_UNMERGEABLE : OBSTACLE_RELAYED;
    if (likeness.same_group)
        return likeness.barred ? OBSTACLE_UNMERGEABLE
               : likeness.fits ? OBSTACLE_NONE
                               : OBSTACLE_SIZE;
    if (call->kind == MERGE_EDIT)
        return OBSTACLE_EDITS;
    return call->thread && !likeness.same_thread ? OBSTACLE_THREADS : OBSTACLE_KINDS;
}

const char *merge_obstacle_words(enum merge_obstacle obstacle)
{
    static const char *const words[OBSTACLE_COUNT] = {
        [OBSTACLE_NONE] = "",
        [OBSTACLE_OFF] = "the settings turn merging off",
        [OBSTACLE_RELAYED] = "they are relayed, and each caller waits for its own reply",
        [OBSTACLE_UNMERGEABLE] = "they are not plain texts or cards, or their callers wait",
        [OBSTACLE_THREADS] = "each has its own thread",
        [OBSTACLE_EDITS] = "each edits a different message or field",
        [OBSTACLE_KINDS] = "they differ in token or in kind",
        [OBSTACLE_SIZE] = "no two fit in one message",
    };
    return words[obstacle];
}
