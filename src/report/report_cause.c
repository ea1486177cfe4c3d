/* An incident's cause, and what in the record points to it. */
#include "report/report_parts.h"
#include "store/failures.h"
#include "store/tally.h"

enum {
    STATUS_COUNT = 1000,
};

static const char *const explanations[CAUSE_COUNT] = {
    [CAUSE_SPACE_QUOTA] = "Calls came faster than a space's quota allows. Every app and webhook in "
                          "a space shares that quota.",
    [CAUSE_PROJECT_QUOTA] = "A Cloud project used up one of its quotas, which all of its spaces "
                            "share. Google can raise these on request.",
    [CAUSE_USER_QUOTA] = "One user's calls went over a quota that all apps acting for that user "
                         "share.",
    [CAUSE_SPACE_CREATION] = "Spaces were created faster than Google's cap allows.",
    [CAUSE_HIDDEN_LIMIT] = "Google refused calls although the traffic seen here was within every "
                           "known quota. Another app was using the quota too, or Google applied a "
                           "limit that it does not publish.",
    [CAUSE_OUTAGE] = "Google answered with server errors, or could not be reached.",
    [CAUSE_DEAD_CALLS] = "Queued calls were refused for good, or ran out of time or retries. "
                         "`chatquota queue list --dead` gives each one's reason.",
};

/* The traffic of the worst hit, beside each quota of its own that the traffic used. */
static void write_load(const struct report *report, const struct impacts *hit)
{
    const struct incident *incident = report->incident;
    const struct target *target = &hit->list.items[0].target;
    struct store *store = model_store(report->model);
    const struct subject subject = subject_find(store, target, NULL);

    /* What filled a quota came in the window before the first refusal. */
    QUOTA_EACH (quota, QUOTA_BIT(QUOTA_COUNT) - 1) {
        const struct rate limit = limits_get(report->then->limits, target, quota);
        const int64_t from_ms = (incident->start_ms - limit.window_ms) / MS_PER_S * MS_PER_S;
        const int64_t to_ms = (incident->end_ms / MS_PER_S + 1) * MS_PER_S;
        struct tally before, after;
        tally_at(store, &subject, from_ms, &before);
        tally_at(store, &subject, to_ms, &after);
        if (after.charges[quota] == before.charges[quota])
            continue;
        fputs("- ", report->out);
        report_write_target(report, target);
        fprintf(report->out, " had %s in the %s up to %s, against its `%s` quota of %s.\n",
                count_of(after.charges[quota] - before.charges[quota], "attempt").text,
                duration_brief(to_ms - from_ms).text, report_time(to_ms).text,
                quota_info(quota)->name, rate_format(limit).text);
    }
    for (size_t i = 0; i < report->unchanged.obstacles.list.count; i++) {
        const struct obstacle *obstacle = &report->unchanged.obstacles.list.items[i];
        if (obstacle->allowed.count && target_equals(&obstacle->target, target) &&
            obstacle->from_ms <= incident->end_ms && obstacle->to_ms >= incident->start_ms) {
            fprintf(report->out, "- What got through fits a limit of about %s.\n",
                    rate_format(obstacle->allowed).text);
            break;
        }
    }
}

struct status_counts {
    enum cause cause;
    int64_t counts[STATUS_COUNT];
};

static void count_status(void *context, const struct failure *failure)
{
    struct status_counts *statuses = context;
    if (failure->cause == statuses->cause && failure->status >= 0 && failure->status < STATUS_COUNT)
        statuses->counts[failure->status]++;
}

static void write_statuses(const struct report *report, const char *noun)
{
    const struct incident *incident = report->incident;
    struct status_counts statuses = {.cause = incident->cause};
    failures_scan(model_store(report->model), incident->start_ms, incident->end_ms, count_status,
                  &statuses);
    for (int status = 0; status < STATUS_COUNT; status++)
        if (statuses.counts[status])
            fprintf(report->out, "- %s ended with %s.\n",
                    count_of(statuses.counts[status], noun).text,
                    status ? phrase_of("HTTP %d", status).text : "no reply");
}

void report_write_cause(const struct report *report)
{
    const struct incident *incident = report->incident;
    const enum cause cause = incident->cause;
    fprintf(report->out, "`%s`. %s\n\n", cause_name(cause), explanations[cause]);
    if (cause == CAUSE_OUTAGE || cause == CAUSE_DEAD_CALLS)
        write_statuses(report, cause == CAUSE_OUTAGE ? "attempt" : "call");
    else if (incident->spaces.list.count &&
             (cause == CAUSE_SPACE_QUOTA || cause == CAUSE_HIDDEN_LIMIT))
        write_load(report, &incident->spaces);
    else
        write_load(report, &incident->projects);
}
