/* A row's two running times, as of its snapshot. */
#pragma once

#include "model/snapshot.h"

/* 0 if no call waits. */
static inline int64_t row_oldest_age_ms(const struct snapshot *snapshot, const struct row *row)
{
    return row->calls[OUTCOME_WAITING] && row->lane_status.oldest_ms
               ? max_i64(snapshot->at_ms - row->lane_status.oldest_ms, 0)
               : 0;
}

static inline int64_t row_backoff_left_ms(const struct snapshot *snapshot, const struct row *row)
{
    return max_i64(row->lane_status.backoff_until_ms - snapshot->at_ms, 0);
}
