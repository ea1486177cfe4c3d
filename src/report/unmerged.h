#pragma once

#include "report/page.h"

/* Says why backlogs could not merge, and what their senders could change. Gives whether any did. */
bool report_write_unmerged(const struct report_page *page);
