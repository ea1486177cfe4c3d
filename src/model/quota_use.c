#include "model/quota_use.h"

#include <inttypes.h>

enum {
    SHORTEST_GAUGE_MS = 10 * MS_PER_S,
};

struct quota_reading {
    struct store *store;
    const struct subject *subject;
    int64_t end_ms;
    struct tally end;
};

/* Spans run between sampling instants, so a window that falls between two is scaled. */
static int64_t used_within(const struct quota_reading *reading, enum quota quota, int64_t window_ms)
{
    const int64_t span_ms = (window_ms + SAMPLE_STEP_MS - 1) / SAMPLE_STEP_MS * SAMPLE_STEP_MS;
    if (reading->end.at_ms <= reading->end_ms - span_ms)
        return 0;
    struct tally start;
    tally_at(reading->store, reading->subject, reading->end_ms - span_ms, &start);
    const int64_t used = reading->end.charges[quota] - start.charges[quota];
    return (used * window_ms + span_ms / 2) / span_ms;
}

static struct rate gauge_of(struct rate limit, int64_t shortest_ms)
{
    const int64_t windows = (shortest_ms + limit.window_ms - 1) / limit.window_ms;
    return (struct rate){limit.count * windows, limit.window_ms * windows};
}

void quota_uses_read(struct model *model, const struct snapshot *snapshot, const struct row *row,
                     struct quota_uses *uses)
{
    quota_uses_read_over(model, snapshot, row, SHORTEST_GAUGE_MS, uses);
}

void quota_uses_read_over(struct model *model, const struct snapshot *snapshot,
                          const struct row *row, int64_t shortest_gauge_ms, struct quota_uses *uses)
{
    struct quota_reading reading = {.store = model_store(model),
                                    .subject = &row->subject,
                                    .end_ms = snapshot->at_ms - snapshot->at_ms % SAMPLE_STEP_MS};
    tally_at(reading.store, reading.subject, reading.end_ms, &reading.end);
    uses->count = 0;
    QUOTA_EACH (quota, row->charged) {
        const struct rate limit = limits_get(snapshot->config->limits, &row->subject.target, quota);
        const struct rate gauge = gauge_of(limit, shortest_gauge_ms);
        const int64_t used = used_within(&reading, quota, limit.window_ms);
        uses->items[uses->count++] = (struct quota_use){
            quota, limit, used, gauge,
            gauge.window_ms > limit.window_ms ? used_within(&reading, quota, gauge.window_ms)
                                              : used};
    }
}

const struct quota_use *quota_use_fullest(const struct quota_use *uses, size_t count)
{
    const struct quota_use *fullest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!fullest || quota_use_share(&uses[i]) > quota_use_share(fullest))
            fullest = &uses[i];
    return fullest;
}

double quota_use_share(const struct quota_use *use)
{
    return (double)use->gauge_used / (double)use->gauge_limit.count;
}

struct phrase quota_use_figures(const struct quota_use *use)
{
    return phrase_of("%" PRId64 "/%" PRId64 " in %s", use->gauge_used, use->gauge_limit.count,
                     duration_exact(use->gauge_limit.window_ms).text);
}
