#pragma once

#include "report/page.h"

/* Says why backlogs could not merge, and what their senders could change. Gives one such change, as
 * a sentence; or NULL. */
const char *report_write_unmerged(const struct report_page *page);
