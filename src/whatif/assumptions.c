#include "whatif/assumptions.h"

#include "base/timestamp.h"
#include "model/control_effect.h"
#include "store/imports.h"

#include <stdlib.h>

#define SAY(list, ...) (*ARRAY_PUSH(list) = mem_format(__VA_ARGS__))

enum {
    MAX_LIMITS_NAMED = 5,
};

void assumptions_list_changes(const struct timeline *timeline, const struct controls *extra,
                              struct sentences *list)
{
    struct map listed = {0};
    PERIOD_EACH (period, timeline) {
        const struct config_entry *entry;
        CONFIG_EACH (entry, period->tried) {
            if (setting_is_simulated(entry) && setting_differs(entry, period->then) &&
                !map_get_text(&listed, entry->name))
                map_put_text(&listed, entry->name, SAY(list, "%s = %s", entry->name, entry->value));
        }
    }
    map_clear(&listed, NULL);
    for (size_t i = 0; i < extra->list.count; i++) {
        const struct control *control = &extra->list.items[i];
        SAY(list, "%s %s%s%s%s", sender_within(&control->sender, control->target.name).text,
            control->action == CONTROL_MERGE ? "merged" : control_state_name(control->action),
            *control->rate.text ? " to " : "", control->rate.text, control_exception(control));
    }
}

static void list_gateway(const struct rerun_facts *facts, struct sentences *list)
{
    const int64_t changes = (int64_t)facts->timeline->periods.count - 1;
    SAY(list, "Calls come when they did, whatever the answers, to a gateway that stays up.");
    if (facts->from_logs) {
        SAY(list, "The gateway is chatquota as installed, with the quotas of the import.");
        SAY(list, "Each line is a separate call, and writes are queued, as webhooks are.");
        SAY(list, "A log names no senders, so each project is one sender.");
        if (facts->merged || facts->threaded)
            SAY(list, "Only a threadKey in its URL puts a message in a thread (%s).",
                count_of(facts->threaded, "call").text);
    } else if (*facts->version.text && strcmp(facts->version.text, PACKAGE_VERSION) != 0) {
        SAY(list,
            "The record is from chatquota %s. Its settings apply, but senders take turns and "
            "calls are sent by this version's rules.",
            facts->version.text);
    }
    if (changes)
        SAY(list, "The settings change when they did (%s).", count_of(changes, "time").text);
}

static void list_quotas(const struct config *quotas, struct sentences *list)
{
    SAY(list, "Google enforces its published quotas, in strict sliding windows.");
    struct config *published = config_new();
    const struct config_entry *entry;
    CONFIG_EACH (entry, quotas)
        if (setting_is_quota(entry) && setting_differs(entry, published))
            SAY(list, "Google had granted %s = %s, as the settings said then.", entry->name,
                entry->value);
    config_free(published);
}

static void list_obstacles(const struct rerun_facts *facts, struct sentences *list)
{
    int64_t limits = 0, runs_of_429s = 0, outages = 0;
    for (size_t i = 0; i < facts->obstacles->list.count; i++) {
        const struct obstacle *obstacle = &facts->obstacles->list.items[i];
        if (!comparison_may_feel(facts->comparison, &obstacle->target))
            continue;
        if (!obstacle->allowed.count) {
            ++*(obstacle->outage ? &outages : &runs_of_429s);
        } else if (++limits <= MAX_LIMITS_NAMED) {
            const struct phrase from = timestamp_local(obstacle->from_ms, " from %T");
            const struct phrase to =
                timestamp_local(min_i64(obstacle->to_ms, facts->span.to_ms), " until %T");
            SAY(list, "%s had a hidden limit of about %s on %s%s%s, judging by its 429s.",
                obstacle->target.name, rate_format(obstacle->allowed).text,
                obstacle->writes ? "writes" : "reads", obstacle->from_ms ? from.text : "",
                obstacle->to_ms == NEVER ? "" : to.text);
        }
    }
    if (limits > MAX_LIMITS_NAMED)
        SAY(list, "The record shows %s.",
            count_of(limits - MAX_LIMITS_NAMED, "more hidden limit").text);
    if (runs_of_429s)
        SAY(list, "In %s of 429s that no rate explains, every call there gets 429.",
            count_of(runs_of_429s, "run").text);
    if (outages)
        SAY(list, "In %s of faults, every call there fails with 503 and can be tried again.",
            count_of(outages, "run").text);
}

static struct phrase hold_words(const struct timeline *timeline)
{
    const int64_t hold_ms = timeline->periods.items[0].tried->gateway.hold_ms;
    PERIOD_EACH (period, timeline)
        if (period->tried->gateway.hold_ms != hold_ms)
            return phrase_of("the gateway.hold of its time");
    return duration_exact(hold_ms);
}

static void list_timing(const struct rerun_facts *facts, struct sentences *list)
{
    if (facts->failed)
        SAY(list, "A relayed call fails if it cannot go within %s.",
            hold_words(facts->timeline).text);
    if (facts->has_latency && !facts->from_logs)
        return; /* the replies are as recorded, so nothing is assumed */
    const struct phrase jitter = facts->from_logs
                                     ? phrase_of(", plus up to %d ms of jitter", ASSUMED_JITTER_MS)
                                     : (struct phrase){""};
    if (facts->has_latency)
        SAY(list, "Each reply takes as long as it did%s.", jitter.text);
    else
        SAY(list, "Each reply takes %d ms%s; the record does not say.", ASSUMED_LATENCY_MS,
            jitter.text);
}

static void list_merging_and_urgency(const struct rerun_facts *facts, struct sentences *list)
{
    if (facts->merged && facts->sized)
        SAY(list, "Messages merge by their recorded sizes and groups, and no two are the same.");
    if (facts->merged && facts->unsized)
        SAY(list,
            "The record has no size for %s: each is %d bytes of text, and can merge with others in "
            "its thread or in none. For pacing alone, try --set merge.after=off.",
            count_of(facts->unsized, "message").text, ASSUMED_TEXT_BYTES);
    if (facts->urgent)
        SAY(list, "Calls that were urgent or promoted are urgent from the start (%s).",
            count_of(facts->urgent, "call").text);
}

void assumptions_list(const struct rerun_facts *facts, struct sentences *list)
{
    if (facts->coarse_times)
        SAY(list, "%s", IMPORTS_COARSE_WARNING);
    list_quotas(facts->quotas, list);
    list_obstacles(facts, list);
    list_gateway(facts, list);
    list_timing(facts, list);
    list_merging_and_urgency(facts, list);
    if (facts->controls)
        SAY(list, "Operators pause, throttle and merge as they did (%s).",
            count_of((int64_t)facts->controls, "control").text);
    if (facts->muted)
        SAY(list, "The calls that were muted are muted again (%s).",
            count_of(facts->muted, "call").text);
    if (facts->newly_muted)
        SAY(list, "The mute that is tried discards %s.", count_of(facts->newly_muted, "call").text);
    if (facts->dropped)
        SAY(list, "Operators drop the same calls at the same times (%s), if they still wait.",
            count_of(facts->dropped, "call").text);
    if (facts->earlier)
        SAY(list, "Queues start empty, though the record has %s from before still waiting.",
            count_of(facts->earlier, "call").text);
    if (facts->unfinished)
        SAY(list, "The recorded waits stop where the record does, with %s still waiting.",
            count_of(facts->unfinished, "call").text);
}

void sentences_release(struct sentences *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}
