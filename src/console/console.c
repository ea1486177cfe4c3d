/* The loop: take a snapshot when one is due, draw, and wait for a key or the next frame. */
#include "console/console.h"

#include "console/screen.h"

enum {
    CALM_MS = 1000,
    /* In a stopped replay only the end of the timeline moves. */
    STOPPED_MS = 4000,
    /* The rate at which timers count down. Most such frames reuse the snapshot. */
    LIVELY_MS = 100,
};

/* The time from one snapshot to the next. */
static int64_t snapshot_period_ms(const struct console *console)
{
    if (console->steady_ms < console->hurry_until_ms)
        return LIVELY_MS;
    if (console->playback.playing)
        return console->playback.speed > 1 ? 2 * LIVELY_MS : SAMPLE_STEP_MS;
    if (console->playback.on)
        return STOPPED_MS;
    return console->counting_down ? SAMPLE_STEP_MS : CALM_MS;
}

/* The transaction ends before anything is sent, since a slow terminal can block for long. */
static bool show_frame(struct console *console, struct terminal *terminal, struct error *error)
{
    const int64_t steady_ms = clock_steady_us() / US_PER_MS;
    playback_advance(&console->playback, steady_ms - console->steady_ms);
    console->steady_ms = steady_ms;

    struct store *store = model_store(console->model);
    struct pen cursor = {0};
    store_begin_read(store);
    const bool due =
        console->snapshot_is_due || steady_ms - console->taken_ms >= snapshot_period_ms(console);
    const bool taken = !due || screen_take_snapshot(console, error);
    if (taken)
        cursor = screen_draw(console, terminal_begin_frame(terminal));
    if (!store_end(store, error) || !taken)
        return false;
    /* So whatever is typed in answer to a frame is no part of the burst that led to it. */
    if (!console->key_followed)
        terminal_end_frame(cursor);
    return true;
}

static int64_t time_to_next_frame_ms(const struct console *console)
{
    const bool moving = console->playback.on ? console->playback.playing : console->counting_down;
    const int64_t snapshot_ms = console->taken_ms + snapshot_period_ms(console);
    const int64_t next_ms = console->page_is_due ? 0
                            : moving ? min_i64(snapshot_ms, console->steady_ms + LIVELY_MS)
                                     : snapshot_ms;
    /* However slow a frame is, the console leaves the gateway some of the processor. */
    return max_i64(next_ms - clock_steady_us() / US_PER_MS, LIVELY_MS / 4);
}

bool console_check_terminal(struct error *error)
{
    return terminal_check(error);
}

bool console_run(struct model *model, const struct console_options *options, struct error *error)
{
    store_begin_read(model_store(model));
    const bool finished = model_present(model).record.origin != ORIGIN_GATEWAY;
    struct terminal *terminal = store_end(model_store(model), error) ? terminal_open(error) : NULL;
    if (!terminal)
        return false;

    struct console *console =
        screen_new(model, !options->read_only ? NULL
                          : options->replay   ? "it was started to replay"
                                              : "it was started with --read-only");
    console->demo = options->demo;
    if (options->replay || finished)
        playback_start(&console->playback, options->at_ms, options->speed);
    bool shown = true;
    while (!console->quitting && (shown = show_frame(console, terminal, error)))
        screen_handle(console, terminal_read(terminal, time_to_next_frame_ms(console)));
    screen_free(console);
    terminal_close(terminal);
    return shown;
}
