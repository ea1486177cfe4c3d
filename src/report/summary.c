#include "report/summary.h"

#define SLOW_DOWN "Sending fewer messages at once would prevent it."

static const struct {
    const char *happened, *prevention;
} stories[CAUSE_COUNT] = {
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

static void write_harm(const struct incident *incident, struct block *block)
{
    const struct impact *total = &incident->total;
    const struct {
        int64_t count;
        const char *noun, *fate;
    } parts[] = {
        {total->waited, "call", "had to wait"},
        {total->late, "call", "ran late"},
        {total->dead + total->failed, "call", "did not get through"},
        {total->http_429 + total->faults, "attempt", "failed"},
    };
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count) {
            block_say(block, "%s%s %s", separator, count_of(parts[i].count, parts[i].noun).text,
                      parts[i].fate);
            separator = ", ";
        }
    }
    if (total->late)
        block_say(block, ", and the longest wait was %s",
                  page_plain_duration(incident->max_wait_ms).text);
}

static void write_affected(const struct report_page *page, const struct incident *incident,
                           struct block *block)
{
    const struct impacts *hit = page_places_hit(incident);
    block_say(block, incident->ongoing ? " So far it has affected " : " It affected ");
    if (hit->list.count)
        page_write_places(page, block, hit);
    else
        block_say(block, "any sender that tried to post");
    block_say(block, " for %s",
              page_plain_duration(incident->end_ms - incident->waited_from_ms).text);
    write_harm(incident, block);
    block_say(block, ". ");
}

static const char *prevention_of(const struct incident *incident, const char *remedy)
{
    if (began_with(incident, END_REJECTED))
        return "Correcting the sender's credential, address or message would prevent it.";
    if (began_with(incident, END_NO_KEY))
        return "Keeping the gateway's key file with its database would prevent it.";
    if (began_with(incident, END_UNREADABLE))
        return "A sound disk under the gateway's database would prevent it.";
    return *remedy && incident->cause != CAUSE_GATEWAY_DOWN ? remedy
                                                            : stories[incident->cause].prevention;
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
    const struct phrase began = report_date_and_time(incident->waited_from_ms);
    if (count > 1)
        block_say(block, "In the largest of %s, on", count_of(count, "incident").text);
    else
        block_say(block, "On");
    block_say(
        block, " %.10s at %.5s UTC, %s.", began.text, report_time(incident->waited_from_ms).text,
        began_with(incident, END_REJECTED) ? "Google Chat rejected calls as wrong or not allowed"
                                           : stories[incident->cause].happened);
    write_affected(page, incident, block);
    block_say(block, "%s", prevention_of(incident, remedy));
}
