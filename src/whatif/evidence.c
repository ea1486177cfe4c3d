#include "whatif/evidence.h"

#include "store/history.h"
#include "whatif/fit.h"

#include <stdlib.h>

struct search {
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

/* A gateway keeps within the known quotas, so they explain none of its refusals. */
static bool is_unexplained(const struct search *search, enum cause cause)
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
    struct search *search = context;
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
    struct search *search = context;
    for (enum target_kind kind = TARGET_PROJECT; kind <= TARGET_SPACE; kind++) {
        struct track *track = map_get_text(&search->tracks, key_of(kind, &call->facts).text);
        if (!track || attempt->status < 0)
            continue;
        if (attempt->cause == CAUSE_NONE) {
            *ARRAY_PUSH(&track->passed_ms) = attempt->sent_ms;
        } else if (is_unexplained(search, attempt->cause) &&
                   kind == kind_blamed(&call->facts, attempt->cause)) {
            struct instants *list =
                attempt->cause == CAUSE_OUTAGE ? &track->faults_ms : &track->refused_ms;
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
    free(track->refused_ms.items);
    free(track->faults_ms.items);
    free(track);
}

void evidence_find_obstacles(struct store *store, struct span span, struct obstacles *obstacles)
{
    struct search search = {.from_logs = record_read(store).from_logs};
    failures_each(store, span.from_ms, span.to_ms, open_track, &search);
    if (map_count(&search.tracks))
        attempts_each(store, span.from_ms, span.to_ms, fill_tracks, &search);
    const struct track *track;
    MAP_EACH (track, &search.tracks)
        fit_obstacles(track, obstacles);
    map_clear(&search.tracks, free_track);
}

/* A higher figure means that Google granted more. A lower one is only the operator's caution. */
struct config *evidence_of_quotas(const struct config *then)
{
    struct config *google = config_new();
    const struct config_entry *entry;
    CONFIG_EACH (entry, then) {
        const char *key = strrchr(entry->name, '.') + 1;
        const enum quota quota = quota_named(key);
        struct rate rate;
        struct error never;
        if (quota == QUOTA_NONE ? strcmp(key, "import_mode") == 0
                                : rate_parse(entry->value, &rate, &never) &&
                                      rate_per_s(rate) >= rate_per_s(quota_info(quota)->published))
            config_set(google, entry->name, entry->value, &never);
    }
    return google;
}
