/* One space or project, or the totals, up close. */
#include "model/detail.h"
#include "base/timestamp.h"
#include "console/state/row_cache.h"
#include "console/ui/widgets.h"
#include "console/views/chart.h"
#include "console/views/panels.h"
#include "console/views/row_columns.h"
#include "console/views/views.h"

#include <inttypes.h>

enum {
    /* From this width, the facts stand beside the attempts. */
    TWO_COLUMNS_WIDTH = 160,
    FACTS_WIDTH = 84,
    MIN_ATTEMPT_LINES = 3,
    MIN_CHART_HEIGHT = 6,
    TALLEST_CHART = 22,
};

static struct phrase brief_ms(int64_t duration_ms)
{
    return duration_ms < MS_PER_S ? phrase_of("%" PRId64 "ms", duration_ms)
                                  : duration_brief(duration_ms);
}

static void draw_time(struct console *console, struct pen *pen, const void *item)
{
    const int64_t sent_ms = ((const struct recent_attempt *)item)->attempt.sent_ms;
    (void)console;
    pen_text(pen, ROLE_PLAIN, "%s", timestamp_local(sent_ms, "%T").text);
}

COUNT_COLUMN(call, struct recent_attempt, call_id, ROLE_PLAIN)
COUNT_COLUMN(try, struct recent_attempt, attempt.number, ROLE_PLAIN)

static void draw_wait(struct console *console, struct pen *pen, const void *item)
{
    const bool known = !console->snapshot.present.record.from_logs;
    pen_right(pen, ROLE_PLAIN, "%s",
              known ? brief_ms(((const struct recent_attempt *)item)->wait_ms).text : "-");
}

static void draw_latency(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const int64_t latency_ms = ((const struct recent_attempt *)item)->attempt.latency_ms;
    pen_right(pen, ROLE_PLAIN, "%s", latency_ms < 0 ? "-" : brief_ms(latency_ms).text);
}

static const char *short_title(const struct console *console, const struct target *target)
{
    return !target->name[0]                        ? "no space"
           : target_kind(target) == TARGET_PROJECT ? target_bare_name(target)
                                                   : console_title(console, target);
}

static void draw_other(struct console *console, struct pen *pen, const void *item)
{
    pen_text(pen, ROLE_PLAIN, "%s",
             short_title(console, &((const struct recent_attempt *)item)->other));
}

static void draw_result(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct recent_attempt *recent = item;
    const int32_t status = recent->attempt.status;
    pen_text(pen,
             status < 0          ? ROLE_FAINT
             : status / 100 == 2 ? ROLE_GOOD
                                 : ROLE_BAD,
             "%s", recent->story.text);
}

static const struct column columns[] = {
    {"SENT", 8, 0, 0, false, draw_time, NULL, 0},
    {"CALL", 7, 9, 1, true, draw_call, NULL, 0},
    {"TRY", 3, 0, 1, true, draw_try, NULL, 0},
    {"WAITED", 6, 0, 1, true, draw_wait, NULL, 0},
    {"TOOK", 6, 0, 1, true, draw_latency, NULL, 0},
    {"WITH", 14, 20, 2, false, draw_other, NULL, 0},
    {"RESULT", 30, 400, 0, false, draw_result, NULL, 0},
    {NULL},
};

static void load(struct console *console, struct page *page)
{
    struct detail *detail = page->data;
    const struct row *row = snapshot_find(&console->snapshot, &page->target);
    if (row)
        detail_read(console->model, &console->snapshot, row, chart_span_ms(console), detail);
    for (size_t i = 0; row && i < detail->attempts.count; i++) {
        const struct recent_attempt *recent = &detail->attempts.items[i];
        list_add(
            &page->list,
            list_key_of(
                phrase_of("%" PRId64 " %" PRId64, recent->call_id, recent->attempt.sent_ms).text),
            recent);
    }
    list_settle(&page->list);
}

static void draw_title(struct console *console, const struct row *row, struct area *area)
{
    struct pen pen = draw_rule(area, console_full_name(console, &row->subject.target).text);
    draw_row_state(console, &pen, row);
    pen_text(&pen, ROLE_PLAIN, " ");
    /* What went wrong comes first, so that a narrow screen does not leave it out. */
    const struct {
        int64_t count;
        const char *name;
    } counts[] = {{row->calls[OUTCOME_FAILED], "failed"},
                  {row->calls[OUTCOME_DEAD], "dead"},
                  {row->calls[OUTCOME_DROPPED], "dropped"},
                  {row->calls[OUTCOME_DELIVERED], "delivered"},
                  {row->http_429, "rate-limited"}};
    const char *lead = " in all:";
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (!counts[i].count)
            continue;
        if (!pen_whole(&pen, ROLE_FAINT, "%s %" PRId64 " %s", lead, counts[i].count,
                       counts[i].name))
            break;
        lead = ",";
    }
    pen_text(&pen, ROLE_PLAIN, " ");
}

static struct pen begin_fact(struct area *area, const char *name)
{
    struct pen pen = area_next_line(area);
    pen_text(&pen, ROLE_FAINT, " %-8s", name);
    return pen;
}

static void draw_ladder(const struct ladder *ladder, struct area *area)
{
    if (!ladder->next_max_ms)
        return;
    struct pen pen = begin_fact(area, "backoff");
    for (size_t i = ladder->count; i-- > 0;)
        pen_text(&pen, i ? ROLE_PLAIN : ROLE_BAD, "#%d %s → ", (int)ladder->rungs[i].number,
                 duration_brief(ladder->rungs[i].duration_ms).text);
    pen_text(&pen, ROLE_PLAIN, "next %s", duration_exact(ladder->next_min_ms).text);
    if (ladder->next_max_ms > ladder->next_min_ms)
        pen_text(&pen, ROLE_PLAIN, "-%s", duration_exact(ladder->next_max_ms).text);
}

static void draw_spread(struct pen *pen, const struct spread *spread)
{
    for (size_t i = 0; spread->count && i < PERCENTILE_COUNT; i++) {
        pen_text(pen, ROLE_FAINT, "p%d ", detail_percentiles[i]);
        pen_text(pen, ROLE_PLAIN, "%s ", brief_ms(spread->percentiles_ms[i]).text);
    }
    pen_text(pen, ROLE_FAINT, spread->count ? "  " : "-   ");
}

static void draw_usages(struct console *console, const struct row *row, const struct detail *detail,
                        struct area *area)
{
    const bool of_space = target_kind(&row->subject.target) == TARGET_SPACE;
    const size_t count = (size_t)min_i64((int64_t)detail->usages.count, area->height);
    for (size_t i = 0; i < count; i++) {
        const struct usage *usage = &detail->usages.items[i];
        struct pen pen = begin_fact(area, i ? "" : of_space ? "used by" : "calls");
        if (i + 1 == count && count < detail->usages.count)
            pen_right(&pen, ROLE_FAINT, " +%zu more ", detail->usages.count - count);
        pen_text(&pen, ROLE_PLAIN, "%3.0f%% ",
                 100.0 * (double)usage->count / (double)detail->usage_total);
        pen_text(&pen, ROLE_STRONG, "%s ", short_title(console, &usage->other));
        if (usage->sender.text[0])
            pen_text(&pen, ROLE_STRONG, "at %s ", usage->sender.text);
        pen_text(&pen, ROLE_PLAIN, "%s", usage->method);
        if (of_space)
            pen_whole(&pen, ROLE_FAINT, "  %s", count_of(usage->count, "call").text);
    }
}

static void draw_facts(struct console *console, const struct row *row, const struct detail *detail,
                       int max_usages, struct area *area)
{
    draw_ladder(&detail->ladder, area);
    struct pen pen = begin_fact(area, "latency");
    draw_spread(&pen, &detail->latency);
    pen_text(&pen, ROLE_FAINT, "wait ");
    draw_spread(&pen, &detail->wait);
    struct area usages =
        area_take_top(area, (int)min_i64((int64_t)detail->usages.count, max_usages));
    draw_usages(console, row, detail, &usages);
}

static void draw(struct console *console, struct page *page, struct area area)
{
    const struct detail *detail = page->data;
    const struct row *row = snapshot_find(&console->snapshot, &page->target);
    if (!row) {
        draw_rule(&area, console_full_name(console, &page->target).text);
        draw_remark(&area, "It had no calls in the hour before this instant.");
        return;
    }
    const int height = area.height;
    draw_title(console, row, &area);
    /* A fixed height, so that the chart stays put as the words change. */
    struct area words = area_take_top(&area, height < 24 ? 2 : 4);
    panel_draw_findings(console, row, &words);
    const int chart_height = clamp_int(height / 2, MIN_CHART_HEIGHT, TALLEST_CHART);
    if (area.height > chart_height + MIN_ATTEMPT_LINES)
        chart_draw(console, row, area_take_top(&area, chart_height));

    const int quotas = (int)row_cache_quotas(console, row)->count;
    if (area.width >= TWO_COLUMNS_WIDTH) {
        struct area facts = area_take_left(&area, FACTS_WIDTH);
        area_take_left(&area, 2);
        if (quotas)
            panel_draw_quotas(console, row, &facts);
        draw_rule(&facts, phrase_of("Over its last %s",
                                    count_of((int64_t)detail->attempts.count, "attempt").text)
                              .text);
        draw_facts(console, row, detail, facts.height, &facts);
    } else {
        if (quotas && area.height > quotas + 4 * MIN_ATTEMPT_LINES)
            panel_draw_quotas(console, row, &area);
        draw_facts(console, row, detail, clamp_int(area.height / 3, 1, height), &area);
    }
    console_draw_page_table(console, page, columns, &area, "No attempts in this time.");
}

static void aim(const struct console *console, struct page *page, const void *item)
{
    (void)console;
    page->call_id = item ? ((const struct recent_attempt *)item)->call_id : 0;
}

static void release(void *detail)
{
    detail_release(detail);
}

const struct view view_detail = {
    .name = "Detail",
    .context = ON_TARGET | CAN_ZOOM,
    .data_size = sizeof(struct detail),
    .load = load,
    .draw = draw,
    .aim = aim,
    .open = console_open_call,
    .release = release,
};
