#include "whatif/evidence.h"

#include "config/value.h"
#include "store/history.h"

#include <stdlib.h>

enum {
    /* Failures further apart than this are looked at separately. */
    APART_MS = 2 * MS_PER_MINUTE,
    /* The network moves arrivals closer together than the times in the record. */
    JITTER_MS = 50,
    RUN_MARGIN_MS = 500,
    /* Fewer 429s than this fit almost any long window. */
    FEWEST_FOR_LONG_WINDOW = 3,
};

/* Of equal fits the first wins: the two that Google is known to use, then the most cautious. */
static const int64_t windows_s[] = {1, 60, 30, 20, 15, 12, 10, 8, 6, 5, 4, 3, 2};

/* Rising. */
struct instants {
    int64_t *items;
    size_t count, capacity;
};

/* The reads or the writes of one space or project. */
struct track {
    struct target target;
    bool writes;
    enum quota_scope said;
    struct instants passed_ms;
    struct instants rate_limited_ms; /* by rate limits that no known quota explains */
    struct instants faults_ms;
};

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

/* The most that got through in any such window, up to the first success after the 429s. */
static struct rate max_allowed(const struct track *track, struct cluster cluster, int64_t window_ms)
{
    const struct instants *passed = &track->passed_ms;
    const size_t last = count_up_to(passed, cluster.at_ms[cluster.count - 1]);
    int64_t most = max_i64(passed_in_window(track, cluster.at_ms[0], window_ms - JITTER_MS), 1);
    for (size_t i = count_up_to(passed, cluster.at_ms[0]); i <= last && i < passed->count; i++)
        most = max_i64(most, passed_in_window(track, passed->items[i], window_ms - JITTER_MS));
    return (struct rate){most, window_ms};
}

/* A count of 0 if no rate explains half of the 429s. */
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

/* Each unbroken run of failures becomes a time in which nothing gets through. */
static void add_runs(const struct track *track, struct cluster cluster, bool outage,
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
        const struct span run = {
            first_ms - min_i64((first_ms - previous_ms) / 2, RUN_MARGIN_MS),
            last_ms + min_i64((next_ms - last_ms) / 2, RUN_MARGIN_MS + (last_ms - first_ms) / 2),
        };
        add(track, run, (struct rate){0}, outage, obstacles);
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
            add_runs(track, cluster, outage, obstacles);
    }
}

/* Adds the simplest limits that would have let through, and stopped, what was seen. */
static void fit_obstacles(const struct track *track, struct obstacles *obstacles)
{
    explain(track, &track->rate_limited_ms, false, obstacles);
    explain(track, &track->faults_ms, true, obstacles);
}

struct evidence_search {
    bool from_logs;
    struct map tracks; /* by track_key */
};

struct track_key {
    char text[1 + TARGET_SIZE];
};

static struct track_key key_of(enum target_kind kind, const struct call_facts *facts)
{
    struct track_key key = {{facts->writes ? 'w' : 'r'}};
    text_copy(key.text + 1, TARGET_SIZE, target_at(kind, &facts->place).name);
    return key;
}

/* A gateway keeps within the known quotas, so they explain none of its 429s. */
static bool is_unexplained(const struct evidence_search *search, enum cause cause)
{
    return cause == CAUSE_HIDDEN_LIMIT || cause == CAUSE_OUTAGE ||
           (cause != CAUSE_NONE && !search->from_logs);
}

static enum quota_scope scope_of(enum cause cause)
{
    static const enum quota_scope scopes[CAUSE_COUNT] = {
        [CAUSE_SPACE_QUOTA] = SCOPE_SPACE,
        [CAUSE_PROJECT_QUOTA] = SCOPE_PROJECT,
        [CAUSE_USER_QUOTA] = SCOPE_USER,
        [CAUSE_SPACE_CREATION] = SCOPE_PROJECT,
    };
    return scopes[cause];
}

static enum target_kind kind_blamed(const struct call_facts *facts, enum cause cause)
{
    return facts->place.space[0] && scope_of(cause) <= SCOPE_SPACE ? TARGET_SPACE : TARGET_PROJECT;
}

static bool open_track(void *context, const struct stored_call *call,
                       const struct stored_attempt *attempt)
{
    struct evidence_search *search = context;
    const enum target_kind kind = kind_blamed(&call->facts, attempt->cause);
    const struct track_key key = key_of(kind, &call->facts);
    if (is_unexplained(search, attempt->cause) && !map_get_text(&search->tracks, key.text)) {
        struct track *track = mem_zeroed(sizeof *track);
        track->target = target_at(kind, &call->facts.place);
        track->writes = call->facts.writes;
        map_put_text(&search->tracks, key.text, track);
    }
    return true;
}

static bool fill_tracks(void *context, const struct stored_call *call,
                        const struct stored_attempt *attempt)
{
    struct evidence_search *search = context;
    for (enum target_kind kind = TARGET_PROJECT; kind <= TARGET_SPACE; kind++) {
        struct track *track = map_get_text(&search->tracks, key_of(kind, &call->facts).text);
        if (!track || attempt->status < 0)
            continue;
        if (attempt->cause == CAUSE_NONE) {
            *ARRAY_PUSH(&track->passed_ms) = attempt->sent_ms;
        } else if (is_unexplained(search, attempt->cause) &&
                   kind == kind_blamed(&call->facts, attempt->cause)) {
            struct instants *list =
                attempt->cause == CAUSE_OUTAGE ? &track->faults_ms : &track->rate_limited_ms;
            *ARRAY_PUSH(list) = attempt->sent_ms;
            if (scope_of(attempt->cause) != SCOPE_NONE)
                track->said = scope_of(attempt->cause);
        }
    }
    return true;
}

static void free_track(void *value)
{
    struct track *track = value;
    free(track->passed_ms.items);
    free(track->rate_limited_ms.items);
    free(track->faults_ms.items);
    free(track);
}

void evidence_find_obstacles(struct store *store, struct span span, struct obstacles *obstacles)
{
    struct evidence_search search = {.from_logs = record_read(store).from_logs};
    failures_each(store, span.from_ms, span.to_ms, open_track, &search);
    if (map_count(&search.tracks))
        attempts_each(store, span.from_ms, span.to_ms, fill_tracks, &search);
    const struct track *track;
    MAP_EACH (track, &search.tracks)
        fit_obstacles(track, obstacles);
    map_clear(&search.tracks, free_track);
}

/* A higher figure means that Google granted more. A lower one is only the operator's caution. */
static bool grants_more(const struct config_entry *entry, const struct config *google)
{
    const char *key = strrchr(entry->name, '.') + 1;
    const enum quota quota = quota_named(key);
    struct error never;
    bool is_on;
    if (quota == QUOTA_NONE)
        return strcmp(key, "import_mode") == 0 && value_parse_flag(entry->value, &is_on, &never) &&
               is_on;
    struct rate rate, granted = quota_info(quota)->published;
    const struct config_entry *earlier = map_get_text(&google->spelled, entry->name);
    if (earlier)
        rate_parse(earlier->value, &granted, &never);
    return rate_parse(entry->value, &rate, &never) && rate_per_s(rate) >= rate_per_s(granted);
}

struct config *evidence_of_quotas(const struct timeline *timeline)
{
    struct config *google = config_new();
    PERIOD_EACH (period, timeline) {
        const struct config_entry *entry;
        CONFIG_EACH (entry, period->then)
            if (grants_more(entry, google))
                config_set(google, entry->name, entry->value, &(struct error){""});
    }
    return google;
}
