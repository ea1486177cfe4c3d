#include "model/control_effect.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "store/tally.h"

struct phrase control_term(const struct control *control)
{
    const struct phrase start = control->planned_ms
                                    ? timestamp_local(control->from_ms, "from %F %T ")
                                    : phrase_of("%s", "");
    const int64_t length_ms = control->until_ms - control->from_ms;
    if (control->until_ms == NEVER)
        return phrase_of("%suntil resumed", start.text);
    /* An end that was given as a time leaves odd milliseconds. */
    if (length_ms % MS_PER_S && length_ms > MS_PER_MINUTE)
        return phrase_of("%suntil %s", start.text,
                         timestamp_local(control->until_ms, "%F %T").text);
    return phrase_of("%sfor %s", start.text, duration_exact(length_ms).text);
}

struct sentence sender_within(const struct sender_filter *sender, const char *title)
{
    return sentence_of("%s%s%s", sender->text, sender->text[0] ? " in " : "", title);
}

const char *control_exception(const struct control *control)
{
    return control->except_urgent ? " (except urgent calls)"
           : control->has_pattern ? " (matching messages)"
                                  : "";
}

struct sentence control_scope(const struct control *control, const char *title)
{
    return sentence_of("%s%s%s%s %s", sender_within(&control->sender, title).text,
                       control_exception(control), *control->rate.text ? " to " : "",
                       control->rate.text, control_term(control).text);
}

struct sentence control_news(const struct control *control, const char *title)
{
    static const char *const verbs[CONTROL_ACTION_COUNT] = {"Paused", "Throttled", "Muted",
                                                            "Merging"};
    const struct sentence scope = control_scope(control, title);
    return control->planned_ms
               ? sentence_of("Planned to %s %s.", control_action_name(control->action), scope.text)
               : sentence_of("%s %s.", verbs[control->action], scope.text);
}

bool control_may_bear_on(const struct control *control, const struct target *target)
{
    return target_kind(&control->target) != target_kind(target) ||
           target_kind(target) == TARGET_ALL || target_equals(&control->target, target);
}

struct phrase throttle_excess(const struct config *config, const struct target *target,
                              quota_set charged, const struct throttle *throttle)
{
    if (!charged && target_kind(target) == TARGET_SPACE)
        charged = QUOTA_BIT(QUOTA_SPACE_WRITES);

    /* A throttle counts reads and writes together, and so must be above all of their quotas. */
    struct rate highest = {0, MS_PER_S};
    double sum_per_s = 0;
    QUOTA_EACH (quota, charged) {
        const struct rate limit = limits_get(config->limits, target, quota);
        sum_per_s += rate_per_s(limit);
        highest = rate_per_s(limit) > rate_per_s(highest) ? limit : highest;
    }
    if (!charged || throttle->percent > 0 || rate_per_s(throttle->rate) <= sum_per_s)
        return phrase_of("%s", "");
    return rate_per_s(highest) < sum_per_s
               ? phrase_of("the quotas allow only %.3g/s", sum_per_s)
               : phrase_of("the quota allows only %s", rate_format(highest).text);
}

struct phrase throttle_excess_at(struct model *model, int64_t at_ms, const struct control *control)
{
    if (control->action != CONTROL_THROTTLE)
        return phrase_of("%s", "");
    const struct subject subject = subject_find(model_store(model), &control->target, NULL);
    struct tally tally;
    tally_at(model_store(model), &subject, at_ms, &tally);
    return throttle_excess(model_config_at(model, at_ms), &control->target, tally.charged,
                           &control->throttle);
}
