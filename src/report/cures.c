#include "report/cures.h"

/* For what no pacing would have changed; else NULL. */
static const char *cure_of(const struct ending *ending)
{
    if (ending->cause == CAUSE_GATEWAY_DOWN)
        return ending->reason == END_UNKNOWN
                   ? "Look in the system's log for why the gateway ended. Run it under a service "
                     "manager that starts it again, and alert on `chatquota status --check`."
                   : "Keep stops short, or wait for the queue to empty first. `chatquota status "
                     "--check` fails while the gateway is down.";
    if (ending->reason != END_REJECTED)
        return NULL;
    switch (ending->status) {
    case 401:
        return "Google did not accept the credential. Give the sender a new token or webhook URL.";
    case 403:
        return "Google denied permission. See that the webhook still exists, or that the app is a "
               "member of the space.";
    case 404:
        return "The space or message does not exist. Correct the sender's URL.";
    default:
        return "Google found fault with the request, or with the key in its URL. Correct what the "
               "sender posts.";
    }
}

void report_write_cures(const struct report_page *page)
{
    const struct incident *incident = page->incident;
    struct map written = {0};
    bool retry_helps = false;
    for (size_t i = 0; i < incident->endings.count; i++) {
        const struct ending *ending = &incident->endings.items[i].ending;
        const char *cure = cure_of(ending);
        retry_helps |= cure && ending->cause == CAUSE_DEAD_CALLS;
        if (!cure || map_get_text(&written, cure))
            continue;
        if (!map_count(&written))
            page_add_heading(page, "What to do");
        map_put_text(&written, cure, &written);
        page_write_prose(page, page_add(page, BLOCK_ITEM), cure);
    }
    if (retry_helps)
        page_write_prose(
            page, page_add(page, BLOCK_ITEM),
            "`chatquota queue list --dead` gives Google's words for each dead call, and "
            "`chatquota queue retry` sends them again.");
    map_clear(&written, NULL);
}
