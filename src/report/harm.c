#include "report/harm.h"

#include "model/lateness.h"
#include "store/tally.h"
#include "store/traffic.h"

/* The calls that waited in the places hit, at any time in the incident. */
struct harm_census {
    const struct incident *incident;
    struct map hit;     /* by subject id */
    int64_t project_id; /* the only one whose calls count, or 0 */
    int64_t now_ms;
    int64_t calls[OUTCOME_COUNT];
    int64_t late_urgent, max_urgent_wait_ms;
};

static bool is_hit(const struct harm_census *census, int64_t project_id, int64_t space_id)
{
    return (!census->project_id || project_id == census->project_id) &&
           (map_get(&census->hit, &space_id, sizeof space_id) ||
            (!space_id && map_get(&census->hit, &project_id, sizeof project_id)));
}

static void count_outcome(void *context, const struct traffic_call *call)
{
    struct harm_census *census = context;
    if (call->ended_ms >= census->incident->waited_from_ms &&
        is_hit(census, call->project_id, call->space_id))
        census->calls[call->outcome]++;
}

static void count_late_urgent(void *context, const struct call_wait *wait, int64_t late_ms)
{
    struct harm_census *census = context;
    if (!wait->urgent || !is_hit(census, wait->project_id, wait->space_id))
        return;
    /* A retried call can be late twice, and counts for its last wait. */
    census->late_urgent += !wait->retried || wait->to_ms >= census->incident->end_ms;
    const int64_t until_ms = wait->to_ms == NEVER ? max_i64(census->now_ms, late_ms) : wait->to_ms;
    census->max_urgent_wait_ms = max_i64(census->max_urgent_wait_ms, until_ms - wait->from_ms);
}

static void add_places(struct harm_census *census, const struct impacts *places)
{
    for (size_t i = 0; i < places->list.count; i++) {
        struct impact *impact = &places->list.items[i];
        map_put(&census->hit, &impact->subject_id, sizeof impact->subject_id, impact);
    }
}

static struct harm_census take_census(const struct report_page *page,
                                      const struct incident *incident)
{
    struct store *store = model_store(page->model);
    struct harm_census census = {.incident = incident, .now_ms = model_present(page->model).at_ms};
    if (target_kind(&page->target) == TARGET_PROJECT)
        census.project_id = subject_find(store, &page->target, NULL).id;
    add_places(&census, &incident->spaces);
    add_places(&census, &incident->projects);
    traffic_each_call(store, min_i64(page->span.from_ms, incident->waited_from_ms),
                      incident->end_ms, count_outcome, &census);
    if (incident->total.late)
        lateness_scan(page->model, incident->start_ms, incident->end_ms, count_late_urgent,
                      &census);
    map_clear(&census.hit, NULL);
    return census;
}

static struct phrase calls_that(int64_t count, const char *noun, const char *fate)
{
    return count ? phrase_of("%s %s", count_of(count, noun).text, fate) : (struct phrase){""};
}

static struct sentence lateness_words(const struct incident *incident,
                                      const struct harm_census *census)
{
    if (!incident->total.late)
        return (struct sentence){""};
    const struct sentence urgent =
        census->late_urgent ? sentence_of("including %s that waited %s%s",
                                          count_of(census->late_urgent, "urgent message").text,
                                          census->late_urgent > 1 ? "up to " : "",
                                          page_plain_duration(census->max_urgent_wait_ms).text)
                            : sentence_of("none of them urgent");
    return sentence_of("%s ran late (%s), the longest wait was %s",
                       count_of(incident->total.late, "call").text, urgent.text,
                       page_plain_duration(incident->max_wait_ms).text);
}

/* A log does not show second tries, and a gateway that is down does not see who knocked. */
static const char *reassurance(const struct report_page *page, const struct incident *incident,
                               const struct harm_census *census)
{
    const int64_t *calls = census->calls;
    if (page->unchanged.from_logs || incident->down_ms || incident->cause == CAUSE_GATEWAY_DOWN ||
        incident->total.dead || incident->total.failed || calls[OUTCOME_DEAD] ||
        calls[OUTCOME_FAILED] || calls[OUTCOME_DROPPED])
        return "";
    return calls[OUTCOME_WAITING] ? "nothing has been lost so far" : "nothing was lost";
}

void report_write_harm(const struct report_page *page, const struct incident *incident,
                       struct block *block)
{
    const struct impact *total = &incident->total;
    const struct harm_census census = take_census(page, incident);
    /* A dead call that an operator then dropped must not count twice. */
    const int64_t dropped = total->dead ? 0 : census.calls[OUTCOME_DROPPED];
    const struct sentence parts[] = {
        sentence_of("%s", calls_that(total->waited, "call", "had to wait").text),
        lateness_words(incident, &census),
        sentence_of("%s", calls_that(total->http_429 + total->faults, "attempt", "failed").text),
        sentence_of("%s",
                    calls_that(total->dead + total->failed, "call", "did not get through").text),
        sentence_of("%s", calls_that(dropped, "call", "went unsent on an operator's order").text),
        sentence_of("%s", reassurance(page, incident, &census)),
    };
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        left += *parts[i].text != '\0';
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*parts[i].text) {
            block_say(block, "%s%s", separator, parts[i].text);
            separator = --left == 1 ? ", and " : ", ";
        }
    }
}
