#include "model/incident.h"

#include "base/timestamp.h"
#include "model/incident_summary.h"
#include "store/failures.h"

#include <stdlib.h>

enum {
    /* Longer than the default backoff, so that one call's retries stay together. */
    QUIET_MS = 2 * MS_PER_MINUTE,
    /* An attempt is filed under when it was sent, but is known to have failed only later. */
    SETTLING_MS = 5 * MS_PER_MINUTE,
};

/* An incident that failures can still join. */
struct draft {
    size_t index;       /* in the list */
    struct map impacts; /* by subject id */
    int64_t causes[CAUSE_COUNT];
    int64_t minute_ms, in_minute;
};

struct scan {
    struct model *model;
    struct incidents *incidents;
    int64_t settle_before_ms;
    bool from_logs;
    struct draft drafts[CAUSE_COUNT]; /* by the cause that began it; open if it has impacts */
};

static struct incident *incident_of(const struct scan *scan, const struct draft *draft)
{
    return &scan->incidents->list.items[draft->index];
}

static bool is_open(const struct draft *draft)
{
    return map_count(&draft->impacts) > 0;
}

static bool is_rate_limit(enum cause cause)
{
    return cause >= CAUSE_SPACE_QUOTA && cause <= CAUSE_HIDDEN_LIMIT;
}

/* The commonest. But a quota that Google named, even once, beats a guess at a hidden limit. */
static enum cause main_cause(const struct draft *draft, enum cause first, bool from_logs)
{
    const int64_t *counts = draft->causes;
    enum cause best = CAUSE_NONE;
    for (enum cause cause = CAUSE_SPACE_QUOTA; cause < CAUSE_HIDDEN_LIMIT; cause++)
        if (counts[cause] > counts[best])
            best = cause;
    if (from_logs && counts[CAUSE_HIDDEN_LIMIT] > counts[best])
        return CAUSE_HIDDEN_LIMIT;
    return best == CAUSE_NONE ? first : best;
}

static int worst_first(const void *left, const void *right)
{
    const struct impact *a = left, *b = right;
    const int64_t more = (b->http_429 + b->faults + b->dead) - (a->http_429 + a->faults + a->dead);
    return more ? (more > 0) - (more < 0) : strcmp(a->target.name, b->target.name);
}

static void close_draft(struct scan *scan, struct draft *draft)
{
    struct incident *incident = incident_of(scan, draft);
    struct impacts *lists[] = {&incident->projects, &incident->spaces};
    const struct impact *impact;
    MAP_EACH (impact, &draft->impacts)
        *ARRAY_PUSH(&lists[target_kind(&impact->target) == TARGET_SPACE]->list) = *impact;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->list.count)
            qsort(lists[i]->list.items, lists[i]->list.count, sizeof *impact, worst_first);
    incident->cause = main_cause(draft, incident->cause, scan->from_logs);
    incident_summarize(scan->model, incident);
    map_clear(&draft->impacts, free);
}

/* Gives whether any is still open. */
static bool close_quiet_drafts(struct scan *scan, int64_t at_ms)
{
    bool any_open = false;
    for (struct draft *draft = scan->drafts; draft < scan->drafts + CAUSE_COUNT; draft++) {
        if (is_open(draft) && at_ms - incident_of(scan, draft)->end_ms > QUIET_MS)
            close_draft(scan, draft);
        any_open |= is_open(draft);
    }
    return any_open;
}

/* A second incident in the same second gets "-2". */
static struct phrase new_id(const struct incidents *incidents, int64_t start_ms)
{
    size_t twins = 0;
    for (size_t i = incidents->list.count;
         i-- > 0 && incidents->list.items[i].start_ms / MS_PER_S == start_ms / MS_PER_S;)
        twins++;
    const struct phrase utc = timestamp_utc(start_ms);
    const char *t = utc.text;
    return phrase_of("%.4s%.2s%.2s-%.2s%.2s%.2s%s", t, t + 5, t + 8, t + 11, t + 14, t + 17,
                     twins ? phrase_of("-%zu", twins + 1).text : "");
}

/* Whether the failure is more of an open incident that began with another cause. */
static bool follows_from(const struct draft *draft, enum cause began, const struct failure *failure)
{
    const int64_t where = failure->space_id ? failure->space_id : failure->project_id;
    const bool related = failure->cause == CAUSE_DEAD_CALLS
                             ? reply_verdict(failure->status) != VERDICT_REJECTED
                             : is_rate_limit(began) && is_rate_limit(failure->cause);
    return related && map_get(&draft->impacts, &where, sizeof where);
}

static struct draft *draft_for(struct scan *scan, const struct failure *failure)
{
    for (enum cause began = CAUSE_SPACE_QUOTA; began < CAUSE_COUNT; began++)
        if (follows_from(&scan->drafts[began], began, failure))
            return &scan->drafts[began];

    struct draft *draft = &scan->drafts[failure->cause];
    if (!is_open(draft)) {
        *draft = (struct draft){.index = scan->incidents->list.count, .minute_ms = failure->at_ms};
        const struct incident incident = {
            .id = new_id(scan->incidents, failure->at_ms),
            .start_ms = failure->at_ms,
            .cause = failure->cause,
            .total.target = target_of(TARGET_ALL, ""),
        };
        *ARRAY_PUSH(&scan->incidents->list) = incident;
    }
    return draft;
}

static void count(struct impact *impact, const struct failure *failure)
{
    if (failure->cause == CAUSE_DEAD_CALLS)
        impact->dead++;
    else if (failure->status == 429)
        impact->http_429++;
    else
        impact->faults++;
}

static struct impact *impact_on(struct scan *scan, struct draft *draft, int64_t subject_id)
{
    struct impact *impact = map_get(&draft->impacts, &subject_id, sizeof subject_id);
    if (!impact) {
        impact = mem_zeroed(sizeof *impact);
        impact->target = failure_target(model_store(scan->model), subject_id);
        map_put(&draft->impacts, &subject_id, sizeof subject_id, impact);
    }
    return impact;
}

static void add_failure(void *context, const struct failure *failure)
{
    struct scan *scan = context;
    if (!close_quiet_drafts(scan, failure->at_ms) && failure->at_ms < scan->settle_before_ms)
        scan->incidents->settled_ms = failure->at_ms;

    struct draft *draft = draft_for(scan, failure);
    struct incident *incident = incident_of(scan, draft);
    incident->end_ms = failure->at_ms;
    draft->causes[failure->cause]++;
    count(&incident->total, failure);
    count(impact_on(scan, draft, failure->project_id), failure);
    if (failure->space_id)
        count(impact_on(scan, draft, failure->space_id), failure);

    if (failure->at_ms - draft->minute_ms >= MS_PER_MINUTE) {
        draft->minute_ms = failure->at_ms;
        draft->in_minute = 0;
    }
    if (++draft->in_minute > incident->peak_per_min) {
        incident->peak_per_min = draft->in_minute;
        incident->peak_ms = draft->minute_ms;
    }
}

/* Forgets those that were pruned, and those that are to be read again. */
static void keep_only(struct incidents *incidents, int64_t from_ms, int64_t before_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < incidents->list.count; i++) {
        struct incident *incident = &incidents->list.items[i];
        if (incident->end_ms >= from_ms && incident->start_ms < before_ms) {
            incidents->list.items[kept++] = *incident;
        } else {
            free(incident->spaces.list.items);
            free(incident->projects.list.items);
        }
    }
    incidents->list.count = kept;
}

bool incidents_refresh(struct model *model, struct incidents *incidents, struct error *error)
{
    struct store *store = model_store(model);
    store_begin_read(store);
    const struct present present = model_present(model);
    const int64_t from_ms = present.record.history_from_ms;
    const bool finished = present.record.origin != ORIGIN_GATEWAY;
    struct scan scan = {
        .model = model,
        .incidents = incidents,
        .from_logs = present.record.from_logs,
        .settle_before_ms = finished ? NEVER : present.now_ms - SETTLING_MS,
    };
    keep_only(incidents, from_ms, incidents->settled_ms);
    failures_scan(store, max_i64(from_ms, incidents->settled_ms), present.now_ms, add_failure,
                  &scan);

    if (!close_quiet_drafts(&scan, scan.settle_before_ms))
        incidents->settled_ms = min_i64(scan.settle_before_ms, present.now_ms + 1);
    close_quiet_drafts(&scan, present.now_ms);
    for (enum cause began = CAUSE_NONE; began < CAUSE_COUNT; began++)
        if (is_open(&scan.drafts[began]))
            incident_of(&scan, &scan.drafts[began])->ongoing = present.running;
    close_quiet_drafts(&scan, NEVER);
    if (store_end(store, error))
        return true;
    incidents_release(incidents);
    return false;
}

void incidents_release(struct incidents *incidents)
{
    keep_only(incidents, NEVER, NEVER);
    free(incidents->list.items);
    *incidents = (struct incidents){0};
}

const struct incident *incidents_find(const struct incidents *incidents, const char *id,
                                      struct error *error)
{
    for (size_t i = incidents->list.count; i-- > 0;)
        if (strcmp(id, "last") == 0 || strcmp(id, incidents->list.items[i].id.text) == 0)
            return &incidents->list.items[i];
    error_set(error, "there is no incident '%s'; 'chatquota incidents' lists them", id);
    return NULL;
}

struct span incident_span(const struct incident *incident, const struct present *present)
{
    return (struct span){
        max_i64(incident->start_ms - INCIDENT_MARGIN_MS, present->record.history_from_ms),
        min_i64(incident->end_ms + INCIDENT_MARGIN_MS, present->now_ms),
    };
}
