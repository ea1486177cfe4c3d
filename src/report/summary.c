#include "report/summary.h"

#include "report/backlog.h"
#include "report/harm.h"

#include <stdlib.h>

enum {
    MAX_PLACES_NAMED = 3,
};

#define SLOW_DOWN "Sending fewer messages at once would prevent it."

struct story {
    const char *happened, *prevention;
};

static const struct story stories[CAUSE_COUNT] = {
    [CAUSE_SPACE_QUOTA] = {"calls came faster than Google Chat allows in one space", SLOW_DOWN},
    [CAUSE_PROJECT_QUOTA] =
        {"a project made more calls than Google Chat allows it",
         "A higher quota from Google, or fewer calls at once, would prevent it."},
    [CAUSE_USER_QUOTA] = {"one user made more calls than Google Chat allows",
                          "Making fewer calls at once for that user would prevent it."},
    [CAUSE_SPACE_CREATION] = {"spaces were created faster than Google Chat allows",
                              "Creating spaces more slowly would prevent it."},
    [CAUSE_HIDDEN_LIMIT] = {"Google Chat refused calls that were within its published limits",
                            SLOW_DOWN},
    [CAUSE_OUTAGE] =
        {"Google Chat failed or could not be reached",
         "No setting prevents an outage, but calls that are queued are kept and tried again."},
    [CAUSE_DEAD_CALLS] =
        {"queued calls could not be delivered",
         "Removing what held the calls up, or letting them wait longer, would prevent it."},
    [CAUSE_FAILED_CALLS] = {"calls failed while their senders waited",
                            "Queueing such calls, so that they can wait, would prevent it."},
    [CAUSE_BACKLOG] = {"calls came faster than they could be sent to Google Chat", SLOW_DOWN},
    [CAUSE_GATEWAY_DOWN] =
        {"the gateway to Google Chat was not running",
         "Restarting the gateway automatically, and keeping stops short, would prevent it."},
};

/* The incident itself, or the largest in a range; NULL if the range has none. */
static const struct incident *main_incident(const struct report_page *page, int64_t *count)
{
    const struct incident *largest = page->incidents ? NULL : page->incident;
    *count = largest != NULL;
    for (size_t i = 0; page->incidents && i < page->incidents->list.count; i++) {
        const struct incident *incident = &page->incidents->list.items[i];
        if (!page_covers(page, incident))
            continue;
        ++*count;
        if (!largest || impact_size(&incident->total) > impact_size(&largest->total))
            largest = incident;
    }
    return largest;
}

static bool began_with(const struct incident *incident, enum end_reason reason)
{
    return incident->endings.items[0].ending.reason == reason;
}

static int compare_earliest_first(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->from_ms > b->from_ms) - (a->from_ms < b->from_ms);
}

/* How long any of a range's incidents lasted within it, without the quiet times between them. */
static int64_t troubled_ms(const struct report_page *page)
{
    ARRAY(struct span) spans = {0};
    for (size_t i = 0; i < page->incidents->list.count; i++) {
        const struct incident *incident = &page->incidents->list.items[i];
        if (page_covers(page, incident))
            *ARRAY_PUSH(&spans) =
                (struct span){max_i64(backlog_began_ms(page, incident), page->span.from_ms),
                              min_i64(incident->end_ms, page->span.to_ms)};
    }
    if (spans.count)
        qsort(spans.items, spans.count, sizeof *spans.items, compare_earliest_first);
    int64_t total_ms = 0, counted_to_ms = 0;
    for (const struct span *span = spans.items; span < spans.items + spans.count; span++) {
        total_ms += max_i64(span->to_ms - max_i64(span->from_ms, counted_to_ms), 0);
        counted_to_ms = max_i64(counted_to_ms, span->to_ms);
    }
    free(spans.items);
    return total_ms;
}

static void write_places(const struct report_page *page, const struct impacts *hit,
                         struct block *block)
{
    const size_t count = hit->list.count;
    for (size_t i = 0; i < count && i < MAX_PLACES_NAMED; i++) {
        if (i)
            block_say(block, i + 1 == count ? " and " : ", ");
        page_write_target(page, block, &hit->list.items[i].target);
    }
    if (count > MAX_PLACES_NAMED)
        block_say(block, " and %zu more", count - MAX_PLACES_NAMED);
    if (!count)
        block_say(block, "any sender that tried to post");
}

static void write_affected(const struct report_page *page, const struct incident *incident,
                           int64_t lasted_ms, struct block *block)
{
    write_places(page, page_places_hit(incident), block);
    block_say(block, " for %s",
              lasted_ms < MS_PER_S ? "a moment" : page_plain_duration(lasted_ms).text);
    report_write_harm(page, incident, block);
    block_say(block, ". ");
}

static struct story story_of(const struct report_page *page, const struct incident *incident,
                             const char *remedy)
{
    const enum hold_kind hold =
        incident->cause == CAUSE_BACKLOG ? backlog_main_hold(page, incident) : HOLD_NONE;
    if (hold == HOLD_PAUSE)
        return (struct story){
            "an operator's pause held messages back",
            "A shorter pause, or one that lets urgent messages through, would prevent it."};
    if (began_with(incident, END_REJECTED))
        return (struct story){
            "Google Chat rejected calls as wrong or not allowed",
            "Correcting the sender's credential, address or message would prevent it."};
    struct story story = stories[incident->cause];
    if (hold == HOLD_THROTTLE)
        story.happened = "calls came faster than an operator's throttle let them go";
    if (began_with(incident, END_NO_KEY))
        story.prevention = "Keeping the gateway's key file with its database would prevent it.";
    else if (began_with(incident, END_UNREADABLE))
        story.prevention = "A sound disk under the gateway's database would prevent it.";
    else if (*remedy && incident->cause != CAUSE_GATEWAY_DOWN)
        story.prevention = remedy;
    return story;
}

void report_write_summary(const struct report_page *page, const char *remedy, struct block *block)
{
    int64_t count;
    const struct incident *incident = main_incident(page, &count);
    if (!incident) {
        block_say(block,
                  "Nothing went wrong in this time. Nobody was affected. Nothing needs to change.");
        return;
    }
    const int64_t began_ms = backlog_began_ms(page, incident);
    const struct story story = story_of(page, incident, remedy);
    if (count > 1)
        block_say(block, "In the largest of %s, on", count_of(count, "incident").text);
    else
        block_say(block, "On");
    block_say(block, " %.10s at %s UTC, %s.", report_date_and_time(began_ms).text,
              report_time(began_ms).text, story.happened);
    const bool is_cut = page->incidents && (incident->start_ms < page->span.from_ms ||
                                            incident->end_ms > page->span.to_ms);
    if ((count > 1 || is_cut) && page->incident->cause != CAUSE_NONE)
        write_affected(page, page->incident, troubled_ms(page),
                       block_say(block, count > 1 ? " Together the incidents affected "
                                                  : " In the time of this report it affected "));
    else
        write_affected(
            page, incident, incident->end_ms - began_ms,
            block_say(block, incident->ongoing ? " So far it has affected " : " It affected "));
    block_text(block, story.prevention);
}
