#include "console/controls.h"

#include "actions/controls.h"
#include "console/state/row_cache.h"
#include "model/control_effect.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    HURRY_MS = 1200,
};

void controls_expect_change(struct console *console)
{
    console->snapshot_is_due = true;
    console->hurry_until_ms = console->steady_ms + HURRY_MS;
}

/* Free the words' flags whatever the result. The request points into the words. */
static bool read_request(const struct prompt *prompt, struct prompt_words *words,
                         struct control_request *request, struct error *error)
{
    const struct prompt_syntax syntax = {.flags = control_flags[prompt->action],
                                         .has_operand = prompt->action == CONTROL_THROTTLE,
                                         .number_flag = "for",
                                         .rest_flag = "reason"};
    const bool read = prompt_words_read(prompt->typed, &syntax, words, error);
    *request = (struct control_request){prompt->action, prompt->target, words->operand, NULL,
                                        &words->flags};
    return read && (request->rate || !syntax.has_operand ||
                    FAIL(error, "Type a rate, such as 10/min, 0.5/s or 50%%."));
}

static bool draft_control(const struct prompt *prompt, struct control *control, struct error *error)
{
    struct prompt_words words;
    struct control_request request;
    const bool read =
        read_request(prompt, &words, &request, error) && action_preview(&request, control, error);
    free(words.flags.items);
    return read;
}

static bool preview_control(struct console *console, const struct prompt *prompt,
                            struct error *words)
{
    struct control control;
    if (!draft_control(prompt, &control, words))
        return false;
    error_set(words, "Enter will %s %s%s%s", control_action_name(control.action),
              control_scope(&control, console_title(console, &prompt->target)).text,
              control.reason[0] ? ". Reason: " : ".", control.reason);
    return true;
}

static bool accept_control(struct console *console, const struct prompt *prompt,
                           struct error *error)
{
    struct prompt_words words;
    struct control_request request;
    struct control control;
    const bool set = read_request(prompt, &words, &request, error) &&
                     action_set(console->model, &request, &control, error);
    free(words.flags.items);
    if (!set)
        return false;
    console_notify(console, ROLE_CONTROL, "%s%s",
                   control_news(&control, console_full_name(console, &prompt->target).text).text,
                   console->snapshot.running        ? ""
                   : console->snapshot.present.hung ? " The gateway has not taken it yet."
                                                    : " No gateway is running to take it yet.");
    controls_expect_change(console);
    return true;
}

static struct sentence advise_merge(struct console *console, const struct prompt *prompt)
{
    const struct row *row = snapshot_find(&console->snapshot, &prompt->target);
    const int64_t merged_in_ms = row ? row_cache_diagnosis(console, row)->forecast.merged_in_ms : 0;
    return merged_in_ms
               ? sentence_of("Merged, the %" PRId64
                             " waiting clear in about %s, with nothing left out.",
                             row->calls[OUTCOME_WAITING], duration_brief(merged_in_ms).text)
               : sentence_of("%s", MERGE_ADVICE);
}

static struct sentence advise_pause(struct console *console, const struct prompt *prompt)
{
    (void)prompt;
    return sentence_of(
        "Queued calls wait it out, though a bearer token lasts only an hour. Relayed calls "
        "wait for %s (hold), then get a 429.",
        duration_exact(console->snapshot.config->gateway.hold_ms).text);
}

static struct sentence advise_throttle(struct console *console, const struct prompt *prompt)
{
    const struct row *row = snapshot_find(&console->snapshot, &prompt->target);
    const int64_t waiting = row ? row->calls[OUTCOME_WAITING] : 0;
    struct control control;
    if (!draft_control(prompt, &control, &(struct error){0}))
        return sentence_of("%" PRId64 " waiting now.", waiting);
    const struct phrase rate = control.rate;
    const struct throttle throttle = control.throttle;
    const struct phrase excess = throttle_excess(console->snapshot.config, &prompt->target,
                                                 row ? row->charged : 0, &throttle);
    if (excess.text[0])
        return sentence_of("%s would have no effect: %s.", rate.text, excess.text);
    if (waiting) {
        const double calls_per_attempt =
            fmax(row_cache_diagnosis(console, row)->forecast.calls_per_attempt, 1);
        const double drain_ms =
            (double)forecast_drain_ms(&console->snapshot, row, &throttle) / calls_per_attempt;
        return sentence_of("At %s the %" PRId64 " waiting drain in %s, if no more come.", rate.text,
                           waiting, duration_brief(llround(drain_ms)).text);
    }
    return sentence_of("Nothing waits, so there is nothing to drain at %s.", rate.text);
}

static bool has_target(struct console *console)
{
    struct page *page = console_page(console);
    page->list.chosen = page->list.chosen || page->target.name[0];
    if (!page->target.name[0])
        console_notify(console, ROLE_WARNING, "No row is selected.");
    return page->target.name[0];
}

static void ask_control(struct console *console, enum control_action action, struct target target)
{
    static const struct {
        const char *verb, *ending;
        struct prompt_kind kind;
    } questions[CONTROL_ACTION_COUNT] = {
#define KIND(words, advice)                                                                        \
    {.label = (words), .advise = (advice), .preview = preview_control, .accept = accept_control}
        [CONTROL_PAUSE] = {"Pause", "", KIND("[when] [reason]:", advise_pause)},
        [CONTROL_THROTTLE] = {"Throttle", " to what rate",
                              KIND("rate [when] [reason]:", advise_throttle)},
        [CONTROL_MERGE] = {"Merge the backlog of", "", KIND("[when] [reason]:", advise_merge)},
#undef KIND
    };
    struct prompt *prompt = console_prompt(
        console, &questions[action].kind,
        "%s %s%s? Try for 10m, until 02:00 or at 22:00. Esc cancels.", questions[action].verb,
        console_full_name(console, &target).text, questions[action].ending);
    prompt->target = target;
    prompt->action = action;
}

void controls_ask(struct console *console, int64_t action)
{
    if (has_target(console))
        ask_control(console, (enum control_action)action, console_page(console)->target);
}

/* NULL if no other bears on the row. */
static const struct control *control_besides(const struct snapshot *snapshot, const struct row *row,
                                             const struct control *lifted)
{
    for (enum control_action action = 0; row && action < CONTROL_ACTION_COUNT; action++) {
        const struct control *control = row_control(snapshot, row, action);
        if (control && (control->action != lifted->action ||
                        !target_equals(&control->target, &lifted->target)))
            return control;
    }
    return NULL;
}

static void resume(struct console *console, const struct target *target)
{
    const struct snapshot *snapshot = &console->snapshot;
    const struct sentence name = console_full_name(console, target);
    struct control lifted;
    struct error error;
    if (!action_resume(console->model, &(struct resume_request){.target = *target}, &lifted,
                       &error)) {
        console_notify(console, ROLE_BAD, "%s", error.message);
        return;
    }
    const struct control *other =
        control_besides(snapshot, snapshot_find(snapshot, target), &lifted);
    struct sentence remaining = {""};
    if (other)
        remaining = sentence_of(" The %s on %s still %s.", control_action_name(other->action),
                                other->target.name,
                                other->action == CONTROL_MERGE ? "applies" : "holds it");
    if (lifted.id)
        console_notify(console, ROLE_GOOD, "Lifted the %s on %s.%s",
                       control_action_name(lifted.action), name.text, remaining.text);
    else
        console_notify(console, ROLE_WARNING, "%s has no control of its own.%s", name.text,
                       remaining.text);
    controls_expect_change(console);
}

static bool accept_resume(struct console *console, const struct prompt *prompt, struct error *error)
{
    (void)error;
    resume(console, &prompt->target);
    return true;
}

static void ask_resume(struct console *console, struct target target)
{
    static const struct prompt_kind kind = {
        .label = "y resumes, any other key cancels:", .yes_or_no = true, .accept = accept_resume};
    console_prompt(console, &kind, "Resume %s?", console_full_name(console, &target).text)->target =
        target;
}

/* One key resumes one row, unless it may be part of a paste. */
void controls_resume(struct console *console, int64_t unused)
{
    (void)unused;
    const struct target *target = &console_page(console)->target;
    if (!has_target(console))
        return;
    if (console->key_preceded || console->key_followed || target_kind(target) == TARGET_ALL)
        ask_resume(console, *target);
    else
        resume(console, target);
}

void controls_pause_all(struct console *console, int64_t unused)
{
    (void)unused;
    const struct target all = target_of(TARGET_ALL, "");
    for (size_t i = 0; i < console->controls.list.count; i++) {
        const struct control *control = &console->controls.list.items[i];
        if (control->action == CONTROL_PAUSE && target_equals(&control->target, &all) &&
            control->from_ms <= console_now_ms(console) + 1 &&
            control_end_ms(control) > console_now_ms(console) + 1) {
            ask_resume(console, all);
            return;
        }
    }
    ask_control(console, CONTROL_PAUSE, all);
}
