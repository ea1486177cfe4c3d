#include "console/screen.h"

#include "actions/actions.h"
#include "console/footer.h"
#include "console/header.h"
#include "console/help.h"
#include "console/keys.h"
#include "console/navigation.h"
#include "console/state/queue.h"
#include "console/state/row_cache.h"
#include "console/views/timeline.h"
#include "console/views/views.h"

#include <stdlib.h>

static const struct view *const views[VIEW_COUNT] = {
    &view_overview, &view_spaces,  &view_projects, &view_queue, &view_events, &view_incidents,
    &view_usage,    &view_senders, &view_detail,   &view_call,  &view_help,
};

bool screen_take_snapshot(struct console *console, struct error *error)
{
    struct snapshot *snapshot = &console->snapshot;
    int64_t at_ms = AT_LIVE;
    if (console->playback.on) {
        const struct present present = model_present(console->model);
        playback_confine(&console->playback, &present);
        at_ms = playback_at_ms(&console->playback);
    }
    row_cache_clear(console);
    console->taken_ms = console->steady_ms;
    console->snapshot_is_due = false;
    console->page_is_due = true;
    if (!snapshot_skim(console->model, at_ms, snapshot, error))
        return false;
    controls_read_with_planned(model_store(console->model), snapshot->at_ms,
                               console_now_ms(console), &console->controls);
    queue_follow_order(console);
    return true;
}

struct pen screen_draw(struct console *console, struct area screen)
{
    struct page *page = console_page(console);
    if (console->page_is_due) {
        console->page_is_due = false;
        page->list.entries.count = 0;
        page->view->load(console, page);
    }
    console->counting_down = false;
    console->hotspots.list.count = 0;

    struct area body = screen;
    header_draw(console, &body);
    const struct area foot = area_take_bottom(&body, 1);
    if (console->playback.on)
        timeline_draw(console, &body);
    console->page_lines = clamp_int(body.height / 2, 1, body.height + 1);
    page->view->draw(console, page, body);
    if (page->view->aim)
        page->view->aim(console, page, list_selection(&page->list));
    footer_draw(console, foot);

    if (console->prompt.kind)
        return footer_draw_prompt(console, screen);
    footer_draw_notice(console, body);
    return (struct pen){0};
}

static void click(struct console *console, int y, int x)
{
    for (size_t i = console->hotspots.list.count; i-- > 0;) {
        const struct hotspot spot = console->hotspots.list.items[i];
        if (spot.span.y == y && spot.span.x <= x && x < spot.span.end) {
            spot.act(console, spot.argument);
            return;
        }
    }
}

void screen_handle(struct console *console, struct input input)
{
    console->key_preceded = console->key_followed;
    console->key_followed = input.followed;
    if (input.kind != INPUT_NONE)
        console->notice.until_ms = 0;
    if (input.kind == INPUT_END)
        console->quitting = true;
    else if (input.kind == INPUT_KEY && !(console->prompt.kind && footer_type(console, input.key)))
        keys_press(console, input.key);
    else if (input.kind == INPUT_PASTE)
        footer_paste(console, input.pasted);
    else if (input.kind == INPUT_CLICK && !console->prompt.kind)
        click(console, input.y, input.x);
    else if (input.kind == INPUT_WHEEL && !console->prompt.kind)
        navigate_lines(console, input.lines);
    console->prompt.in_burst = console->prompt.in_burst && input.followed;
}

struct console *screen_new(struct model *model, const char *why_read_only)
{
    struct console *console = mem_zeroed(sizeof *console);
    console->model = model;
    console->snapshot_is_due = true;
    console->steady_ms = clock_steady_us() / US_PER_MS;
    console->read_only = why_read_only ? !FAIL(&console->why_read_only, "%s", why_read_only)
                                       : !action_is_possible(model, &console->why_read_only);
    for (enum view_id id = 0; id < VIEW_COUNT; id++)
        console->pages[id] =
            (struct page){.view = views[id], .data = mem_zeroed(views[id]->data_size + 1)};
    return console;
}

void screen_free(struct console *console)
{
    for (struct page *page = console->pages; page < console->pages + VIEW_COUNT; page++) {
        if (page->view->release)
            page->view->release(page->data);
        free(page->data);
        free(page->list.entries.items);
    }
    row_cache_clear(console);
    snapshot_release(&console->snapshot);
    incidents_release(&console->incidents);
    free(console->controls.list.items);
    free(console->hotspots.list.items);
    free(console);
}
