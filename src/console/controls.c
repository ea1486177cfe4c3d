#include "console/controls.h"

#include "actions/controls.h"
#include "console/orders.h"
#include "console/state/row_cache.h"
#include "model/control_effect.h"
#include "model/like_texts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Free the words' flags whatever the result. The request points into the words. */
static bool read_request(const struct prompt *prompt, struct prompt_words *words,
                         struct control_request *request, struct error *error)
{
    static const struct flag match = {.name = "match"};
    const struct prompt_syntax syntax = {.flags = control_flags[prompt->action],
                                         .has_operand = prompt->action == CONTROL_THROTTLE,
                                         .number_flag = "for",
                                         .rest_flag = "reason"};
    const bool read = prompt_words_read(prompt->typed, &syntax, words, error);
    *request = (struct control_request){prompt->action, prompt->target, words->operand,
                                        prompt->sender.text[0] ? prompt->sender.text : NULL,
                                        &words->flags};
    if (prompt->pattern[0] && !flags_value(&words->flags, "match"))
        *ARRAY_PUSH(&words->flags) = (struct given_flag){&match, prompt->pattern};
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
    console_expect_change(console);
    if (control.action == CONTROL_MUTE && !control.planned_ms)
        orders_offer_drop(console, &control);
    return true;
}

/* Empty unless the prompt aims at a sender, of whom the row's figures would say nothing. */
static struct sentence advise_on_sender(const struct prompt *prompt, const char *effect)
{
    struct control control;
    if (!draft_control(prompt, &control, &(struct error){0}))
        sender_filter_parse(prompt->sender.text, &control.sender, &(struct error){0});
    if (!control.sender.text[0])
        return (struct sentence){""};
    return sentence_of("%s %s; other senders are not.",
                       control.sender.is_range ? "Every sender at that address is"
                                               : "Only this sender is",
                       effect);
}

static struct sentence advise_mute(struct console *console, const struct prompt *prompt)
{
    (void)console;
    const struct sentence whom = advise_on_sender(prompt, "muted");
    return sentence_of("%s%s%s", whom.text, whom.text[0] ? " " : "", MUTE_ADVICE);
}

static struct sentence advise_merge(struct console *console, const struct prompt *prompt)
{
    const struct sentence whom = advise_on_sender(prompt, "merged");
    if (whom.text[0])
        return sentence_of("%s %s", whom.text, MERGE_ADVICE);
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
    const struct sentence whom = advise_on_sender(prompt, "paused");
    return sentence_of(
        "%s%sQueued calls wait it out, though a bearer token lasts only an hour. Relayed calls "
        "wait for %s (hold), then get a 429. Type except-urgent to let pages through.",
        whom.text, whom.text[0] ? " " : "",
        duration_exact(console->snapshot.config->gateway.hold_ms).text);
}

static struct sentence advise_throttle(struct console *console, const struct prompt *prompt)
{
    const struct row *row = snapshot_find(&console->snapshot, &prompt->target);
    const int64_t waiting = row ? row->calls[OUTCOME_WAITING] : 0;
    const struct sentence whom = advise_on_sender(prompt, "slowed");
    struct control control;
    if (!draft_control(prompt, &control, &(struct error){0}))
        return whom.text[0] ? whom : sentence_of("%" PRId64 " waiting now.", waiting);
    const struct phrase rate = control.rate;
    const struct throttle throttle = control.throttle;
    const struct phrase excess = throttle_excess(console->snapshot.config, &prompt->target,
                                                 row ? row->charged : 0, &throttle);
    if (excess.text[0])
        return sentence_of("%s would have no effect: %s.", rate.text, excess.text);
    if (whom.text[0])
        return whom;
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

/* "cron in ops (spaces/AAAA)", or the target alone if the sender is empty. */
static struct sentence name_of(const struct console *console, const struct target *target,
                               const char *sender)
{
    return sentence_of("%s%s%s", sender, *sender ? " in " : "",
                       console_full_name(console, target).text);
}

/* If not, tells the operator why. */
static bool can_aim(struct console *console)
{
    const struct page *page = console_page(console);
    if (!console_has_target(console))
        return false;
    const bool is_unknown = page->has_sender && !sender_is_known(page->sender.text);
    if (is_unknown)
        console_notify(console, ROLE_WARNING,
                       "The record does not say who this is, so no control can aim at it.");
    return !is_unknown;
}

static struct prompt *ask_control(struct console *console, enum control_action action,
                                  struct target target, struct phrase sender, bool of_texts)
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
        [CONTROL_MUTE] = {"Mute", "", KIND("[match REGEX] [when] [reason]:", advise_mute)},
        [CONTROL_MERGE] = {"Merge the backlog of", "", KIND("[when] [reason]:", advise_merge)},
#undef KIND
    };
    struct prompt *prompt = console_prompt(
        console, &questions[action].kind,
        "%s %s%s%s? Try for 10m, until 02:00 or at 22:00. Esc cancels.", questions[action].verb,
        !of_texts        ? ""
        : sender.text[0] ? "texts like this from "
                         : "texts like this in ",
        name_of(console, &target, sender.text).text, questions[action].ending);
    prompt->target = target;
    prompt->sender = sender;
    prompt->action = action;
    return prompt;
}

static bool find_pattern(struct console *console, int64_t call_id, char pattern[MUTE_PATTERN_SIZE])
{
    struct store *store = model_store(console->model);
    struct error error;
    store_begin_read(store);
    const bool found = like_texts_pattern(store, call_id, pattern, &error);
    if (store_end(store, &error) && found)
        return true;
    console_notify(console, ROLE_WARNING, "%s M on a space or a sender takes match REGEX.",
                   error.message);
    return false;
}

void controls_ask(struct console *console, int64_t action)
{
    const struct page *page = console_page(console);
    char pattern[MUTE_PATTERN_SIZE] = "";
    if (!can_aim(console) ||
        (page->like_call_id && !find_pattern(console, page->like_call_id, pattern)))
        return;
    struct prompt *prompt =
        ask_control(console, (enum control_action)action, page->target, page->sender, *pattern);
    TEXT_COPY(prompt->pattern, pattern);
}

static bool is_in_force(const struct console *console, const struct control *control)
{
    const int64_t now_ms = console_now_ms(console) + 1;
    return control->from_ms <= now_ms && control_end_ms(control) > now_ms;
}

static bool is_set_on(const struct control *control, const struct target *target,
                      const char *sender)
{
    return target_equals(&control->target, target) && strcasecmp(control->sender.text, sender) == 0;
}

/* Whether the control bears on the sender in the target or, with no sender, on the target's row. */
static bool bears_on(const struct console *console, const struct control *control,
                     const struct target *target, const char *sender)
{
    if (control->sender.text[0])
        return *sender ? control_aims_at(control, target, sender)
                       : target_equals(&control->target, target);
    const struct row *row = snapshot_find(&console->snapshot, target);
    const struct control *holding =
        row ? row_control(&console->snapshot, row, control->action) : NULL;
    return (holding && holding->id == control->id) || target_equals(&control->target, target) ||
           target_kind(&control->target) == TARGET_ALL;
}

/* Tells of the first control that bears on the row besides those just lifted, if any does. */
static struct sentence tell_remaining(const struct console *console, const struct target *target,
                                      const char *sender, const struct control *lifted)
{
    const struct control *first = NULL;
    for (size_t i = 0; i < console->controls.list.count; i++) {
        const struct control *control = &console->controls.list.items[i];
        const bool was_lifted =
            lifted->id && control->action == lifted->action && is_set_on(control, target, sender);
        if (!was_lifted && is_in_force(console, control) &&
            bears_on(console, control, target, sender) &&
            (!first || control->action < first->action))
            first = control;
    }
    if (!first)
        return (struct sentence){""};
    const bool is_of_a_sender = first->sender.text[0] && !*sender;
    return sentence_of(" The %s on %s still %s.", control_action_name(first->action),
                       sender_within(&first->sender, first->target.name).text,
                       is_of_a_sender                  ? "applies; f goes to that sender"
                       : first->action >= CONTROL_MUTE ? "applies"
                                                       : "holds it");
}

static void resume(struct console *console, const struct target *target, const char *sender)
{
    const struct resume_request request = {.target = *target, .sender = *sender ? sender : NULL};
    const struct sentence name = name_of(console, target, sender);
    struct control lifted;
    struct error error;
    if (!action_resume(console->model, &request, &lifted, &error)) {
        console_notify(console, ROLE_BAD, "%s", error.message);
        return;
    }
    const struct sentence remaining = tell_remaining(console, target, sender, &lifted);
    if (lifted.id)
        console_notify(console, ROLE_GOOD, "Lifted the %s on %s.%s",
                       control_action_name(lifted.action), name.text, remaining.text);
    else
        console_notify(console, ROLE_WARNING, "%s has no control of its own.%s", name.text,
                       remaining.text);
    console_expect_change(console);
}

static bool accept_resume(struct console *console, const struct prompt *prompt, struct error *error)
{
    (void)error;
    resume(console, &prompt->target, prompt->sender.text);
    return true;
}

static void ask_resume(struct console *console, const struct target *target, const char *sender)
{
    static const struct prompt_kind kind = {
        .label = "y resumes, any other key cancels:", .yes_or_no = true, .accept = accept_resume};
    struct prompt *prompt =
        console_prompt(console, &kind, "Resume %s?", name_of(console, target, sender).text);
    prompt->target = *target;
    TEXT_COPY(prompt->sender.text, sender);
}

/* The first to lift of the controls that name the page's sender; of equals, the page's very own. */
static const struct control *control_to_lift(const struct console *console, const struct page *page)
{
    const struct control *first = NULL;
    for (size_t i = 0; i < console->controls.list.count; i++) {
        const struct control *control = &console->controls.list.items[i];
        if (!is_in_force(console, control) ||
            !control_aims_at(control, &page->target, page->sender.text))
            continue;
        if (!first || control->action < first->action ||
            (control->action == first->action &&
             is_set_on(control, &page->target, page->sender.text)))
            first = control;
    }
    return first;
}

/* One key resumes one row. It asks first if it may be part of a paste, or would reach further. */
void controls_resume(struct console *console, int64_t unused)
{
    (void)unused;
    const struct page *page = console_page(console);
    const char *sender = page->sender.text;
    if (!can_aim(console))
        return;
    const struct control *control = *sender ? control_to_lift(console, page) : NULL;
    if (*sender && !control)
        console_notify(console, ROLE_WARNING, "%s has no control of its own.%s",
                       name_of(console, &page->target, sender).text,
                       tell_remaining(console, &page->target, sender, &(struct control){0}).text);
    else if (control && !is_set_on(control, &page->target, sender))
        ask_resume(console, &control->target, control->sender.text);
    else if (console->key_preceded || console->key_followed ||
             (target_kind(&page->target) == TARGET_ALL && !*sender))
        ask_resume(console, &page->target, sender);
    else
        resume(console, &page->target, sender);
}

void controls_pause_all(struct console *console, int64_t unused)
{
    (void)unused;
    const struct target all = target_of(TARGET_ALL, "");
    for (size_t i = 0; i < console->controls.list.count; i++) {
        const struct control *control = &console->controls.list.items[i];
        if (control->action == CONTROL_PAUSE && is_set_on(control, &all, "") &&
            is_in_force(console, control)) {
            ask_resume(console, &all, "");
            return;
        }
    }
    ask_control(console, CONTROL_PAUSE, all, (struct phrase){""}, false);
}
