#include "console/controls.h"

#include "actions/controls.h"
#include "console/state/row_cache.h"
#include "model/control_effect.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    HURRY_MS = 1200,
};

void controls_expect_change(struct console *console)
{
    console->snapshot_is_due = true;
    console->hurry_until_ms = console->steady_ms + HURRY_MS;
}

/* What was typed at a prompt, cut into words. */
struct prompt_answer {
    char words[sizeof((struct prompt){0}).typed];
    struct control_request request;
};

static char *cut_word(char **rest)
{
    char *word = strsep(rest, " ");
    *rest = *rest ? *rest + strspn(*rest, " ") : word + strlen(word);
    return word;
}

/* Reads "[RATE] [DURATION] [REASON]". A word that begins with a digit must be a duration. */
static bool read_answer(const struct prompt *prompt, enum control_action action,
                        struct prompt_answer *answer, struct error *error)
{
    struct control_request *request = &answer->request;
    *request = (struct control_request){.action = action, .target = prompt->target};
    TEXT_COPY(answer->words, prompt->typed);
    char *rest = answer->words + strspn(answer->words, " ");
    if (action == CONTROL_THROTTLE)
        request->rate = cut_word(&rest);
    if (isdigit((unsigned char)*rest)) {
        if (!duration_parse(cut_word(&rest), &request->duration_ms, error))
            return false;
        if (!request->duration_ms)
            return FAIL(error, "a duration must be above zero; leave it out for until resumed");
    }
    request->reason = rest;
    return action_check_request(request, error);
}

static bool set_control(struct console *console, const struct prompt *prompt,
                        enum control_action action, struct error *error)
{
    struct prompt_answer answer;
    struct control control;
    if (!read_answer(prompt, action, &answer, error) ||
        !action_set(console->model, &answer.request, &control, error))
        return false;
    static const char *const verbs[CONTROL_ACTION_COUNT] = {"Paused", "Throttled", "Merging"};
    console_notify(console, ROLE_CONTROL, "%s %s%s%s %s.%s", verbs[action],
                   console_full_name(console, &prompt->target).text,
                   control.rate.text[0] ? " to " : "", control.rate.text,
                   control_term(&control).text,
                   console->snapshot.running        ? ""
                   : console->snapshot.present.hung ? " The gateway has not taken it yet."
                                                    : " No gateway is running to take it yet.");
    controls_expect_change(console);
    return true;
}

static bool accept_pause(struct console *console, const struct prompt *prompt, struct error *error)
{
    return set_control(console, prompt, CONTROL_PAUSE, error);
}

static bool accept_throttle(struct console *console, const struct prompt *prompt,
                            struct error *error)
{
    return set_control(console, prompt, CONTROL_THROTTLE, error);
}

static bool accept_merge(struct console *console, const struct prompt *prompt, struct error *error)
{
    return set_control(console, prompt, CONTROL_MERGE, error);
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
    struct phrase rate = {""};
    struct throttle throttle;
    struct error unfinished;
    if (sscanf(prompt->typed, "%63s", rate.text) != 1 ||
        !throttle_parse(rate.text, &throttle, &unfinished))
        return sentence_of("Type a rate, such as 10/min, 0.5/s or 50%%. %" PRId64 " waiting now.",
                           waiting);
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

static void ask_pause(struct console *console, struct target target)
{
    static const struct prompt_kind pause = {
        .label = "[duration] [reason]:", .advise = advise_pause, .accept = accept_pause};
    console_prompt(console, &pause, "Pause %s? A bare Enter: until resumed. Esc cancels.",
                   console_full_name(console, &target).text)
        ->target = target;
}

void controls_pause(struct console *console, int64_t unused)
{
    (void)unused;
    if (has_target(console))
        ask_pause(console, console_page(console)->target);
}

void controls_throttle(struct console *console, int64_t unused)
{
    (void)unused;
    static const struct prompt_kind throttle = {
        .label = "rate [duration] [reason]:", .advise = advise_throttle, .accept = accept_throttle};
    if (has_target(console))
        console_prompt(console, &throttle, "Throttle %s to what rate? Esc cancels.",
                       console_full_name(console, &console_page(console)->target).text);
}

void controls_merge(struct console *console, int64_t unused)
{
    (void)unused;
    static const struct prompt_kind merge = {
        .label = "[duration] [reason]:", .advise = advise_merge, .accept = accept_merge};
    if (has_target(console))
        console_prompt(console, &merge,
                       "Merge the backlog of %s? A bare Enter: until resumed. Esc cancels.",
                       console_full_name(console, &console_page(console)->target).text);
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
    if (!action_resume(console->model, target, NULL, &lifted, &error)) {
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
    ask_pause(console, all);
}
