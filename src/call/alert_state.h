/* What a space has been or will be told of a group of alerts, as hashes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    /* Further alerts of a group are not remembered, and so are listed each time. */
    MAX_ALERT_MARKS = 32768,
    /* The low bit of a mark's `state`. */
    MARK_RESOLVED = 1,
};

/* The database holds these as they are in memory. */
struct alert_mark {
    uint64_t alert; /* which alert */
    uint64_t state; /* when it started, and whether it has resolved */
};

/* One block, which free releases. */
struct alert_state {
    int64_t summary; /* of the alerts that fire, and of how many were left out */
    /* The first call of the last notification that listed every alert; 0 for this notification. */
    int64_t since_id;
    size_t count;
    struct alert_mark marks[]; /* in order */
};

static inline size_t alert_state_size(size_t count)
{
    return sizeof(struct alert_state) + count * sizeof(struct alert_mark);
}
