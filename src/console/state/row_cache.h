/* What costs queries to know of a row. It is found for shown rows only, once for each snapshot. */
#pragma once

#include "console/state/state.h"
#include "model/diagnosis.h"
#include "model/quota_use.h"
#include "model/series.h"

const struct diagnosis *row_cache_diagnosis(struct console *console, const struct row *row);
const struct backlog_share *row_cache_main_share(struct console *console, const struct row *row);
const struct quota_uses *row_cache_quotas(struct console *console, const struct row *row);
/* NULL if it has used no quota of its own. */
const struct quota_use *row_cache_fullest(struct console *console, const struct row *row);

/* Each use has a series of its own. */
enum series_use {
    FOR_SPARKLINE,
    FOR_CHART,
    FOR_TIMELINE,
    SERIES_USE_COUNT,
};

const struct series *row_cache_series(struct console *console, const struct row *row,
                                      enum series_use use, struct steps steps);
/* The minute up to the snapshot, in as many even steps as fit the width. */
const struct series *row_cache_last_minute(struct console *console, const struct row *row,
                                           int width);

void row_cache_clear(struct console *console);
