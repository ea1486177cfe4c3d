#include "whatif/fit.h"

enum {
    /* Failures further apart than this are looked at separately. */
    APART_MS = 2 * MS_PER_MINUTE,
    /* The network moves arrivals closer together than the times in the record. */
    JITTER_MS = 50,
    SPELL_MARGIN_MS = 500,
    /* Fewer refusals than this fit almost any long window. */
    FEWEST_FOR_LONG_WINDOW = 3,
};

/* Of equal fits the first wins: the two that Google is known to use, then the most cautious. */
static const int64_t windows_s[] = {1, 60, 30, 20, 15, 12, 10, 8, 6, 5, 4, 3, 2};

/* Some of a track's failures, and how far a limit that explains them may reach. */
struct cluster {
    const int64_t *at_ms;
    size_t count;
    struct span room;
};

static size_t count_up_to(const struct instants *instants, int64_t at_ms)
{
    size_t low = 0, high = instants->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (instants->items[middle] <= at_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t passed_in_window(const struct track *track, int64_t end_ms, int64_t window_ms)
{
    return (int64_t)(count_up_to(&track->passed_ms, end_ms) -
                     count_up_to(&track->passed_ms, end_ms - window_ms));
}

/* The most that got through in any such window, up to the first success after the refusals. */
static struct rate max_allowed(const struct track *track, struct cluster cluster, int64_t window_ms)
{
    const struct instants *passed = &track->passed_ms;
    const size_t last = count_up_to(passed, cluster.at_ms[cluster.count - 1]);
    int64_t most = max_i64(passed_in_window(track, cluster.at_ms[0], window_ms - JITTER_MS), 1);
    for (size_t i = count_up_to(passed, cluster.at_ms[0]); i <= last && i < passed->count; i++)
        most = max_i64(most, passed_in_window(track, passed->items[i], window_ms - JITTER_MS));
    return (struct rate){most, window_ms};
}

/* A count of 0 if no rate explains half of the refusals. */
static struct rate best_rate(const struct track *track, struct cluster cluster)
{
    struct rate best = {0};
    size_t max_explained = (cluster.count - 1) / 2;
    const size_t tried = cluster.count < FEWEST_FOR_LONG_WINDOW ? 1 : COUNT_OF(windows_s);
    for (size_t w = 0; w < tried; w++) {
        const struct rate rate = max_allowed(track, cluster, windows_s[w] * MS_PER_S);
        size_t explained = 0;
        for (size_t i = 0; i < cluster.count; i++)
            explained += passed_in_window(track, cluster.at_ms[i], rate.window_ms) >= rate.count;
        if (explained > max_explained) {
            max_explained = explained;
            best = rate;
        }
    }
    return best;
}

/* A limit is taken to hold for as long as nothing shows that it did not. */
static struct span reach_of(const struct track *track, struct cluster cluster, struct rate rate)
{
    const struct instants *passed = &track->passed_ms;
    struct span reach = cluster.room;
    for (size_t i = count_up_to(passed, cluster.room.from_ms);
         i < passed->count && passed->items[i] <= reach.to_ms; i++) {
        const int64_t at_ms = passed->items[i];
        if (passed_in_window(track, at_ms, rate.window_ms - JITTER_MS) <= rate.count)
            continue;
        if (at_ms <= cluster.at_ms[0])
            reach.from_ms = at_ms;
        else
            reach.to_ms = at_ms - 1;
    }
    return reach;
}

static void add(const struct track *track, struct span span, struct rate allowed, bool outage,
                struct obstacles *obstacles)
{
    *ARRAY_PUSH(&obstacles->list) = (struct obstacle){
        track->target, track->writes, span.from_ms, span.to_ms, allowed, outage, track->said};
}

/* Each unbroken run of failures becomes a spell in which nothing gets through. */
static void add_spells(const struct track *track, struct cluster cluster, bool outage,
                       struct obstacles *obstacles)
{
    const struct instants *passed = &track->passed_ms;
    for (size_t i = 0; i < cluster.count; i++) {
        const int64_t first_ms = cluster.at_ms[i];
        const size_t before = count_up_to(passed, first_ms);
        const int64_t previous_ms = before ? passed->items[before - 1] : 0;
        const int64_t next_ms = before < passed->count ? passed->items[before] : NEVER;
        while (i + 1 < cluster.count && cluster.at_ms[i + 1] < next_ms)
            i++;
        /* It ended some time between the last failure and the next success. */
        const int64_t last_ms = cluster.at_ms[i];
        const struct span spell = {
            first_ms - min_i64((first_ms - previous_ms) / 2, SPELL_MARGIN_MS),
            last_ms + min_i64((next_ms - last_ms) / 2, SPELL_MARGIN_MS + (last_ms - first_ms) / 2),
        };
        add(track, spell, (struct rate){0}, outage, obstacles);
    }
}

static void explain(const struct track *track, const struct instants *failures, bool outage,
                    struct obstacles *obstacles)
{
    const int64_t *at_ms = failures->items;
    for (size_t first = 0, end; first < failures->count; first = end) {
        for (end = first + 1; end < failures->count && at_ms[end] - at_ms[end - 1] <= APART_MS;)
            end++;
        const struct span room = {first ? at_ms[first - 1] : 0,
                                  end < failures->count ? at_ms[end] : NEVER};
        const struct cluster cluster = {at_ms + first, end - first, room};
        const struct rate rate = outage ? (struct rate){0} : best_rate(track, cluster);
        if (rate.count)
            add(track, reach_of(track, cluster, rate), rate, false, obstacles);
        else
            add_spells(track, cluster, outage, obstacles);
    }
}

void fit_obstacles(const struct track *track, struct obstacles *obstacles)
{
    explain(track, &track->refused_ms, false, obstacles);
    explain(track, &track->faults_ms, true, obstacles);
}
