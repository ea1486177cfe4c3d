#include "report/cause.h"

#include "report/backlog.h"
#include "store/imports.h"
#include "store/tally.h"

static const char *const explanations[CAUSE_COUNT] = {
    [CAUSE_SPACE_QUOTA] = "Calls came faster than a space's quota allows. Every app and webhook in "
                          "a space shares that quota.",
    [CAUSE_PROJECT_QUOTA] = "A Cloud project used up one of its quotas, which all of its spaces "
                            "share. Google can raise these on request.",
    [CAUSE_USER_QUOTA] = "One user's calls went over a quota that all apps acting for that user "
                         "share.",
    [CAUSE_SPACE_CREATION] = "Spaces were created faster than Google's cap allows.",
    [CAUSE_HIDDEN_LIMIT] = "Google answered 429 although the traffic seen here was within every "
                           "known quota. Another app was using the quota too, or Google applied a "
                           "limit that it does not publish.",
    [CAUSE_OUTAGE] = "Google answered with server errors, or could not be reached.",
    [CAUSE_DEAD_CALLS] = "Queued calls were rejected by Google, or ran out of time or retries. "
                         "`chatquota queue list --dead` gives each one's reason.",
    [CAUSE_FAILED_CALLS] =
        "Relayed calls were rejected by Google, or given up before they were delivered. The "
        "gateway does not keep these, so they are lost unless their senders tried again.",
    [CAUSE_BACKLOG] = "Calls waited for longer than `gateway.late_after`.",
    [CAUSE_GATEWAY_DOWN] = "No gateway was running. Queued calls waited for it, and the record "
                           "does not show what senders tried to post meanwhile.",
};

/* The traffic of the worst hit, beside each quota of its own that the traffic used. */
static void write_load(const struct report_page *page, const struct incident *incident,
                       const struct impacts *hit)
{
    const struct target *target =
        hit->list.count ? &hit->list.items[0].target : &incident->total.target;
    const struct config *then = model_config_at(page->model, incident->start_ms);
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, target, NULL);

    /* What filled a quota came in the window before the first 429. */
    QUOTA_EACH (quota, QUOTA_BIT(QUOTA_COUNT) - 1) {
        const struct rate limit = limits_get(then->limits, target, quota);
        const int64_t from_ms = (incident->start_ms - limit.window_ms) / MS_PER_S * MS_PER_S;
        const int64_t to_ms = (incident->end_ms / MS_PER_S + 1) * MS_PER_S;
        struct tally before, after;
        tally_at(store, &subject, from_ms, &before);
        tally_at(store, &subject, to_ms, &after);
        if (after.charges[quota] == before.charges[quota])
            continue;
        struct block *item = page_add(page, BLOCK_ITEM);
        page_write_target(page, item, target);
        block_say(item, " had %s in the %s up to %s, against its `%s` quota of %s.",
                  count_of(after.charges[quota] - before.charges[quota], "attempt").text,
                  duration_brief(to_ms - from_ms).text, report_time(to_ms).text,
                  quota_info(quota)->name, rate_format(limit).text);
    }
    for (size_t i = 0; i < page->unchanged.obstacles.list.count; i++) {
        const struct obstacle *obstacle = &page->unchanged.obstacles.list.items[i];
        if (obstacle->allowed.count && target_equals(&obstacle->target, target) &&
            obstacle->from_ms <= incident->end_ms && obstacle->to_ms >= incident->start_ms) {
            block_say(page_add(page, BLOCK_ITEM), "What got through fits a limit of about %s.",
                      rate_format(obstacle->allowed).text);
            break;
        }
    }
}

static struct phrase call_ending_words(const struct ending *ending)
{
    static const char *const reasons[END_COUNT] = {
        [END_EXHAUSTED] = "ran out of retries",
        [END_EXPIRED] = "ran out of time",
        [END_UNKNOWN] = "ended with no word of whether Google had it",
        [END_UNREADABLE] = "could not be read from the database",
        [END_NO_KEY] = "had a token whose key was missing",
        [END_HUNG_UP] = "ended when the caller hung up",
    };
    if (ending->reason == END_REJECTED && ending->status)
        return phrase_of("ended with HTTP %d", (int)ending->status);
    const char *reason = reasons[ending->reason] ? reasons[ending->reason] : "did not get through";
    return ending->status > 0 ? phrase_of("%s, after HTTP %d", reason, (int)ending->status)
                              : phrase_of("%s", reason);
}

static void write_ending(const struct report_page *page, const struct ending_count *counted)
{
    const struct ending *ending = &counted->ending;
    if (ending->cause == CAUSE_OUTAGE)
        block_say(page_add(page, BLOCK_ITEM), "%s ended with %s.",
                  count_of(counted->count, "attempt").text,
                  ending->status ? phrase_of("HTTP %d", (int)ending->status).text : "no reply");
    else if (ending->cause == CAUSE_DEAD_CALLS || ending->cause == CAUSE_FAILED_CALLS)
        block_say(page_add(page, BLOCK_ITEM), "%s %s.", count_of(counted->count, "call").text,
                  call_ending_words(ending).text);
    else if (ending->cause == CAUSE_GATEWAY_DOWN)
        block_say(page_add(page, BLOCK_ITEM), "The gateway %s %s.",
                  ending->reason == END_UNKNOWN ? "crashed or was killed" : "was stopped",
                  counted->count == 1 ? "once" : count_of(counted->count, "time").text);
}

static void write_cause(const struct report_page *page, const struct incident *incident)
{
    const enum cause cause = incident->cause;
    page_write_prose(page, block_say(page_add(page, BLOCK_PARAGRAPH), "`%s`. ", cause_name(cause)),
                     explanations[cause]);
    if (imports_are_coarse(model_store(page->model), incident->start_ms, incident->end_ms))
        block_text(page_add(page, BLOCK_WARNING), IMPORTS_COARSE_WARNING);
    if (cause == CAUSE_BACKLOG)
        report_write_backlog(page, incident);
    else if (cause == CAUSE_SPACE_QUOTA || cause == CAUSE_HIDDEN_LIMIT)
        write_load(page, incident, page_places_hit(incident));
    else if (cause_is_rate_limit(cause))
        write_load(page, incident, &incident->projects);
    for (size_t i = 0; i < incident->endings.count && i < PAGE_MAX_ROWS; i++)
        write_ending(page, &incident->endings.items[i]);
}

void report_write_cause(const struct report_page *page)
{
    if (!page->incidents) {
        page_add_heading(page, "Cause");
        write_cause(page, page->incident);
        return;
    }
    size_t written = 0;
    for (size_t i = 0; i < page->incidents->list.count && written < PAGE_MAX_ROWS; i++) {
        const struct incident *incident = &page->incidents->list.items[i];
        if (!page_covers(page, incident))
            continue;
        if (!written++)
            page_add_heading(page, "Cause");
        const struct impacts *hit = page_places_hit(incident);
        struct block *heading =
            block_say(page_add(page, BLOCK_SUBHEADING), "%s", incident->id.text);
        if (hit->list.count)
            page_write_places(page, block_say(heading, " in "), hit);
        write_cause(page, incident);
    }
}
