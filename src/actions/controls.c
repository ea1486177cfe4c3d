#include "actions/controls.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "base/timestamp.h"

#include <stdlib.h>
#include <strings.h>

enum {
    DEFAULT_MUTE_MS = MS_PER_HOUR,
};

/* clang-format off */
#define SHARED_FLAGS                                                                               \
    {.name = "sender", .value = "SENDER", .help = "only this name, address, product or range"},    \
    {.name = "for", .value = "DURATION", .help = "lift it after this long, such as 10m"},          \
    {.name = "at", .value = "TIME", .help = "begin then, such as 22:00 or +1h"},                   \
    {.name = "until", .value = "TIME", .help = "lift it then; 02:00 or +1h counts from --at"},     \
    REASON_FLAG
/* clang-format on */

const struct flag control_flags[CONTROL_ACTION_COUNT][MAX_CONTROL_FLAGS + 1] = {
    [CONTROL_PAUSE] = {SHARED_FLAGS, {.name = "except-urgent", .help = "let urgent calls through"}},
    [CONTROL_THROTTLE] = {SHARED_FLAGS},
    [CONTROL_MUTE] = {SHARED_FLAGS,
                      {.name = "match",
                       .value = "REGEX",
                       .help = "only messages with text that matches"}},
    [CONTROL_MERGE] = {SHARED_FLAGS},
};

static bool read_start(const given_flags *flags, int64_t now_ms, struct control *control,
                       struct error *error)
{
    const char *at = flags_value(flags, "at");
    control->from_ms = now_ms;
    if (at && !timestamp_parse_ahead(at, now_ms, &control->from_ms, error))
        return FAIL(error, "--at: %s", error->message);
    control->planned_ms = control->from_ms > now_ms ? now_ms : 0;
    return control->from_ms >= now_ms || FAIL(error, "--at: '%s' is in the past", at);
}

static bool read_for(const char *duration, struct control *control, struct error *error)
{
    int64_t duration_ms;
    if (!duration_parse(duration, &duration_ms, error))
        return FAIL(error, "--for: %s", error->message);
    control->until_ms = control->from_ms + duration_ms;
    return duration_ms ||
           FAIL(error, "--for: '%s' is no time at all; leave it out for %s", duration,
                control->action == CONTROL_MUTE ? "an hour" : "until resumed");
}

static bool read_until(const char *until, struct control *control, struct error *error)
{
    if (!timestamp_parse_ahead(until, control->from_ms, &control->until_ms, error))
        return FAIL(error, "--until: %s", error->message);
    return control->until_ms > control->from_ms ||
           FAIL(error, "--until: '%s' is not after the start, which is %s", until,
                timestamp_local(control->from_ms, "%F %T").text);
}

static bool read_end(const given_flags *flags, struct control *control, struct error *error)
{
    const char *duration = flags_value(flags, "for"), *until = flags_value(flags, "until");
    /* A mute loses messages, so a forgotten mute must end by itself. */
    control->until_ms =
        control->action == CONTROL_MUTE ? control->from_ms + DEFAULT_MUTE_MS : NEVER;
    if (duration && until)
        return FAIL(error, "give --for or --until, not both");
    return duration ? read_for(duration, control, error)
                    : !until || read_until(until, control, error);
}

static bool read_sender(const char *text, struct sender_filter *sender, struct error *error)
{
    return !text || sender_filter_parse(text, sender, error) ||
           FAIL(error, "--sender: %s", error->message);
}

static bool read_pattern(const char *text, struct control *control, struct error *error)
{
    control->has_pattern = text;
    if (!text)
        return true;
    /* An empty pattern would match every message, and is most likely a script's unset variable. */
    if (!*text || !TEXT_COPY(control->pattern, text))
        return FAIL(error, "--match: a pattern has 1 to %d bytes", MUTE_PATTERN_SIZE - 1);
    struct pattern *pattern = pattern_new(text, error);
    if (!pattern)
        return FAIL(error, "--match: %s", error->message);
    pattern_free(pattern);
    return true;
}

static bool read_request(const struct control_request *request, int64_t now_ms,
                         struct control *control, struct error *error)
{
    *control = (struct control){.target = request->target,
                                .action = request->action,
                                .except_urgent = flags_value(request->flags, "except-urgent"),
                                .taken_ms = NEVER,
                                .lifted_ms = NEVER,
                                .lift_taken_ms = NEVER};
    const char *reason = flags_value(request->flags, "reason");
    const char *sender = flags_value(request->flags, "sender");
    TEXT_COPY(control->reason, reason);
    if (!TEXT_COPY(control->rate.text, request->rate))
        return FAIL(error, "'%s' is too long to be a rate", request->rate);
    if (request->action == CONTROL_THROTTLE &&
        !throttle_parse(request->rate, &control->throttle, error))
        return false;
    return action_check_reason(reason, error) &&
           read_sender(sender ? sender : request->sender, &control->sender, error) &&
           read_pattern(flags_value(request->flags, "match"), control, error) &&
           read_start(request->flags, now_ms, control, error) &&
           read_end(request->flags, control, error);
}

bool action_preview(const struct control_request *request, struct control *control,
                    struct error *error)
{
    return read_request(request, clock_wall_ms(), control, error);
}

bool action_set(struct model *model, const struct control_request *request, struct control *control,
                struct error *error)
{
    if (!action_preview(request, control, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    if (read_request(request, action_begin(store), control, error)) {
        control->by = action_operator();
        control_insert(store, control);
    } else {
        store_abort(store, error);
    }
    return store_end(store, error);
}

static bool is_in_same_words(const struct control *control, const struct sender_filter *sender)
{
    return strcasecmp(control->sender.text, sender->text) == 0;
}

/* Leaves in `controls` those that the request is about: the planned, or else those in force. */
static void keep_requested(struct controls *controls, const struct target *target,
                           const struct sender_filter *sender, bool planned, int64_t now_ms)
{
    struct control *items = controls->list.items;
    size_t kept = 0;
    bool same_words_only = !sender->text[0];
    for (size_t i = 0; i < controls->list.count; i++) {
        if (!target_equals(&items[i].target, target) || (items[i].from_ms > now_ms) != planned ||
            !sender_filter_matches(sender, items[i].sender.text))
            continue;
        if (!same_words_only && is_in_same_words(&items[i], sender)) {
            same_words_only = true;
            kept = 0;
        }
        if (!same_words_only || is_in_same_words(&items[i], sender))
            items[kept++] = items[i];
    }
    controls->list.count = kept;
}

static void keep_first_action(struct controls *controls)
{
    struct control *items = controls->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < controls->list.count; i++) {
        if (kept && items[i].action < items[0].action)
            kept = 0;
        if (!kept || items[i].action == items[0].action)
            items[kept++] = items[i];
    }
    controls->list.count = kept;
}

static bool lift(struct model *model, const struct resume_request *request, bool planned,
                 struct controls *lifted, struct error *error)
{
    struct sender_filter sender = {0};
    *lifted = (struct controls){0};
    if (!read_sender(request->sender, &sender, error) ||
        !action_check_reason(request->reason, error) || !action_is_possible(model, error))
        return false;
    struct store *store = model_store(model);
    const int64_t now_ms = action_begin(store);
    controls_read(store, now_ms, NEVER, lifted);
    keep_requested(lifted, &request->target, &sender, planned, now_ms);
    if (!planned)
        keep_first_action(lifted);
    for (size_t i = 0; i < lifted->list.count; i++)
        control_lift(store, lifted->list.items[i].id, now_ms, action_operator().text,
                     request->reason ? request->reason : "");
    return store_end(store, error);
}

bool action_resume(struct model *model, const struct resume_request *request,
                   struct control *lifted, struct error *error)
{
    struct controls all;
    const bool done = lift(model, request, false, &all, error);
    *lifted = all.list.count ? all.list.items[all.list.count - 1] : (struct control){0};
    free(all.list.items);
    return done;
}

bool action_cancel_planned(struct model *model, const struct resume_request *request,
                           struct controls *cancelled, struct error *error)
{
    return lift(model, request, true, cancelled, error);
}
