#include "cli/choice.h"

#include "base/timestamp.h"

static bool read_bound(const struct invocation *invocation, const char *flag, int64_t now_ms,
                       int64_t *at_ms, struct error *error)
{
    const char *text = invocation_flag(invocation, flag);
    return !text || timestamp_parse(text, now_ms, at_ms, error) ||
           FAIL(error, "--%s: %s", flag, error->message);
}

/* "now" is the end of `history`. A second look at the clock could fall after it. */
static enum exit_status read_range(const struct invocation *invocation, struct span history,
                                   struct span *span, struct error *error)
{
    struct span asked = {-NEVER, NEVER};
    if (!read_bound(invocation, "from", history.to_ms, &asked.from_ms, error) ||
        !read_bound(invocation, "to", history.to_ms, &asked.to_ms, error))
        return EXIT_USAGE;
    if (asked.from_ms > asked.to_ms) {
        error_set(error, "--from is later than --to; swap them");
        return EXIT_USAGE;
    }
    *span =
        (struct span){max_i64(asked.from_ms, history.from_ms), min_i64(asked.to_ms, history.to_ms)};
    if (span->from_ms <= span->to_ms)
        return EXIT_DONE;
    error_set(error, "that range is outside the history, which runs from %s to %s",
              timestamp_utc(history.from_ms).text, timestamp_utc(history.to_ms).text);
    return EXIT_FAILED;
}

static enum exit_status read_target(const struct invocation *invocation, struct model *model,
                                    struct choice *choice, struct error *error)
{
    const char *text = invocation_flag(invocation, "target");
    bool seen;
    if (!text)
        return EXIT_DONE;
    if (!model_parse_target(model, text, &choice->target, &seen, error))
        return EXIT_USAGE;
    choice->incidents.target = choice->target;
    if (seen)
        return EXIT_DONE;
    error_set(error, "the record has no call to %s", choice->target.name);
    return EXIT_FAILED;
}

enum exit_status choice_read(const struct invocation *invocation, struct model *model,
                             struct choice *choice, struct error *error)
{
    *choice = (struct choice){.target = target_of(TARGET_ALL, "")};
    const bool named = invocation->operands.count > 0;
    if (named && (invocation_flag(invocation, "from") || invocation_flag(invocation, "to"))) {
        error_set(error, "give an incident, or --from and --to, but not both");
        return EXIT_USAGE;
    }
    const enum exit_status aimed = read_target(invocation, model, choice, error);
    if (aimed != EXIT_DONE)
        return aimed;
    store_begin_read(model_store(model));
    const struct present present = model_present(model);
    if (!store_end(model_store(model), error))
        return EXIT_FAILED;
    choice->recorded_ms = present.at_ms;
    if (!named)
        return read_range(invocation, (struct span){present.record.history_from_ms, present.now_ms},
                          &choice->span, error);

    if (incidents_refresh(model, &choice->incidents, error))
        choice->incident = incidents_find(&choice->incidents, invocation->operands.items[0], error);
    if (!choice->incident)
        return EXIT_FAILED;
    choice->span = incident_span(choice->incident, &present);
    return EXIT_DONE;
}

void choice_release(struct choice *choice)
{
    incidents_release(&choice->incidents);
}

struct phrase choice_times(const struct choice *choice)
{
    const struct span span = choice->span;
    const bool one_day = timestamp_same_day(span.from_ms, span.to_ms);
    return phrase_of("%s to %s", timestamp_local(span.from_ms, "%F %T").text,
                     timestamp_local(span.to_ms, one_day ? "%T" : "%F %T").text);
}
