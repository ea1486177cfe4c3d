#include "console/views/panels.h"

#include "console/state/row_cache.h"
#include "console/ui/widgets.h"
#include "console/views/row_columns.h"

enum {
    NAME_WIDTH = 32,
    FIGURES_WIDTH = 20,
    WIDEST_GAUGE = 45,
};

static const char *gap_remark(const struct snapshot *snapshot)
{
    return snapshot->silent ? SILENT_GATEWAY
                            : "No gateway is recording, so what apps try to send is not known.";
}

/* `f` acts on the selected row, so another row must be selected first. */
static void draw_main_share(struct console *console, const struct row *row, bool is_selected,
                            int indent, struct area *area)
{
    const struct backlog_share *share = area->height ? row_cache_main_share(console, row) : NULL;
    if (!share || !share->sender.text[0])
        return;
    struct pen pen = area_next_line(area);
    pen_take(&pen, indent);
    area_wrap(area, pen, ROLE_PLAIN,
              sentence_of("%d%% from %s; %s", share->percent, share->sender.text,
                          is_selected ? "f to act on it" : "select this row, then f")
                  .text);
}

/* With a heading, the first finding follows it and the others are indented. */
static bool draw_findings(struct console *console, const struct row *row, const char *heading,
                          struct area *area)
{
    const struct diagnosis *diagnosis = row_cache_diagnosis(console, row);
    const bool is_selected = !heading || row == list_selection(&console_page(console)->list);
    const int indent = heading ? WRAP_INDENT : 1;
    bool any = false;
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++) {
        if (!diagnosis->findings[finding].text[0])
            continue;
        struct pen pen = area_next_line(area);
        if (heading && !any)
            pen_text(&pen, row->state > STATE_SENDING ? state_role(row->state) : ROLE_STRONG,
                     " %s: ", heading);
        else
            pen_take(&pen, indent);
        area_wrap(area, pen, ROLE_PLAIN, diagnosis->findings[finding].text);
        if (finding == FINDING_HELD)
            draw_main_share(console, row, is_selected, indent, area);
        any = true;
    }
    return any;
}

void panel_draw_findings(struct console *console, const struct row *row, struct area *area)
{
    if (!draw_findings(console, row, NULL, area))
        draw_remark(area,
                    console->snapshot.gap ? gap_remark(&console->snapshot) : "Nothing is held up.");
}

static bool has_failures(const struct row *row)
{
    return row->backlogged || row->http_429_per_min || row->faults_per_min || row->failed_per_min ||
           row->muted_per_min || row->calls[OUTCOME_DEAD];
}

void panel_draw_why(struct console *console, const struct page *page, struct area area)
{
    const struct list *list = &page->list;
    const struct row *selected = list_selection(list);
    draw_rule(&area, "Why");
    if (console->snapshot.silent) {
        /* What the rows say is out of date, and this is the one thing to act on. */
        draw_remark(&area, SILENT_GATEWAY);
        return;
    }
    struct area first = area;
    const bool told = selected && draw_findings(console, selected, row_heading(selected), &area);
    /* The first line is always of the row that the keys act on. */
    area_take_top(&area, selected && !told);
    bool any = false;

    /* A project's failure is mostly that of its spaces, which then need not be told twice. */
    bool spaces_told = false;
    for (enum target_kind kind = TARGET_SPACE; kind > TARGET_ALL && !spaces_told; kind--) {
        for (size_t i = 0; i < list->entries.count && area.height > 0; i++) {
            const struct row *row = list->entries.items[i].item;
            if (!has_failures(row) || target_kind(&row->subject.target) != kind)
                continue;
            spaces_told = true;
            if (row != selected)
                any |= draw_findings(console, row, row_heading(row), &area);
        }
    }
    if (!told && !any)
        draw_remark(&first, console->snapshot.gap ? gap_remark(&console->snapshot)
                            : page->filter[0]     ? "None of these is held up."
                                                  : "Nothing is held up.");
    else if (!told && selected)
        draw_remark(&first, sentence_of("%s: not held up", row_heading(selected)).text);
}

int panel_why_height(struct area area)
{
    return area.height < 10 ? 0 : clamp_int(area.height / 4 + 1, 4, 9);
}

static void draw_use(const struct quota_use *use, struct pen pen)
{
    struct pen name = pen_take(&pen, NAME_WIDTH);
    pen_text(&name, ROLE_PLAIN, " %s", quota_info(use->quota)->name);
    struct pen gauge = pen_take(&pen, clamp_int(pen_room(&pen) - FIGURES_WIDTH, 0, WIDEST_GAUGE));
    draw_gauge(&gauge, quota_use_share(use));
    pen_text(&pen, ROLE_PLAIN, "  %s", quota_use_figures(use).text);
}

/* Of equals, the earlier counts as fuller. */
static size_t count_fuller(const struct quota_uses *uses, size_t index)
{
    const double own = quota_use_share(&uses->items[index]);
    size_t count = 0;
    for (size_t i = 0; i < uses->count; i++) {
        const double share = quota_use_share(&uses->items[i]);
        count += i < index ? share >= own : share > own;
    }
    return count;
}

void panel_draw_quotas(struct console *console, const struct row *row, struct area *area)
{
    const struct quota_uses *uses = row_cache_quotas(console, row);
    struct pen title = draw_rule(area, "Quotas");
    pen_text(&title, ROLE_FAINT, "of %s ", row->subject.target.name);
    if (!uses->count)
        draw_remark(area, "It has used none of its own. A webhook counts only against its space.");

    /* If not all fit, the fullest are shown. */
    const size_t shown = (size_t)min_i64((int64_t)uses->count, area->height);
    if (shown < uses->count)
        pen_right(&title, ROLE_FAINT, " the fullest %zu of %zu ", shown, uses->count);
    for (size_t i = 0; i < uses->count; i++)
        if (count_fuller(uses, i) < shown)
            draw_use(&uses->items[i], area_next_line(area));
}
