#include "model/incident.h"

#include "base/timestamp.h"
#include "model/failure_stream.h"
#include "store/tally.h"

#include <stdlib.h>

enum {
    /* Longer than the default backoff, so that one call's retries stay together. */
    QUIET_MS = 2 * MS_PER_MINUTE,
    RECOVERED_MS = 5 * MS_PER_S,
    /* A broken sender stays broken between its calls, which may come only once an hour. */
    QUIET_AFTER_REJECTION_MS = 90 * MS_PER_MINUTE,
    /* An attempt is filed under when it was sent, but is known to have failed only later. */
    SETTLING_MS = 5 * MS_PER_MINUTE,
    /* A refresh that takes longer than this is not repeated for a multiple of its time. */
    SLOW_REFRESH_US = 100 * US_PER_MS,
    WAITS_PER_REFRESH = 10,
    EVERY_SUBJECT = -1,
    /* What holds a backlog is read this often, and not for each of its calls. */
    HOLD_LASTS_MS = 10 * MS_PER_S,
};

/* The failures that befell one target. */
struct incident_part {
    struct model *model;
    int64_t subject_id;               /* or EVERY_SUBJECT */
    struct incident_account *account; /* NULL until the first */
};

/* An incident that failures can still join. */
struct incident_draft {
    struct incident_account *account;
    struct incident_part part; /* unused if every subject is wanted */
    enum cause began;
    int64_t start_ms, open_until_ms;
};

/* Fields that do not tell two links apart are 0. */
struct incident_key {
    int64_t cause, status, project_id, space_id;
    int64_t sender_id, holder_id, quota; /* of a backlog */
};

struct incident_keys {
    struct incident_key items[3];
    size_t count;
};

/* The quota or control that held a space's oldest call. */
struct known_hold {
    int64_t until_ms;
    struct incident_key key; /* all 0 if nothing did */
    bool of_sender;          /* a control on some senders, which has no key */
};

/* The draft that failures with some key join, and until when. */
struct incident_link {
    struct incident_draft *draft;
    int64_t open_until_ms;
};

struct incident_scan {
    struct model *model;
    int64_t subject_id;                    /* whose part is wanted, or EVERY_SUBJECT */
    ARRAY(struct incident_draft *) drafts; /* oldest first */
    struct map by_kind;                    /* links for more failures of the same kind */
    struct map by_place;                   /* links for what follows from them, in one place */
    struct map holds;                      /* by the id of the space, or else of the project */
};

static int64_t subject_id_of(struct model *model, const struct target *target)
{
    return !*target->name || target_kind(target) == TARGET_ALL
               ? EVERY_SUBJECT
               : subject_find(model_store(model), target, NULL).id;
}

static void add_to_part(void *context, const struct failure *failure)
{
    struct incident_part *part = context;
    const int64_t id = part->subject_id;
    if (!id || (id != EVERY_SUBJECT && id != failure->space_id && id != failure->project_id))
        return;
    if (!part->account)
        part->account = incident_account_new(part->model, failure);
    incident_account_add(part->account, failure);
    /* A downtime's total comes as a failure of no subject. */
    if (id != EVERY_SUBJECT && failure->ending.cause == CAUSE_GATEWAY_DOWN) {
        struct failure total = *failure;
        total.space_id = total.project_id = 0;
        incident_account_add(part->account, &total);
    }
}

static bool is_rejection(const struct failure *failure)
{
    return failure->ending.reason == END_REJECTED || failure->ending.reason == END_UNREADABLE ||
           failure->ending.reason == END_NO_KEY;
}

static bool is_credential_of_project(struct incident_scan *scan, const struct failure *failure)
{
    return failure->ending.status == 401 &&
           strcmp(failures_target(model_store(scan->model), failure->project_id).name,
                  "projects/webhooks") != 0;
}

/* Limits and outages spread over spaces. A rejection is about one space or credential. */
static struct incident_key kind_key(struct incident_scan *scan, const struct failure *failure)
{
    if (!is_rejection(failure))
        return (struct incident_key){.cause = failure->ending.cause};
    return (struct incident_key){
        .cause = failure->ending.cause,
        .status = failure->ending.status,
        .project_id = failure->project_id,
        .space_id = is_credential_of_project(scan, failure) ? 0 : failure->space_id};
}

static struct incident_key place_key(enum cause began, const struct failure *failure)
{
    return (struct incident_key){.cause = began,
                                 .project_id = failure->space_id ? 0 : failure->project_id,
                                 .space_id = failure->space_id};
}

static struct incident_key project_key(enum cause began, const struct failure *failure)
{
    return (struct incident_key){.cause = began, .project_id = failure->project_id};
}

static const struct known_hold *hold_of(struct incident_scan *scan, const struct failure *late)
{
    const int64_t id = late->space_id ? late->space_id : late->project_id;
    struct known_hold *known = map_get(&scan->holds, &id, sizeof id);
    if (!known)
        map_put(&scan->holds, &id, sizeof id, known = mem_zeroed(sizeof *known));
    if (late->at_ms < known->until_ms)
        return known;
    struct store *store = model_store(scan->model);
    const struct target target = failures_target(store, id);
    const struct subject subject = subject_find(store, &target, NULL);
    struct tally tally;
    tally_at(store, &subject, late->at_ms, &tally);
    const struct hold *hold = &tally.lane_status.hold;
    *known =
        (struct known_hold){.until_ms = late->at_ms + HOLD_LASTS_MS, .of_sender = hold->of_sender};
    if (hold->kind != HOLD_NONE && !hold->of_sender)
        known->key = (struct incident_key){.cause = CAUSE_BACKLOG,
                                           .holder_id = subject_find(store, &hold->owner, NULL).id,
                                           .quota = hold->quota};
    return known;
}

/* Backlogs are of one kind only if they share a sender, or the space, quota or control that held
 * them. */
static struct incident_keys kind_keys(struct incident_scan *scan, const struct failure *failure)
{
    if (failure->ending.cause != CAUSE_BACKLOG)
        return (struct incident_keys){{kind_key(scan, failure)}, 1};
    /* Where the record has no senders, each project is one sender. */
    const struct incident_key sender = {.cause = CAUSE_BACKLOG,
                                        .project_id = failure->sender_id ? 0 : failure->project_id,
                                        .sender_id = failure->sender_id};
    const struct known_hold *hold = hold_of(scan, failure);
    if (hold->of_sender)
        return (struct incident_keys){{sender}, 1};
    return (struct incident_keys){{place_key(CAUSE_BACKLOG, failure), sender, hold->key},
                                  hold->key.holder_id ? 3 : 2};
}

static struct incident_draft *follow_link(const struct map *links, struct incident_key key,
                                          int64_t at_ms)
{
    const struct incident_link *link = map_get(links, &key, sizeof key);
    return link && at_ms <= link->open_until_ms ? link->draft : NULL;
}

static void keep_link(struct map *links, struct incident_key key, struct incident_draft *draft,
                      int64_t open_until_ms)
{
    struct incident_link *link = map_get(links, &key, sizeof key);
    if (!link)
        map_put(links, &key, sizeof key, link = mem_zeroed(sizeof *link));
    *link = (struct incident_link){draft, max_i64(link->open_until_ms, open_until_ms)};
    draft->open_until_ms = max_i64(draft->open_until_ms, link->open_until_ms);
}

/* Whether the failure can be more of an incident in its space that began with that cause. */
static bool may_follow(enum cause began, const struct failure *failure)
{
    const enum cause cause = failure->ending.cause;
    if (cause_is_rate_limit(cause))
        return cause_is_rate_limit(began);
    if (cause == CAUSE_OUTAGE || cause == CAUSE_GATEWAY_DOWN || is_rejection(failure))
        return false;
    return began != CAUSE_DEAD_CALLS && began != CAUSE_FAILED_CALLS;
}

static struct incident_draft *oldest_followed(struct incident_scan *scan,
                                              const struct failure *failure)
{
    /* A late call follows only from what went wrong while it waited. */
    const int64_t at_ms = failure->ending.cause == CAUSE_BACKLOG
                              ? failure->waited_from_ms + QUIET_MS
                              : failure->at_ms;
    struct incident_draft *oldest = NULL;
    for (enum cause began = CAUSE_SPACE_QUOTA; began < CAUSE_COUNT; began++) {
        if (!may_follow(began, failure))
            continue;
        struct incident_draft *draft =
            follow_link(&scan->by_place, place_key(began, failure), at_ms);
        if (!draft && cause_is_rate_limit(began) && !cause_is_rate_limit(failure->ending.cause))
            draft = follow_link(&scan->by_place, project_key(began, failure), at_ms);
        if (draft && (!oldest || draft->start_ms < oldest->start_ms))
            oldest = draft;
    }
    return oldest;
}

static struct incident_draft *draft_of_its_kind(struct incident_scan *scan,
                                                const struct failure *failure)
{
    const struct incident_keys kinds = kind_keys(scan, failure);
    struct incident_draft *draft = NULL;
    for (size_t i = 0; i < kinds.count && !draft; i++)
        draft = follow_link(&scan->by_kind, kinds.items[i], failure->at_ms);
    if (!draft) {
        draft = *ARRAY_PUSH(&scan->drafts) = mem_zeroed(sizeof *draft);
        *draft = (struct incident_draft){incident_account_new(scan->model, failure),
                                         {scan->model, scan->subject_id, NULL},
                                         failure->ending.cause,
                                         failure->at_ms,
                                         0};
    }
    return draft;
}

static void add_failure(void *context, const struct failure *failure)
{
    struct incident_scan *scan = context;
    struct incident_draft *draft = oldest_followed(scan, failure);
    if (!draft)
        draft = draft_of_its_kind(scan, failure);
    incident_account_add(draft->account, failure);
    if (scan->subject_id != EVERY_SUBJECT)
        add_to_part(&draft->part, failure);

    const enum cause cause = failure->ending.cause;
    const int64_t open_until_ms =
        failure->until_ms + (is_rejection(failure) ? QUIET_AFTER_REJECTION_MS : QUIET_MS);
    if (cause == draft->began || cause_is_rate_limit(cause)) {
        struct incident_keys kinds = kind_keys(scan, failure);
        for (size_t i = 0; i < kinds.count; i++) {
            kinds.items[i].cause = draft->began;
            keep_link(&scan->by_kind, kinds.items[i], draft, open_until_ms);
        }
    }
    if (!is_rejection(failure))
        keep_link(&scan->by_place, place_key(draft->began, failure), draft, open_until_ms);
    /* These quotas hold up the project's other spaces too. */
    if (cause >= CAUSE_PROJECT_QUOTA && cause <= CAUSE_SPACE_CREATION)
        keep_link(&scan->by_place, project_key(draft->began, failure), draft, open_until_ms);
}

/* A second incident in the same second gets "-2". */
static struct phrase new_id(struct phrase previous, int64_t start_ms)
{
    const struct phrase utc = timestamp_utc(start_ms);
    const char *t = utc.text;
    const struct phrase id =
        phrase_of("%.4s%.2s%.2s-%.2s%.2s%.2s", t, t + 5, t + 8, t + 11, t + 14, t + 17);
    const char *twin = text_after(previous.text, id.text);
    return twin ? phrase_of("%s-%ld", id.text, *twin ? strtol(twin + 1, NULL, 10) + 1 : 2) : id;
}

static bool is_ongoing(const struct incident *incident, const struct present *present)
{
    const bool still_down =
        incident->cause == CAUSE_GATEWAY_DOWN && incident->end_ms >= present->now_ms;
    /* A wait lasts up to the present, but a 429 or a fault may come again after a backoff. */
    const bool is_of_waits =
        incident->cause == CAUSE_BACKLOG || incident->cause == CAUSE_GATEWAY_DOWN;
    return present->running
               ? present->now_ms - incident->end_ms <= (is_of_waits ? RECOVERED_MS : QUIET_MS)
               : still_down && present->record.origin == ORIGIN_GATEWAY;
}

/* A target's part of an incident has the id and the cause of the whole. */
static void list_drafts(struct incident_scan *scan, const struct present *present,
                        struct incidents *incidents)
{
    const size_t listed = incidents->list.count;
    struct phrase id = listed ? incidents->list.items[listed - 1].id : (struct phrase){""};
    for (size_t i = 0; i < scan->drafts.count; i++) {
        struct incident_draft *draft = scan->drafts.items[i];
        struct incident incident = incident_account_close(draft->account, CAUSE_NONE);
        /* A log has every stray request that anyone made. */
        const bool is_stray = present->record.from_logs && impact_size(&incident.total) == 1 &&
                              incident.cause == CAUSE_FAILED_CALLS;
        if (!is_stray)
            id = new_id(id, incident.start_ms);
        if (draft->part.account) {
            incident_release(&incident);
            incident = incident_account_close(draft->part.account, incident.cause);
        }
        incident.id = id;
        incident.ongoing = is_ongoing(&incident, present);
        if (!is_stray && (draft->part.account || scan->subject_id == EVERY_SUBJECT))
            *ARRAY_PUSH(&incidents->list) = incident;
        else
            incident_release(&incident);
        free(draft);
    }
}

/* The latest instant up to `at_ms` that no incident spans. */
static int64_t quiet_instant_ms(const struct incident_scan *scan, int64_t at_ms)
{
    for (size_t i = scan->drafts.count; i-- > 0;)
        if (scan->drafts.items[i]->open_until_ms >= at_ms)
            at_ms = min_i64(at_ms, scan->drafts.items[i]->start_ms);
    return at_ms;
}

/* Forgets those that were pruned, and those that are to be read again. */
static void keep_only(struct incidents *incidents, int64_t from_ms, int64_t before_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < incidents->list.count; i++) {
        struct incident *incident = &incidents->list.items[i];
        if (incident->end_ms >= from_ms && incident->start_ms < before_ms)
            incidents->list.items[kept++] = *incident;
        else
            incident_release(incident);
    }
    incidents->list.count = kept;
}

static void read_unsettled(struct model *model, struct incidents *incidents)
{
    const struct present present = model_present(model);
    const int64_t from_ms = present.record.history_from_ms;
    struct incident_scan scan = {.model = model,
                                 .subject_id = subject_id_of(model, &incidents->target)};
    keep_only(incidents, from_ms, incidents->settled_ms);
    failure_stream_read(model, max_i64(from_ms, incidents->settled_ms), present.now_ms, add_failure,
                        &scan);

    /* Of a gateway that is silent, it is not yet known whether it is down. */
    if (present.record.origin != ORIGIN_GATEWAY)
        incidents->settled_ms = present.now_ms + 1;
    else if (!present.hung)
        incidents->settled_ms = quiet_instant_ms(&scan, present.now_ms - SETTLING_MS);
    list_drafts(&scan, &present, incidents);
    free(scan.drafts.items);
    map_clear(&scan.by_kind, free);
    map_clear(&scan.by_place, free);
    map_clear(&scan.holds, free);
}

bool incidents_refresh(struct model *model, struct incidents *incidents, struct error *error)
{
    const int64_t began_us = clock_steady_us();
    if (began_us < incidents->fresh_until_us)
        return true;
    store_begin_read(model_store(model));
    read_unsettled(model, incidents);
    if (!store_end(model_store(model), error)) {
        incidents_release(incidents);
        return false;
    }
    const int64_t took_us = clock_steady_us() - began_us;
    if (took_us > SLOW_REFRESH_US)
        incidents->fresh_until_us = began_us + WAITS_PER_REFRESH * took_us;
    return true;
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
    const char *name = incidents->target.name;
    error_set(error, "there is no incident '%s'%s%s; 'chatquota incidents' lists them", id,
              *name ? " in " : "", name);
    return NULL;
}

struct span incident_span(const struct incident *incident, const struct present *present)
{
    const int64_t from_ms =
        min_i64(incident->start_ms - INCIDENT_MARGIN_MS, incident->waited_from_ms);
    return (struct span){max_i64(from_ms, present->record.history_from_ms),
                         min_i64(incident->end_ms + INCIDENT_MARGIN_MS, present->now_ms)};
}

struct incident incident_of_span(struct model *model, struct span span, const struct target *target)
{
    struct incident_part part = {model, subject_id_of(model, target), NULL};
    failure_stream_read(model, span.from_ms, span.to_ms, add_to_part, &part);
    if (part.account)
        return incident_account_close(part.account, CAUSE_NONE);
    return (struct incident){
        .start_ms = span.from_ms, .end_ms = span.to_ms, .total.target = target_of(TARGET_ALL, "")};
}
