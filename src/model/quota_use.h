/* How full a row's quotas are. */
#pragma once

#include "model/snapshot.h"

/* Each quota of its own that the row has ever used. */
struct quota_uses {
    struct quota_use items[QUOTA_COUNT];
    size_t count;
};

/* Needs a transaction. */
void quota_uses_read(struct model *model, const struct snapshot *snapshot, const struct row *row,
                     struct quota_uses *uses);
/* The same, with gauges of enough whole windows to span that time. */
void quota_uses_read_over(struct model *model, const struct snapshot *snapshot,
                          const struct row *row, int64_t shortest_gauge_ms,
                          struct quota_uses *uses);
/* NULL if there are none. */
const struct quota_use *quota_use_fullest(const struct quota_use *uses, size_t count);
/* 1 for a full gauge. */
double quota_use_share(const struct quota_use *use);
/* "40/3000 in 1m", by the gauge. */
struct phrase quota_use_figures(const struct quota_use *use);
