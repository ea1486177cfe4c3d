#include "model/incident_account.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

struct incident_account {
    struct model *model;
    struct incident incident;
    struct map impacts; /* by subject id */
    struct map retried; /* calls that are counted and may come up again, by id and cause */
    int64_t causes[CAUSE_COUNT];
    int64_t minute_ms, in_minute;
};

bool cause_is_rate_limit(enum cause cause)
{
    return cause >= CAUSE_SPACE_QUOTA && cause <= CAUSE_HIDDEN_LIMIT;
}

int64_t impact_size(const struct impact *impact)
{
    return impact->http_429 + impact->faults + impact->dead + impact->failed + impact->late +
           impact->waited;
}

struct incident_account *incident_account_new(struct model *model, const struct failure *first)
{
    struct incident_account *account = mem_zeroed(sizeof *account);
    account->model = model;
    account->minute_ms = first->at_ms;
    account->incident = (struct incident){
        .start_ms = first->at_ms,
        .waited_from_ms = first->at_ms,
        .peak_ms = first->at_ms,
        .cause = first->ending.cause,
        .total.target = target_of(TARGET_ALL, ""),
    };
    return account;
}

static void count(struct impact *impact, const struct failure *failure)
{
    switch (failure->ending.cause) {
    case CAUSE_DEAD_CALLS:
        impact->dead++;
        break;
    case CAUSE_FAILED_CALLS:
        impact->failed++;
        break;
    case CAUSE_BACKLOG:
        impact->late++;
        break;
    case CAUSE_GATEWAY_DOWN:
        /* The same calls may have waited through several crashes. */
        impact->waited = max_i64(impact->waited, failure->waiting);
        break;
    default:
        ++*(failure->ending.status == 429 ? &impact->http_429 : &impact->faults);
    }
}

static void count_for(struct incident_account *account, int64_t subject_id,
                      const struct failure *failure)
{
    if (!subject_id)
        return;
    struct impact *impact = map_get(&account->impacts, &subject_id, sizeof subject_id);
    if (!impact) {
        impact = mem_zeroed(sizeof *impact);
        impact->target = failures_target(model_store(account->model), subject_id);
        impact->subject_id = subject_id;
        map_put(&account->impacts, &subject_id, sizeof subject_id, impact);
    }
    count(impact, failure);
}

static bool is_counted(struct incident_account *account, const struct failure *failure)
{
    const int64_t key[] = {failure->call_id, failure->ending.cause};
    const bool counted = failure->call_id && map_get(&account->retried, key, sizeof key);
    if (failure->retried && !counted)
        map_put(&account->retried, key, sizeof key, account);
    return counted;
}

static void count_ending(struct incident *incident, struct ending ending)
{
    for (size_t i = 0; i < incident->endings.count; i++) {
        struct ending_count *known = &incident->endings.items[i];
        if (known->ending.cause == ending.cause && known->ending.reason == ending.reason &&
            known->ending.status == ending.status) {
            known->count++;
            return;
        }
    }
    *ARRAY_PUSH(&incident->endings) = (struct ending_count){ending, 1};
}

static void count_in_minute(struct incident_account *account, int64_t at_ms)
{
    if (at_ms - account->minute_ms >= MS_PER_MINUTE) {
        account->minute_ms = at_ms;
        account->in_minute = 0;
    }
    if (++account->in_minute > account->incident.peak_per_min) {
        account->incident.peak_per_min = account->in_minute;
        account->incident.peak_ms = account->minute_ms;
    }
}

void incident_account_add(struct incident_account *account, const struct failure *failure)
{
    struct incident *incident = &account->incident;
    const enum cause cause = failure->ending.cause;
    incident->end_ms = max_i64(incident->end_ms, failure->until_ms);
    if (cause == CAUSE_BACKLOG) {
        incident->waited_from_ms = min_i64(incident->waited_from_ms, failure->waited_from_ms);
        incident->max_wait_ms =
            max_i64(incident->max_wait_ms, failure->until_ms - failure->waited_from_ms);
    }
    if (is_counted(account, failure))
        return;

    count_for(account, failure->project_id, failure);
    count_for(account, failure->space_id, failure);
    if (cause != CAUSE_GATEWAY_DOWN)
        count_in_minute(account, failure->at_ms);
    else if (failure->project_id || failure->space_id)
        return;
    else
        incident->down_ms += failure->until_ms - failure->at_ms;
    account->causes[cause]++;
    count(&incident->total, failure);
    count_ending(incident, failure->ending);
}

/* The commonest. But a quota that Google named, even once, beats a guess at a hidden limit. */
static enum cause main_rate_limit(const struct incident_account *account)
{
    const int64_t *counts = account->causes;
    enum cause best = CAUSE_NONE;
    for (enum cause cause = CAUSE_SPACE_QUOTA; cause < CAUSE_HIDDEN_LIMIT; cause++)
        if (counts[cause] > counts[best])
            best = cause;
    const bool hidden = best == CAUSE_NONE || (counts[CAUSE_HIDDEN_LIMIT] > counts[best] &&
                                               record_read(model_store(account->model)).from_logs);
    return hidden ? CAUSE_HIDDEN_LIMIT : best;
}

static bool has_ending(const struct incident *incident, enum cause cause, enum end_reason reason)
{
    for (size_t i = 0; i < incident->endings.count; i++)
        if (incident->endings.items[i].ending.cause == cause &&
            incident->endings.items[i].ending.reason == reason)
            return true;
    return false;
}

static struct phrase reason_of(const struct incident *incident)
{
    static const char *const reasons[CAUSE_COUNT] = {
        [CAUSE_SPACE_QUOTA] = "over the space's quota",
        [CAUSE_PROJECT_QUOTA] = "over the project's quota",
        [CAUSE_USER_QUOTA] = "over a user's quota",
        [CAUSE_SPACE_CREATION] = "over the cap on creating spaces",
        [CAUSE_HIDDEN_LIMIT] = "within every known quota, so another app or a hidden limit",
        [CAUSE_OUTAGE] = "Google failed or could not be reached",
        [CAUSE_DEAD_CALLS] = "out of time or retries",
        [CAUSE_FAILED_CALLS] = "given up before they were delivered",
    };
    const struct ending first = incident->endings.items[0].ending;
    if (incident->cause == CAUSE_BACKLOG)
        return phrase_of("calls waited for up to %s", duration_brief(incident->max_wait_ms).text);
    if (incident->cause == CAUSE_GATEWAY_DOWN)
        return phrase_of("the gateway %s and was down for %s",
                         has_ending(incident, CAUSE_GATEWAY_DOWN, END_UNKNOWN) ? "crashed"
                                                                               : "stopped",
                         duration_brief(incident->down_ms).text);
    if (first.reason == END_REJECTED)
        return phrase_of("rejected by Google with %d", (int)first.status);
    if (first.reason == END_NO_KEY)
        return phrase_of("the gateway lacked the key to their tokens");
    if (first.reason == END_UNREADABLE)
        return phrase_of("the gateway could not read them from its database");
    return phrase_of("%s", reasons[incident->cause]);
}

static void write_counts(FILE *text, const struct impact *impact)
{
    const struct {
        int64_t count;
        const char *noun;
    } parts[] = {
        {impact->waited, "waiting call"},   {impact->http_429, "429"},
        {impact->faults, "failed attempt"}, {impact->late, "late call"},
        {impact->dead, "dead call"},        {impact->failed, "failed call"},
    };
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count) {
            fprintf(text, "%s%s", separator, count_of(parts[i].count, parts[i].noun).text);
            separator = ", ";
        }
    }
}

static void summarize(struct model *model, struct incident *incident)
{
    const bool by_space = incident->spaces.list.count && incident->cause != CAUSE_PROJECT_QUOTA;
    const struct impacts *hit = by_space ? &incident->spaces : &incident->projects;
    FILE *text = mem_checked(fmemopen(incident->summary, sizeof incident->summary, "w"));
    if (hit->list.count) {
        const struct target *worst = &hit->list.items[0].target;
        const char *label = model_label(model, model_config_at(model, incident->start_ms), worst);
        write_counts(text, &incident->total);
        fprintf(text, " in %.80s", label ? label : worst->name);
        if (hit->list.count > 1)
            fprintf(text, " and %zu more", hit->list.count - 1);
        if (incident->end_ms - incident->start_ms >= MS_PER_S &&
            incident->cause != CAUSE_GATEWAY_DOWN)
            fprintf(text, " over %s", duration_brief(incident->end_ms - incident->start_ms).text);
    } else {
        fputs("No call waited", text);
    }
    fprintf(text, ": %s", reason_of(incident).text);
    fclose(text);
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct impact *a = left, *b = right;
    const int64_t more = impact_size(b) - impact_size(a);
    return more ? (more > 0) - (more < 0) : strcmp(a->target.name, b->target.name);
}

struct incident incident_account_close(struct incident_account *account, enum cause cause)
{
    struct incident incident = account->incident;
    struct impacts *lists[] = {&incident.projects, &incident.spaces};
    const struct impact *impact;
    MAP_EACH (impact, &account->impacts)
        *ARRAY_PUSH(&lists[target_kind(&impact->target) == TARGET_SPACE]->list) = *impact;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->list.count)
            qsort(lists[i]->list.items, lists[i]->list.count, sizeof *impact, compare_worst_first);
    if (cause != CAUSE_NONE)
        incident.cause = cause;
    else if (cause_is_rate_limit(incident.cause))
        incident.cause = main_rate_limit(account);
    summarize(account->model, &incident);
    map_clear(&account->impacts, free);
    map_clear(&account->retried, NULL);
    free(account);
    return incident;
}

void incident_release(struct incident *incident)
{
    free(incident->spaces.list.items);
    free(incident->projects.list.items);
    free(incident->endings.items);
}
