#include "console/state/replay.h"

#include "base/timestamp.h"
#include "console/ui/widgets.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* By then the sample that shows an incident's first failure has been taken. */
    INTO_INCIDENT_MS = 2 * SAMPLE_STEP_MS,
};

void replay_go_to(struct console *console, int64_t at_ms)
{
    if (!console->playback.on)
        playback_start(&console->playback, at_ms, 0);
    console->playback.position_ms = (double)at_ms;
    console->snapshot_is_due = true;
}

void replay_enter(struct console *console, int64_t unused)
{
    (void)unused;
    replay_go_to(console, console->snapshot.at_ms);
    console_notify(console, ROLE_PLAIN,
                   "Stopped at the present. ← and < go back, g to a time, N to the last incident.");
}

void replay_leave(struct console *console, int64_t unused)
{
    (void)unused;
    console->playback = (struct playback){0};
    console->snapshot_is_due = true;
}

void replay_play_or_stop(struct console *console, int64_t unused)
{
    (void)unused;
    console->playback.playing = !console->playback.playing;
    console->snapshot_is_due = true;
}

void replay_step(struct console *console, int64_t steps)
{
    const int64_t step_ms = llround(fmax(console->playback.speed * MS_PER_S, SAMPLE_STEP_MS));
    replay_go_to(console, playback_at_ms(&console->playback) + steps * step_ms);
}

void replay_shift_speed(struct console *console, int64_t direction)
{
    playback_shift_speed(&console->playback, direction);
    console->snapshot_is_due = true;
}

static bool read_time(struct console *console, const struct prompt *prompt, int64_t *at_ms,
                      struct error *error)
{
    static const struct flag flags[] = {
        {.name = "at", .value = "TIME", .help = "go there, such as 14:05 or -10m"}, {0}};
    static const struct prompt_syntax syntax = {.flags = flags, .rest_flag = "at"};
    const struct present *present = &console->snapshot.present;
    struct prompt_words words;
    const bool read = prompt_words_read(prompt->typed, &syntax, &words, error) &&
                      (words.rest[0] || FAIL(error, "Type a time.")) &&
                      timestamp_parse(words.rest, present->now_ms, at_ms, error);
    free(words.flags.items);
    if (!read)
        return false;
    /* The history's ends are shown to the second, and may be typed so. */
    return (*at_ms > present->record.history_from_ms - MS_PER_S &&
            *at_ms <= present->now_ms + 2 * MS_PER_S) ||
           FAIL(error, "%s is outside the history, which runs from %s to %s",
                timestamp_local(*at_ms, "%F %T").text,
                timestamp_local(present->record.history_from_ms, "%F %T").text,
                timestamp_local(present->at_ms, "%F %T").text);
}

static bool preview_time(struct console *console, const struct prompt *prompt, struct error *words)
{
    int64_t at_ms;
    if (!read_time(console, prompt, &at_ms, words))
        return false;
    error_set(words, "Enter will go to %s.", timestamp_local(at_ms, "%F %T").text);
    return true;
}

static bool accept_time(struct console *console, const struct prompt *prompt, struct error *error)
{
    int64_t at_ms;
    if (!read_time(console, prompt, &at_ms, error))
        return false;
    replay_go_to(console, at_ms);
    return true;
}

void replay_ask_time(struct console *console, int64_t unused)
{
    (void)unused;
    static const struct prompt_kind time = {
        .label = "time:", .preview = preview_time, .accept = accept_time};
    console_prompt(console, &time, "Go to 14:05[:30], 2026-03-01 14:05, or -10m from the end.");
}

bool replay_find_incidents(struct console *console)
{
    struct error error;
    const bool found = incidents_refresh(console->model, &console->incidents, &error);
    if (!found)
        console_notify(console, ROLE_BAD, "%s", error.message);
    return found;
}

static int64_t opening_ms(const struct console *console, const struct incident *incident)
{
    return min_i64(incident->start_ms + INTO_INCIDENT_MS, console->snapshot.present.at_ms);
}

void replay_go_to_start_of(struct console *console, const struct incident *incident)
{
    replay_go_to(console, opening_ms(console, incident));
    console_notify(console, ROLE_PLAIN, "Incident %s: %s", incident->id.text, incident->summary);
}

void replay_go_to_incident(struct console *console, int64_t direction)
{
    if (!replay_find_incidents(console))
        return;
    const size_t count = console->incidents.list.count;
    for (size_t i = 0; i < count; i++) {
        const struct incident *incident =
            &console->incidents.list.items[direction > 0 ? i : count - 1 - i];
        if ((opening_ms(console, incident) - playback_at_ms(&console->playback)) * direction > 0) {
            replay_go_to_start_of(console, incident);
            return;
        }
    }
    console_notify(console, ROLE_WARNING, "There is no %s incident.%s",
                   direction > 0 ? "later" : "earlier",
                   count && direction > 0 ? " N goes to earlier ones." : "");
}
