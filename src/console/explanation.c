#include "console/explanation.h"

#include "console/closeup.h"
#include "console/row_list.h"
#include "console/widgets.h"

#define NO_GATEWAY "No gateway is recording, so what apps try to send is not known."

/* With a heading, the first finding follows it and the others are indented. */
static bool draw_findings(struct console *console, const struct row *row, const char *heading,
                          struct area *area)
{
    const struct diagnosis *diagnosis = closeup_diagnosis(console, row);
    bool any = false;
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++) {
        if (!diagnosis->findings[finding].text[0])
            continue;
        struct pen pen = area_next_line(area);
        if (heading && !any)
            pen_text(&pen, row->state > STATE_SENDING ? state_role(row->state) : ROLE_STRONG,
                     " %s: ", heading);
        else
            pen_take(&pen, heading ? WRAP_INDENT : 1);
        area_wrap(area, pen, ROLE_PLAIN, diagnosis->findings[finding].text);
        any = true;
    }
    return any;
}

void explanation_draw(struct console *console, const struct row *row, struct area *area)
{
    if (!draw_findings(console, row, NULL, area))
        draw_remark(area, console->snapshot.gap ? NO_GATEWAY : "Nothing is held up.");
}

static bool has_failures(const struct row *row)
{
    return row->backlogged || row->http_429_per_min || row->calls[OUTCOME_DEAD];
}

void explanation_draw_panel(struct console *console, const struct page *page, struct area area)
{
    const struct list *list = &page->list;
    const struct row *selected = row_list_focus(page);
    draw_rule(&area, "Why");
    bool any = selected && draw_findings(console, selected, row_heading(selected), &area);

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
    if (!any)
        draw_remark(&area, console->snapshot.gap ? NO_GATEWAY
                           : page->filter[0]     ? "None of these is held up."
                                                 : "Nothing is held up.");
}

int explanation_panel_height(struct area area)
{
    return area.height < 10 ? 0 : clamp_int(area.height / 4 + 1, 4, 9);
}
