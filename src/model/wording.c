#include "model/wording.h"

#include <stdarg.h>
#include <stdio.h>

struct sentence sentence_of(const char *format, ...)
{
    struct sentence sentence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, arguments);
    va_end(arguments);
    return sentence;
}

struct stored_attempt attempt_as_of(const struct stored_attempt *attempt, int64_t at_ms,
                                    const struct run *run)
{
    if (attempt->status < 0 && attempt->sent_ms < run->started_ms) {
        struct stored_attempt cut_off = *attempt;
        cut_off.status = 0;
        cut_off.detail = "the gateway stopped";
        return cut_off;
    }
    if (attempt->sent_ms + attempt->latency_ms <= at_ms)
        return *attempt;
    return (struct stored_attempt){
        .sent_ms = attempt->sent_ms, .number = attempt->number, .latency_ms = -1, .status = -1};
}

struct phrase attempt_result(const struct stored_attempt *attempt)
{
    const char *detail = attempt->detail;
    if (attempt->status < 0)
        return phrase_of("in flight");
    if (attempt->status == 0)
        return phrase_of("no reply%s%s", detail ? ": " : "", detail ? detail : "");
    /* Google's word for a 429 is always the same, and a long one. */
    if (!detail || attempt->status == 429)
        return phrase_of("%d", (int)attempt->status);
    return phrase_of("%d %s", (int)attempt->status, detail);
}

const char *cause_words(enum cause cause)
{
    static const char *const words[CAUSE_COUNT] = {
        [CAUSE_NONE] = "",
        [CAUSE_SPACE_QUOTA] = "the space's quota was full",
        [CAUSE_PROJECT_QUOTA] = "the project's quota was full",
        [CAUSE_USER_QUOTA] = "the user's quota was full",
        [CAUSE_SPACE_CREATION] = "the cap on creating spaces was reached",
        [CAUSE_HIDDEN_LIMIT] = "under every known quota: another app, or a hidden limit",
        [CAUSE_OUTAGE] = "Google or the network is failing",
        [CAUSE_DEAD_CALLS] = "calls could not be delivered",
    };
    return words[cause];
}

struct sentence attempt_story(const struct stored_attempt *attempt)
{
    struct sentence story = sentence_of("%s", attempt_result(attempt).text);
    if (attempt->backoff.duration_ms)
        story = sentence_of("%s; backoff #%d for %s", story.text, (int)attempt->backoff.number,
                            duration_brief(attempt->backoff.duration_ms).text);
    if (attempt->cause != CAUSE_NONE && attempt->cause != CAUSE_OUTAGE)
        story = sentence_of("%s; %s", story.text, cause_words(attempt->cause));
    return story;
}

struct sentence death_cause(const struct death *death)
{
    static const char *const stories[END_COUNT] = {
        [END_NONE] = "dead",
        [END_DELIVERED] = "dead",
        [END_REJECTED] = "rejected by Google",
        [END_EXHAUSTED] = "out of retries",
        [END_EXPIRED] = "expired while waiting",
        [END_UNKNOWN] = "unknown: it may have been carried out",
        [END_UNREADABLE] = "its request could not be read from the database",
        [END_NO_KEY] = "its token's key is missing or refused",
        [END_NO_WEBHOOK] = "its named webhook is no longer in the settings",
        [END_OTHER_SPACE] = "its named webhook now names another space",
        [END_OTHER_TOKEN] = "it may have been carried out under an earlier token",
        [END_HUNG_UP] = "its caller hung up",
        [END_DROPPED] = "dropped",
    };
    return death->status ? sentence_of("%s (%d)", stories[death->end_reason], (int)death->status)
                         : sentence_of("%s", stories[death->end_reason]);
}

struct sentence death_story(const struct death *death)
{
    static const char *const cures[END_COUNT] = {
        [END_NO_KEY] = "put gateway.key_file back with mode 600, then 'queue retry'",
        [END_NO_WEBHOOK] = "try 'queue retry --via WEBHOOK'",
        [END_OTHER_SPACE] = "try 'queue retry --via WEBHOOK'",
    };
    const char *cure = cures[death->end_reason];
    return cure ? sentence_of("%s; %s", death_cause(death).text, cure) : death_cause(death);
}

struct target call_target(const struct stored_call *call)
{
    return place_target(&call->facts.place);
}

bool target_matches(const struct model *model, const struct snapshot *snapshot,
                    const struct target *target, const char *filter)
{
    if (strcasestr(target->name, filter))
        return true;
    const char *label = model_label(model, snapshot->config, target);
    return label && strcasestr(label, filter);
}
