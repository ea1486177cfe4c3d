/* Why a backlog goes one call at a time. The console, `status` and the report all tell it. */
#pragma once

#include "store/waiting_traits.h"

enum merge_obstacle {
    OBSTACLE_NONE, /* the calls merge, or the record cannot tell why not */
    OBSTACLE_OFF,
    OBSTACLE_RELAYED,
    OBSTACLE_UNMERGEABLE,
    OBSTACLE_THREADS,
    OBSTACLE_EDITS,
    OBSTACLE_KINDS,
    OBSTACLE_SIZE,
    OBSTACLE_COUNT,
};

/* What the calls before a waiting call, in its lane, have in common with that call. */
struct likeness {
    bool same_thread, same_group;
    bool fits;   /* in the latest message of its group */
    bool barred; /* a call that goes alone stands between the call and its group */
};

/* What keeps one call from joining an earlier call, were merging on. */
enum merge_obstacle merge_obstacle_of_call(const struct waiting_traits *call,
                                           struct likeness likeness);
/* The words after "cannot merge: ", such as "each has its own thread". Empty for OBSTACLE_NONE. */
const char *merge_obstacle_words(enum merge_obstacle obstacle);
