/* What the Senders view holds, and the key that leads to it. */
#pragma once

#include "console/state/state.h"

struct sender_list {
    struct target target; /* whose senders are listed while the page is narrowed */
    struct senders senders;
};

/* The space or project whose senders are listed, or all. */
struct target sender_list_target(const struct console *console);
/* From the shown page's target to its senders. Takes no argument. */
console_action sender_list_show_target;
