#include "call/outcome.h"

#include <string.h>

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"waiting", "delivered", "failed", "dead", "dropped"};
    return names[outcome];
}

const char *end_reason_name(enum end_reason end_reason)
{
    static const char *const names[] = {
        "retry",  "delivered",  "refused",     "exhausted",   "expired", "unknown", "unreadable",
        "no_key", "no_webhook", "other_space", "other_token", "hung_up", "dropped", "muted"};
    return names[end_reason];
}

enum end_reason end_reason_named(const char *name)
{
    enum end_reason end_reason = END_COUNT - 1;
    while (end_reason > END_NONE && strcmp(end_reason_name(end_reason), name) != 0)
        end_reason--;
    return end_reason;
}

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        NULL,     "space_quota", "project_quota", "user_quota", "space_creation", "hidden_limit",
        "outage", "dead_calls",  "failed_calls",  "backlog",    "gateway_down"};
    return names[cause];
}

enum cause cause_named(const char *name)
{
    enum cause cause = CAUSE_COUNT - 1;
    while (cause > CAUSE_NONE && strcmp(cause_name(cause), name) != 0)
        cause--;
    return cause;
}

bool end_is_by_reply(enum end_reason reason)
{
    return reason == END_DELIVERED || reason == END_REJECTED || reason == END_EXHAUSTED ||
           reason == END_UNKNOWN;
}

enum outcome outcome_of_end(enum end_reason end_reason, bool queued)
{
    if (end_reason == END_DROPPED || end_reason == END_MUTED)
        return OUTCOME_DROPPED;
    return end_reason == END_NONE        ? OUTCOME_WAITING
           : end_reason == END_DELIVERED ? OUTCOME_DELIVERED
           : queued                      ? OUTCOME_DEAD
                                         : OUTCOME_FAILED;
}

enum cause cause_of_reply(const struct reply *reply)
{
    static const enum cause by_scope[] = {
        [SCOPE_NONE] = CAUSE_HIDDEN_LIMIT,
        [SCOPE_SPACE] = CAUSE_SPACE_QUOTA,
        [SCOPE_PROJECT] = CAUSE_PROJECT_QUOTA,
        [SCOPE_USER] = CAUSE_USER_QUOTA,
    };
    if (reply->verdict == VERDICT_RATE_LIMITED)
        return reply->names_creation ? CAUSE_SPACE_CREATION : by_scope[reply->named_scope];
    return reply->verdict == VERDICT_DELIVERED || reply->verdict == VERDICT_REJECTED ? CAUSE_NONE
                                                                                     : CAUSE_OUTAGE;
}
