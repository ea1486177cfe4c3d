#include "console/header.h"

#include "base/timestamp.h"
#include "console/navigation.h"
#include "console/state/row_cache.h"
#include "console/ui/widgets.h"
#include "console/views/chart.h"
#include "console/views/row_columns.h"
#include "model/control_effect.h"

#include <inttypes.h>

enum {
    /* Lower screens have only the first line of the header. */
    MIN_FULL_HEIGHT = 10,
    ROOMY_HEIGHT = 36,
    /* What the totals need beside their three sparklines. */
    TOTALS_WIDTH = 56,
    WIDEST_SPARKLINE = 30,
    /* For "+12 more". */
    MORE_WIDTH = 10,
    /* A long host name is cut to make room for the remark on controls, but no further than this. */
    NARROWEST_HOST = 16,
};

static void draw_live(const struct console *console, struct pen *pen)
{
    const struct snapshot *snapshot = &console->snapshot;
    const struct run *run = &snapshot->run;
    if (snapshot->running) {
        pen_badge(pen, ROLE_GOOD, "LIVE");
        pen_text(pen, ROLE_STRONG, " %s", timestamp_local(snapshot->at_ms, "%T").text);
        if (disk_is_nearly_full(snapshot->present.room))
            pen_whole(pen, ROLE_BAD, "  disk nearly full: calls turned away");
        const struct phrase warning = record_clock_warning(&snapshot->present.record);
        if (warning.text[0])
            pen_whole(pen, ROLE_BAD, "  %s", warning.text);
        return;
    }
    pen_badge(pen, ROLE_BAD, "STALE");
    if (run->started_ms)
        pen_text(pen, ROLE_BAD, " since %s", time_seen_from(run->seen_ms, snapshot->at_ms).text);
    pen_whole(pen, ROLE_PLAIN, "  %s",
              !run->started_ms         ? "no gateway has run"
              : snapshot->present.hung ? "gateway silent"
              : run->stopped           ? "gateway stopped"
                                       : "gateway died");
}

static void draw_replay(const struct console *console, struct pen *pen)
{
    static const char *const origins[] = {[ORIGIN_GATEWAY] = "",
                                          [ORIGIN_IMPORT] = "imported",
                                          [ORIGIN_EXPORT] = "exported",
                                          [ORIGIN_WHATIF] = "simulated"};
    const struct snapshot *snapshot = &console->snapshot;
    const struct playback *playback = &console->playback;
    pen_badge(pen, ROLE_WARNING, "REPLAY");
    pen_text(pen, ROLE_STRONG, " %s", timestamp_local(console_now_ms(console), "%F %T").text);
    pen_text(pen, playback->playing ? ROLE_GOOD : ROLE_PLAIN, "  %s %gx",
             playback->playing ? "playing" : "stopped", playback->speed);
    if (snapshot->gap)
        pen_whole(pen, ROLE_BAD, "  gateway down");
    else
        pen_whole(pen, ROLE_FAINT, "  %s", origins[snapshot->present.record.origin]);
}

/* A standby has controls of its own, so the operator must see which gateway this is. */
static void draw_host(const char *host, struct pen *pen, int reserved_width)
{
    if (!host[0] || !pen_whole(pen, ROLE_FAINT, " on "))
        return;
    const int widest = (int)max_i64(pen_room(pen) - reserved_width, NARROWEST_HOST);
    struct pen name = pen_take(pen, (int)min_i64((int64_t)text_width(host), widest));
    pen_text(&name, ROLE_STRONG, "%s", host);
}

static void draw_uptime(const struct snapshot *snapshot, struct pen *pen)
{
    const struct run *run = &snapshot->run;
    const int64_t up_ms = snapshot->at_ms - run->started_ms;
    pen_whole(pen, ROLE_FAINT, "  gateway up %s",
              up_ms < 10 * MS_PER_S ? duration_exact(up_ms - up_ms % MS_PER_S).text
                                    : duration_brief(up_ms).text);
    pen_whole(pen, ROLE_FAINT, " at %s ", run->url.text);
}

static void draw_mode(const struct console *console, struct pen pen)
{
    pen_fill(&pen, GROUND_BAND);
    pen_text(&pen, ROLE_ACCENT, " chatquota ");
    if (console->demo) {
        pen_badge(&pen, ROLE_ACCENT, "DEMO");
        pen_take(&pen, 1);
    }
    (console->playback.on ? draw_replay : draw_live)(console, &pen);

    const char *off = console->playback.on ? "controls off"
                      : console->read_only ? "read-only: controls off"
                      : console->demo      ? "demo traffic: nothing reaches Google"
                                           : "";
    const int off_width = (int)strlen(off) + 2;
    if (!console->playback.on && !console->demo)
        draw_host(console->snapshot.present.host.text, &pen, off_width);
    if (off_width <= pen_room(&pen))
        pen_right(&pen, console->demo ? ROLE_FAINT : ROLE_WARNING, " %s ", off);
    if (!console->playback.on && console->snapshot.running)
        draw_uptime(&console->snapshot, &pen);
}

static void draw_totals(struct console *console, struct pen pen)
{
    const struct row *totals = &console->snapshot.totals;
    const struct {
        const char *name, *unit;
        int64_t count;
        enum measure measure;
        enum role role;
    } figures[] = {
        {"sent", "/min", totals->attempts_per_min, MEASURE_SENT, ROLE_GOOD},
        {"429s", "/min", totals->http_429_per_min, MEASURE_429, ROLE_BAD},
        {"waiting", "", totals->calls[OUTCOME_WAITING], MEASURE_WAITING, ROLE_WARNING},
    };
    const struct phrase failed = totals->failed_per_min
                                     ? phrase_of("  failed %" PRId64 "/min", totals->failed_per_min)
                                     : phrase_of("%s", "");
    const struct phrase muted = totals->muted_per_min
                                    ? phrase_of("  muted %" PRId64 "/min", totals->muted_per_min)
                                    : phrase_of("%s", "");
    const int extra_width = (int)(strlen(failed.text) + strlen(muted.text));
    const int spark_width =
        clamp_int((pen_room(&pen) - TOTALS_WIDTH - extra_width) / 3, 0, WIDEST_SPARKLINE);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        pen_text(&pen, ROLE_FAINT, " %s ", figures[i].name);
        /* While no gateway runs, silence is not a rate of zero. */
        const struct phrase figure =
            console->snapshot.gap && figures[i].unit[0] && !figures[i].count
                ? phrase_of("-")
                : phrase_of("%" PRId64 "%s", figures[i].count, figures[i].unit);
        pen_text(&pen, figures[i].count ? figures[i].role : ROLE_PLAIN, "%-*s ",
                 3 + (int)strlen(figures[i].unit), figure.text);
        struct pen spark = pen_take(&pen, spark_width);
        draw_sparkline(&spark, figures[i].role, row_cache_last_minute(console, totals, spark_width),
                       figures[i].measure, 0);
        pen_take(&pen, 1);
    }
    const int64_t dead = totals->calls[OUTCOME_DEAD];
    pen_text(&pen, ROLE_FAINT, " dead ");
    pen_text(&pen, dead ? ROLE_BAD : ROLE_PLAIN, "%" PRId64, dead);
    pen_text(&pen, ROLE_BAD, "%s", failed.text);
    pen_text(&pen, ROLE_CONTROL, "%s", muted.text);
    pen_whole(&pen, ROLE_FAINT,
              "   in all: %" PRId64 " delivered, %" PRId64 " failed, %" PRId64 " rate-limited",
              totals->calls[OUTCOME_DELIVERED], totals->calls[OUTCOME_FAILED], totals->http_429);
}

/* One that was lifted still shows until the gateway has let go of it. */
static bool is_shown(const struct control *control, int64_t now_ms)
{
    return control_end_ms(control) > now_ms ||
           (control->until_ms > now_ms && control->lifted_by.text[0] &&
            control->lift_taken_ms > now_ms);
}

static bool has_no_effect(const struct console *console, const struct control *control)
{
    if (control->action != CONTROL_THROTTLE)
        return false;
    const struct row *row = snapshot_find(&console->snapshot, &control->target);
    return throttle_excess(console->snapshot.config, &control->target, row ? row->charged : 0,
                           &control->throttle)
        .text[0];
}

/* Gives false, having drawn nothing, unless all of it fits or it is the first. */
static bool draw_control(const struct console *console, struct pen *pen,
                         const struct control *control, bool first)
{
    const int64_t now_ms = console_now_ms(console);
    const struct sentence whom =
        sender_within(&control->sender, console_title(console, &control->target));
    const char *title = whom.text;
    const bool planned = control->from_ms > now_ms && control->planned_ms;
    const struct phrase action = planned
                                     ? phrase_of("will %s", control_action_name(control->action))
                                     : phrase_of("%s", control_state_name(control->action));
    const char *verb = action.text;
    const char *pending = control->lifted_ms <= now_ms ? " (resume pending)"
                          : control->taken_ms > now_ms ? " (pending)"
                                                       : "";
    struct phrase terms = phrase_of("%s%s", control->rate.text[0] ? " " : "", control->rate.text);
    if (control_exception(control)[0])
        terms = phrase_of("%s", control_exception(control));
    if (has_no_effect(console, control))
        terms = phrase_of("%s (no effect)", terms.text);
    if (planned)
        terms = phrase_of("%s at %s", terms.text, time_in_column(control->from_ms, now_ms).text);
    else if (control->until_ms < NEVER)
        terms =
            phrase_of("%s %s left", terms.text, duration_brief(control->until_ms - now_ms).text);

    const int fixed = (int)(strlen(verb) + strlen(terms.text) + strlen(pending)) + 3;
    if (!first && fixed + (int)text_width(title) > pen_room(pen))
        return false;
    pen_text(pen, ROLE_CONTROL, " %s ", verb);
    struct pen name = pen_take(pen, (int)min_i64((int64_t)text_width(title),
                                                 pen_room(pen) + (int)strlen(verb) + 3 - fixed));
    pen_text(&name, ROLE_STRONG, "%s", title);
    pen_text(pen, ROLE_PLAIN, "%s", terms.text);
    pen_text(pen, ROLE_WARNING, "%s", pending);
    pen_take(pen, 1);
    return true;
}

static void draw_controls(struct console *console, struct pen pen)
{
    const struct controls *controls = &console->controls;
    const int64_t urgent = urgent_to_show(&console->snapshot, &console->snapshot.totals);
    if (urgent)
        pen_badge(&pen, ROLE_BAD, phrase_of("%" PRId64 " URGENT WAITING", urgent).text);
    struct pen more = pen_take_end(&pen, controls->list.count > 1 ? MORE_WIDTH : 0);
    const int64_t now_ms = console_now_ms(console);
    size_t drawn = 0, hidden = 0;
    /* Those in force come first: those on everything, then the newest. */
    for (int rank = 0; rank <= TARGET_KIND_COUNT; rank++) {
        for (size_t i = 0; i < controls->list.count; i++) {
            const bool of_planned = rank == TARGET_KIND_COUNT;
            const struct control *control =
                &controls->list.items[of_planned ? i : controls->list.count - 1 - i];
            const bool planned = control->planned_ms && control->from_ms > now_ms;
            if (is_shown(control, now_ms) &&
                rank == (planned ? TARGET_KIND_COUNT : (int)target_kind(&control->target)))
                *(draw_control(console, &pen, control, !drawn) ? &drawn : &hidden) += 1;
        }
    }
    if (hidden)
        pen_right(&more, ROLE_CONTROL, "+%zu more ", hidden);
    if (!drawn)
        pen_text(&pen, ROLE_FAINT, " no pause or throttle");
}

static int tabs_width(const struct console *console)
{
    int width = 0;
    for (enum view_id id = 0; id < TAB_COUNT; id++)
        width += (int)(strlen(" 1 ") + strlen(console->pages[id].view->name));
    return width + 1;
}

/* Where room is short, the tabs close up; then all but the open tab give up their names. */
static void draw_tabs(struct console *console, struct pen pen)
{
    const struct page *page = console_page(console);
    const struct sentence filter = sentence_of("%s%s", page->filter[0] ? " /" : "", page->filter);
    const struct phrase sort = page->sort
                                   ? phrase_of(" by %s", page->view->columns[page->sort - 1].title)
                                   : (struct phrase){""};
    const int spare = pen_room(&pen) - tabs_width(console) - (int)text_width(filter.text);
    for (enum view_id id = 0; id < TAB_COUNT; id++) {
        struct pen tab = pen;
        const char *name = console->pages[id].view->name;
        if (id == console->open[0]) {
            pen_badge(&pen, ROLE_ACCENT, phrase_of("%u %s", id + 1, name).text);
        } else {
            pen_text(&pen, ROLE_ACCENT, " %u", id + 1);
            if (spare >= 0)
                pen_text(&pen, ROLE_PLAIN, " %s%s", name, spare >= TAB_COUNT - 1 ? " " : "");
        }
        tab.end = pen.x;
        console_add_hotspot(console, tab, navigate_to_tab, id);
    }
    pen_text(&pen, ROLE_WARNING, "%s", filter.text);
    pen_whole(&pen, ROLE_FAINT, "%s", sort.text);
}

void header_draw(struct console *console, struct area *area)
{
    const int height = area->height;
    draw_mode(console, area_next_line(area));
    if (height < MIN_FULL_HEIGHT)
        return;
    area_take_top(area, height >= ROOMY_HEIGHT);
    draw_totals(console, area_next_line(area));
    draw_controls(console, area_next_line(area));
    area_take_top(area, height >= ROOMY_HEIGHT);
    draw_tabs(console, area_next_line(area));
}
