#include "console/navigation.h"

#include "console/ui/terminal.h"
#include "console/views/chart.h"

void navigate_lines(struct console *console, int64_t lines)
{
    const size_t cursor = console_page(console)->list.cursor;
    console_select(console, cursor == NO_ENTRY ? 0 : (int64_t)cursor + lines);
}

void navigate_pages(struct console *console, int64_t pages)
{
    navigate_lines(console, pages * console->page_lines);
}

void navigate_to_tab(struct console *console, int64_t view)
{
    console_show(console, (enum view_id)view);
}

void navigate_tabs(struct console *console, int64_t tabs)
{
    navigate_to_tab(console, (console->open[0] + TAB_COUNT + tabs) % TAB_COUNT);
}

void navigate_open(struct console *console, int64_t unused)
{
    (void)unused;
    struct page *page = console_page(console);
    page->list.chosen = page->list.cursor != NO_ENTRY;
    if (page->list.chosen)
        page->view->open(console, page);
    else
        console_notify(console, ROLE_WARNING, "No row is selected.");
}

void navigate_back(struct console *console, int64_t unused)
{
    (void)unused;
    struct page *page = console_page(console);
    if (console->depth) {
        console->depth--;
    } else if (page->filter[0]) {
        page->filter[0] = '\0';
    } else if (page->narrowings) {
        page->narrowings--;
        list_forget_selection(&page->list);
    }
    console->page_is_due = true;
}

static bool accept_filter(struct console *console, const struct prompt *prompt, struct error *error)
{
    struct page *page = console_page(console);
    if (strlen(prompt->typed) >= sizeof page->filter)
        return FAIL(error, "a filter may have %d bytes", FILTER_SIZE - 1);
    TEXT_COPY(page->filter, prompt->typed);
    list_forget_selection(&page->list);
    console->page_is_due = true;
    return true;
}

void navigate_filter(struct console *console, int64_t unused)
{
    (void)unused;
    static const struct prompt_kind filter = {
        .label = "filter:", .accept = accept_filter, .eager = true};
    console_prompt(console, &filter,
                   "Show only lines with this text. Enter keeps it, Esc shows all.");
}

void navigate_sort(struct console *console, int64_t unused)
{
    (void)unused;
    struct page *page = console_page(console);
    const struct column *columns = page->view->columns;
    const struct column *now = page->sort ? &columns[page->sort - 1] : NULL;
    const struct column *next = &columns[page->sort];
    while (next->title && (!next->rank || (now && next->rank == now->rank)))
        next++;
    page->sort = next->title ? (size_t)(next - columns) + 1 : 0;
    console->page_is_due = true;
}

void navigate_zoom(struct console *console, int64_t unused)
{
    (void)unused;
    console->zoom = (console->zoom + 1) % CHART_ZOOMS;
    console->page_is_due = true;
}

void navigate_help(struct console *console, int64_t unused)
{
    if (console->open[console->depth] == VIEW_HELP)
        navigate_back(console, unused);
    else
        console_show(console, VIEW_HELP);
}

void navigate_repaint(struct console *console, int64_t unused)
{
    (void)unused;
    console->snapshot_is_due = true;
    terminal_repaint();
}

void navigate_suspend(struct console *console, int64_t unused)
{
    (void)unused;
    console->snapshot_is_due = true;
    terminal_suspend();
}

void navigate_quit(struct console *console, int64_t unused)
{
    (void)unused;
    /* The rest of a paste would go to the shell. */
    console->quitting = !console->key_followed;
}
