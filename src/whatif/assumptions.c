#include "whatif/assumptions.h"

#include "base/timestamp.h"
#include "store/imports.h"

#include <stdlib.h>

enum {
    MAX_LIMITS_NAMED = 5,
};

#define ASSUME(whatif, ...) (*ARRAY_PUSH(&(whatif)->assumptions) = mem_format(__VA_ARGS__))

static bool differs(const struct config_entry *entry, const struct config *other)
{
    const struct config_entry *theirs = map_get_text(&other->spelled, entry->name);
    return !theirs || strcmp(theirs->value, entry->value) != 0;
}

static bool is_quota(const struct config_entry *entry)
{
    return quota_named(strrchr(entry->name, '.') + 1) != QUOTA_NONE;
}

static void list_changes(const struct whatif_question *question, struct whatif *whatif)
{
    const struct config_entry *entry;
    CONFIG_EACH (entry, question->config) {
        const bool paces = is_quota(entry) || text_after(entry->name, "retry.") ||
                           strstr(entry->name, ".import_mode") ||
                           strcmp(entry->name, "gateway.hold") == 0;
        if (paces && differs(entry, question->then))
            *ARRAY_PUSH(&whatif->changes) = mem_format("%s = %s", entry->name, entry->value);
    }
    for (size_t i = 0; i < question->extra->list.count; i++) {
        const struct control *throttle = &question->extra->list.items[i];
        *ARRAY_PUSH(&whatif->changes) =
            mem_format("%s throttled to %s", throttle->target.name, throttle->rate.text);
    }
}

static void list_quotas(const struct config *quotas, struct whatif *whatif)
{
    ASSUME(whatif, "Google enforces its published quotas, in strict sliding windows.");
    struct config *published = config_new();
    const struct config_entry *entry;
    CONFIG_EACH (entry, quotas)
        if (is_quota(entry) && differs(entry, published))
            ASSUME(whatif, "Google had granted %s = %s, as the settings said then.", entry->name,
                   entry->value);
    config_free(published);
}

static void list_obstacles(struct span span, struct whatif *whatif)
{
    int64_t limits = 0, runs_of_429s = 0, outages = 0;
    for (size_t i = 0; i < whatif->obstacles.list.count; i++) {
        const struct obstacle *obstacle = &whatif->obstacles.list.items[i];
        if (!obstacle->allowed.count) {
            ++*(obstacle->outage ? &outages : &runs_of_429s);
        } else if (++limits <= MAX_LIMITS_NAMED) {
            const struct phrase from = timestamp_local(obstacle->from_ms, " from %T");
            const struct phrase to =
                timestamp_local(min_i64(obstacle->to_ms, span.to_ms), " until %T");
            ASSUME(whatif, "%s had a hidden limit of about %s on %s%s%s, judging by its 429s.",
                   obstacle->target.name, rate_format(obstacle->allowed).text,
                   obstacle->writes ? "writes" : "reads", obstacle->from_ms ? from.text : "",
                   obstacle->to_ms == NEVER ? "" : to.text);
        }
    }
    if (limits > MAX_LIMITS_NAMED)
        ASSUME(whatif, "The record shows %s.",
               count_of(limits - MAX_LIMITS_NAMED, "more hidden limit").text);
    if (runs_of_429s)
        ASSUME(whatif, "In %s of 429s that no rate explains, every call there gets 429.",
               count_of(runs_of_429s, "run").text);
    if (outages)
        ASSUME(whatif, "In %s of faults, every call there fails with 503 and can be tried again.",
               count_of(outages, "run").text);
}

void assumptions_list(const struct whatif_question *question, const struct rerun_facts *facts,
                      struct whatif *whatif)
{
    list_changes(question, whatif);
    if (facts->coarse_times)
        ASSUME(whatif, "%s", IMPORTS_COARSE_WARNING);
    list_quotas(facts->quotas, whatif);
    list_obstacles(question->span, whatif);
    ASSUME(whatif, "Calls come when they did, whatever the answers, to a gateway that stays up.");
    if (whatif->from_logs)
        ASSUME(whatif, "Each line is a separate call, and writes are queued, as webhooks are.");
    if (whatif->relayed)
        ASSUME(whatif, "A relayed call fails if it cannot go within %s.",
               duration_exact(question->config->gateway.hold_ms).text);
    const struct phrase jitter = phrase_of(", plus up to %d ms of jitter", ASSUMED_JITTER_MS);
    if (facts->has_latency)
        ASSUME(whatif, "Each reply takes as long as it did%s.",
               whatif->from_logs ? jitter.text : "");
    else
        ASSUME(whatif, "Each reply takes %d ms%s; the record does not say.", ASSUMED_LATENCY_MS,
               whatif->from_logs ? jitter.text : "");
    if (facts->controls)
        ASSUME(whatif, "Operators pause and throttle as they did (%s).",
               count_of((int64_t)facts->controls, "control").text);
    if (facts->dropped)
        ASSUME(whatif, "Operators drop the same calls at the same times (%s), if they still wait.",
               count_of(facts->dropped, "call").text);
    if (facts->earlier)
        ASSUME(whatif, "Queues start empty, though the record has %s from before still waiting.",
               count_of(facts->earlier, "call").text);
    if (facts->unfinished)
        ASSUME(whatif, "The recorded waits stop where the record does, with %s still waiting.",
               count_of(facts->unfinished, "call").text);
}
