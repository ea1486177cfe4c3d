#include "console/views/row_list.h"

#include "console/ui/widgets.h"

#include <stdlib.h>

enum {
    RANKS_LAST_MS = 3000,
    NARROWEST_NAME = 10,
    WIDEST_NAME = 32,
    /* What the columns that show at 80 need beside the name. */
    BESIDE_NAME = 64,
};

static int64_t steady_rank(const struct page *page, const struct row *row)
{
    struct row_list *rows = page->data;
    int64_t *rank = map_get_text(&rows->ranks, row->subject.target.name);
    if (!rank) {
        const int64_t fresh =
            page->sort ? row_columns[page->sort - 1].rank(row) : row_severity(row);
        rank = mem_copy(&fresh, sizeof fresh);
        map_put_text(&rows->ranks, row->subject.target.name, rank);
    }
    return *rank;
}

static bool is_named(const struct row *row, const char *text)
{
    return strcasecmp(row_title(row), text) == 0 || strcmp(row->subject.target.name, text) == 0 ||
           strcmp(target_bare_name(&row->subject.target), text) == 0;
}

static bool matches(const struct snapshot *snapshot, const struct row *row, const char *filter)
{
    return strcasestr(row->subject.target.name, filter) || strcasestr(row_title(row), filter) ||
           strcasecmp(row_state_word(snapshot, row), filter) == 0;
}

static int compare_entries(const void *a, const void *b)
{
    const struct list_entry *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank > second->rank ? -1 : 1;
    const struct row *one = first->item, *other = second->item;
    const int by_title = strcmp(row_title(one), row_title(other));
    return by_title ? by_title : strcmp(one->subject.target.name, other->subject.target.name);
}

static void add_rows(const struct snapshot *snapshot, struct page *page, const struct row *items,
                     size_t count)
{
    struct list *list = &page->list;
    const size_t first = list->entries.count;
    for (const struct row *row = items; row != items + count; row++) {
        if (page->filter[0] && !matches(snapshot, row, page->filter))
            continue;
        /* A name typed in full must be the first match, even if it begins a worse row's name. */
        list_add(list, list_key_of(row->subject.target.name), row)->rank =
            page->filter[0] && is_named(row, page->filter) ? NEVER : steady_rank(page, row);
        const size_t width = row->label ? text_width(row->label) : strlen(row_heading(row));
        page->fitted_width = (int)max_i64(page->fitted_width, (int64_t)width);
    }
    if (list->entries.count > first)
        qsort(list->entries.items + first, list->entries.count - first, sizeof(struct list_entry),
              compare_entries);
}

static bool is_idle(const struct row *row)
{
    return row->state == STATE_IDLE && !row->calls[OUTCOME_DEAD] && !row_lost_per_min(row) &&
           !row->http_429_per_min && !row->faults_per_min && !row->muted_per_min &&
           !row->throttle && !row->mute && !row->merge;
}

static size_t count_idle_at_end(const struct list *list, size_t first, size_t end)
{
    size_t idle = 0;
    while (first + idle < end && is_idle(list->entries.items[end - idle - 1].item))
        idle++;
    return idle;
}

/* The first space, unless a filter fits a project better. */
static size_t first_choice(const struct page *page)
{
    const struct row_list *rows = page->data;
    const struct list *list = &page->list;
    const bool has_spaces = rows->project_count < list->entries.count;
    const bool to_spaces =
        has_spaces && (!page->filter[0] || list->entries.items[rows->project_count].rank == NEVER);
    return to_spaces ? rows->project_count : 0;
}

static void select_first(struct page *page)
{
    list_select(&page->list, (int64_t)first_choice(page));
}

void row_list_load(struct console *console, struct page *page, unsigned kinds)
{
    struct row_list *rows = page->data;
    const struct snapshot *snapshot = &console->snapshot;
    const bool stopped = console->playback.on && !console->playback.playing;
    if (stopped || rows->ranked_sort != page->sort ||
        llabs(snapshot->at_ms - rows->ranked_ms) >= RANKS_LAST_MS) {
        map_clear(&rows->ranks, free);
        rows->ranked_ms = snapshot->at_ms;
        rows->ranked_sort = page->sort;
    }

    page->fitted_width = 0;
    if (kinds & OF_PROJECTS && snapshot->projects.list.count) {
        add_rows(snapshot, page, snapshot->projects.list.items, snapshot->projects.list.count);
        add_rows(snapshot, page, &snapshot->totals, kinds == OF_PROJECTS);
    }
    rows->project_count = page->list.entries.count;
    if (kinds & OF_SPACES && snapshot->spaces.list.count)
        add_rows(snapshot, page, snapshot->spaces.list.items, snapshot->spaces.list.count);
    rows->idle_projects = count_idle_at_end(&page->list, 0, rows->project_count);
    rows->idle_spaces =
        count_idle_at_end(&page->list, rows->project_count, page->list.entries.count);

    /* If a chosen row has gone, none takes its place: the next key would hit the wrong one. */
    if (!list_find_selection(&page->list) && !page->list.chosen)
        select_first(page);
}

void row_list_draw(struct console *console, struct page *page, enum row_kind kind,
                   struct area *area)
{
    struct row_list *rows = page->data;
    struct list *list = &page->list;
    const bool spaces = kind == OF_SPACES;
    const int widest = clamp_int(area->width - BESIDE_NAME, NARROWEST_NAME, WIDEST_NAME);
    const struct table_layout table = {
        .columns = row_columns,
        .kind = kind,
        .fitted_width = clamp_int(page->fitted_width, NARROWEST_NAME, widest),
        .idle_count = spaces ? rows->idle_spaces : rows->idle_projects,
        .first = spaces ? rows->project_count : 0,
        .count = spaces ? list->entries.count - rows->project_count : rows->project_count,
        .top = spaces ? &page->top : &rows->project_top,
    };
    /* A row that nobody chose is not worth scrolling the worst out of sight for. */
    const size_t lines = (size_t)max_i64(area->height - 1, 1);
    if (!list->chosen && table.count > lines && list->cursor >= table.first + lines - 1 &&
        list->cursor < table.first + table.count)
        select_first(page);
    page->shows_clear_in = table_shows(&table, area->width, "CLEAR IN");
    console_draw_table(console, page, &table, area);
}

static void draw_welcome(const struct snapshot *snapshot, struct area area)
{
    const char *url = snapshot->run.started_ms ? snapshot->run.url.text : "http://127.0.0.1:8429";
    area_take_left(&area, 2);
    struct pen pen = area_line(area, 0);
    pen_text(&pen, ROLE_STRONG,
             snapshot->totals.accepted ? "No calls in the last hour." : "No calls yet.");
    if (!snapshot->running)
        pen_text(&pen, ROLE_WARNING, " Start the gateway with 'chatquota serve'.");
    pen = area_line(area, 2);
    pen_text(&pen, ROLE_PLAIN,
             "To point an app or a webhook at the gateway, change the start of its URL:");
    pen = area_line(area, 4);
    pen_text(&pen, ROLE_FAINT, "  from  https://chat.googleapis.com/v1/spaces/...");
    pen = area_line(area, 5);
    pen_text(&pen, ROLE_FAINT, "  to    ");
    pen_text(&pen, ROLE_ACCENT, "%s", url);
    pen_text(&pen, ROLE_FAINT, "/v1/spaces/...");
    pen = area_line(area, 7);
    pen_text(&pen, ROLE_PLAIN, "To see this screen at work first, run 'chatquota demo'.");
}

bool row_list_draw_emptiness(struct console *console, const struct page *page, struct area area)
{
    if (page->list.entries.count)
        return false;
    area_take_top(&area, 1);
    if (page->filter[0])
        draw_remark(&area, "Nothing matches the filter. Esc clears it.");
    else if (console->playback.on)
        draw_remark(&area, "No calls in the hour before this instant. Space plays; n goes to the "
                           "next incident.");
    else if (console->snapshot.projects.list.count)
        draw_remark(&area, "No call in the last hour has named a space.");
    else
        draw_welcome(&console->snapshot, area);
    return true;
}

void row_list_aim(const struct console *console, struct page *page, const void *row)
{
    (void)console;
    page->target = row ? ((const struct row *)row)->subject.target : (struct target){""};
}

void row_list_release(void *data)
{
    map_clear(&((struct row_list *)data)->ranks, free);
}
