#include "console/state/sender_list.h"

struct target sender_list_target(const struct console *console)
{
    const struct page *page = &console->pages[VIEW_SENDERS];
    const struct sender_list *list = page->data;
    return page->narrowings ? list->target : target_of(TARGET_ALL, "");
}

void sender_list_show_target(struct console *console, int64_t unused)
{
    (void)unused;
    if (!console_has_target(console))
        return;
    const struct target target = console_page(console)->target;
    struct page *page = console_show(console, VIEW_SENDERS);
    ((struct sender_list *)page->data)->target = target;
    page->narrowings = target_kind(&target) != TARGET_ALL;
    page->filter[0] = '\0';
    page->sort = 0;
    list_forget_selection(&page->list);
}
