/* How close each space and project came to each of its quotas over a period. */
#pragma once

#include "model/model.h"
#include "store/usage.h"

struct usage_line {
    struct target target;
    int64_t subject_id;
    enum quota quota;
    struct usage_figures figures;
    struct usage_figures before;            /* in the period before, of the same length */
    ARRAY(struct usage_row) unrolled_hours; /* those that the rollup does not have yet */
};

/* Start it as {0}. */
struct usage_report {
    int64_t from_ms, to_ms; /* whole minutes; `to_ms` is the first instant after the period */
    bool widened;           /* to whole hours, since the history of its ends is pruned */
    bool has_before;        /* the record reaches into the period before */
    ARRAY(struct usage_line *) lines; /* the closest to its limit first */
};

/* These two need a transaction. A `from_ms` of 0 and a `to_ms` of NEVER are the record's ends. */
void usage_report_read(struct model *model, int64_t from_ms, int64_t to_ms,
                       struct usage_report *report);
/* The busiest minute of one hour, as a share of the limit; -1 if that hour has no attempt. */
double usage_hour_share(struct model *model, const struct usage_line *line, int64_t hour_ms);

void usage_report_release(struct usage_report *report);
/* The busiest minute, as a share of the limit. */
double usage_share(const struct usage_figures *figures);
/* Of the peak, against the period before: "+25%", "new", or "-" if that is not known. */
struct phrase usage_change(const struct usage_report *report, const struct usage_line *line);
