#include "gateway/driver.h"

#include "gateway/exchange.h"
#include "gateway/send.h"

#include <inttypes.h>

static struct instant now(void *gateway)
{
    return gateway_now(gateway);
}

static struct title title_of(const struct gateway *gateway, const struct change *change)
{
    const struct target target = place_target(&change->facts.place);
    return notice_title(gateway->config, &target);
}

static void note_reply(struct gateway *gateway, const struct change *change)
{
    const struct stored_attempt *attempt = &change->attempt;
    metrics_count_attempt(gateway->metrics, change->facts.place.project, attempt->status,
                          attempt->latency_ms);
    if (attempt->backoff.duration_ms)
        notice(&gateway->notices, NOTICE_BACKOFF,
               "%s: %s; backing off for %s (backoff %d in a row)", title_of(gateway, change).text,
               attempt->status ? phrase_of("HTTP %d", (int)attempt->status).text : attempt->detail,
               duration_brief(attempt->backoff.duration_ms).text, (int)attempt->backoff.number);
}

static void note_end(struct gateway *gateway, const struct change *change)
{
    static const char *const failures[END_COUNT] = {
        [END_REJECTED] = "Google rejected it",     [END_EXHAUSTED] = "it ran out of retries",
        [END_EXPIRED] = "it could not go in time", [END_UNKNOWN] = "it may have been carried out",
        [END_HUNG_UP] = "its caller hung up",
    };
    const struct call_end *end = &change->end;
    const enum outcome outcome = outcome_of_end(end->reason, change->facts.queued);
    if (outcome == OUTCOME_DELIVERED) {
        if (end->merged_into)
            metrics_count_merged(gateway->metrics);
        return;
    }
    const struct phrase status =
        end->status ? phrase_of(", HTTP %d", (int)end->status) : (struct phrase){""};
    if (outcome == OUTCOME_DEAD && !change->is_notice)
        notice(&gateway->notices, NOTICE_DEAD,
               "call %" PRId64 " to %s is dead (%s%s); see 'chatquota queue list --dead'",
               change->call_id, title_of(gateway, change).text, end_reason_name(end->reason),
               status.text);
    else if (outcome == OUTCOME_FAILED)
        notice(&gateway->notices, NOTICE_FAILED, "relayed call %" PRId64 " to %s failed: %s%s",
               change->call_id, title_of(gateway, change).text,
               failures[end->reason] ? failures[end->reason] : end_reason_name(end->reason),
               status.text);
}

static void record(void *context, const struct change *change)
{
    struct gateway *gateway = context;
    journal_add_change(gateway->journal, change);
    lookout_note_change(gateway->lookout, change);
    if (change->kind == CHANGE_REPLY && gateway->ending)
        note_reply(gateway, change);
    else if (change->kind == CHANGE_END)
        note_end(gateway, change);
    else if (change->kind == CHANGE_PROMOTE ||
             (change->kind == CHANGE_ACCEPT && change->accept.details.urgent))
        metrics_count_urgent(gateway->metrics);
}

static void count(void *context, const struct place *place, int64_t change)
{
    struct gateway *gateway = context;
    admission_count(&gateway->admission, place, (struct amounts){{[RESOURCE_WAITING] = change}},
                    gateway->clock.latest_ms);
}

const struct core_driver gateway_driver = {
    .now = now,
    .record = record,
    .has_room = send_has_room,
    .fit = send_fit,
    .send = send_start,
    .answer = exchange_answer,
    .count = count,
};
