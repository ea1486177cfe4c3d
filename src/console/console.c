/* The loop: take a snapshot when one is due, draw, and wait for a key or the next frame. */
#include "actions/actions.h"
#include "console/closeup.h"
#include "console/footer.h"
#include "console/header.h"
#include "console/keys.h"
#include "console/navigation.h"
#include "console/terminal.h"
#include "console/timeline.h"

#include <stdlib.h>

enum {
    CALM_MS = 1000,
    /* In a stopped replay only the end of the timeline moves. */
    STOPPED_MS = 4000,
    /* The rate at which timers count down. Most such frames reuse the snapshot. */
    LIVELY_MS = 100,
};

static const struct view *const views[VIEW_COUNT] = {
    &view_overview,  &view_spaces, &view_projects, &view_queue, &view_events,
    &view_incidents, &view_detail, &view_call,     &view_help,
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

static bool take_snapshot(struct console *console, struct error *error)
{
    struct snapshot *snapshot = &console->snapshot;
    int64_t at_ms = AT_LIVE;
    if (console->playback.on) {
        const struct present present = model_present(console->model);
        playback_confine(&console->playback, &present);
        at_ms = playback_at_ms(&console->playback);
    }
    closeups_clear(console);
    console->taken_ms = console->steady_ms;
    console->snapshot_is_due = false;
    console->page_is_due = true;
    if (!snapshot_skim(console->model, at_ms, snapshot, error))
        return false;
    controls_read(model_store(console->model), snapshot->at_ms, console_now_ms(console),
                  &console->controls);
    return true;
}

static struct pen draw(struct console *console, struct area screen)
{
    struct page *page = console_page(console);
    if (console->page_is_due) {
        page->list.entries.count = 0;
        page->view->load(console, page);
    }
    console->page_is_due = console->counting_down = false;
    console->hotspots.count = 0;

    struct area body = screen;
    header_draw(console, &body);
    footer_draw(console, area_take_bottom(&body, 1));
    if (console->playback.on)
        timeline_draw(console, &body);
    console->page_lines = clamp_int(body.height / 2, 1, body.height + 1);
    page->view->draw(console, page, body);
    if (page->view->aim)
        page->view->aim(page, list_selection(&page->list));

    if (console->prompt.kind)
        return prompt_draw(console, screen);
    footer_draw_notice(console, body);
    return (struct pen){0};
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
    const bool taken = !due || take_snapshot(console, error);
    if (taken)
        cursor = draw(console, terminal_begin_frame(terminal));
    if (!store_end(store, error) || !taken)
        return false;
    terminal_end_frame(cursor);
    return true;
}

static int64_t time_to_next_frame_ms(const struct console *console)
{
    const bool moving = console->playback.on ? console->playback.playing : console->counting_down;
    const int64_t snapshot_ms = console->taken_ms + snapshot_period_ms(console);
    const int64_t next_ms =
        moving ? min_i64(snapshot_ms, console->steady_ms + LIVELY_MS) : snapshot_ms;
    /* However slow a frame is, the console leaves the gateway some of the processor. */
    return max_i64(next_ms - clock_steady_us() / US_PER_MS, LIVELY_MS / 4);
}

static void click(struct console *console, int y, int x)
{
    for (size_t i = console->hotspots.count; i-- > 0;) {
        const struct hotspot spot = console->hotspots.items[i];
        if (spot.span.y == y && spot.span.x <= x && x < spot.span.end) {
            spot.act(console, spot.argument);
            return;
        }
    }
}

static void handle(struct console *console, struct input input)
{
    if (input.kind != INPUT_NONE)
        console->notice.until_ms = 0;
    if (input.kind == INPUT_END)
        console->quitting = true;
    else if (input.kind == INPUT_KEY && !(console->prompt.kind && prompt_type(console, input.key)))
        keys_press(console, input.key);
    else if (input.kind == INPUT_CLICK && !console->prompt.kind)
        click(console, input.y, input.x);
    else if (input.kind == INPUT_WHEEL && !console->prompt.kind)
        navigate_lines(console, input.lines);
}

static struct console *console_new(struct model *model, const struct console_options *options)
{
    struct console *console = mem_zeroed(sizeof *console);
    console->model = model;
    console->demo = options->demo;
    console->snapshot_is_due = true;
    console->steady_ms = clock_steady_us() / US_PER_MS;
    console->read_only = options->read_only
                             ? !FAIL(&console->why_read_only, "it was started %s",
                                     options->replay ? "to replay" : "with --read-only")
                             : !action_is_possible(model, &console->why_read_only);
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        console->pages[id] =
            (struct page){.view = views[id], .data = mem_zeroed(views[id]->data_size + 1)};
    return console;
}

static void console_free(struct console *console)
{
    for (struct page *page = console->pages; page < console->pages + VIEW_COUNT; page++) {
        if (page->view->release)
            page->view->release(page->data);
        free(page->data);
        free(page->list.entries.items);
    }
    closeups_clear(console);
    snapshot_release(&console->snapshot);
    incidents_release(&console->incidents);
    free(console->controls.list.items);
    free(console->hotspots.items);
    free(console);
}

bool console_run(struct model *model, const struct console_options *options, struct error *error)
{
    store_begin_read(model_store(model));
    const bool finished = model_present(model).record.origin != ORIGIN_GATEWAY;
    struct terminal *terminal = store_end(model_store(model), error) ? terminal_open(error) : NULL;
    if (!terminal)
        return false;

    struct console *console = console_new(model, options);
    if (options->replay || finished)
        playback_start(&console->playback, options->at_ms, options->speed);
    bool shown = true;
    while (!console->quitting && (shown = show_frame(console, terminal, error)))
        handle(console, terminal_read(terminal, time_to_next_frame_ms(console)));
    console_free(console);
    terminal_close(terminal);
    return shown;
}
