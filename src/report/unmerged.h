#pragma once

#include "report/page.h"

/* Says why backlogs could not merge, and what their senders could change. Gives one such change, as
 * a plain sentence that is not yet made inert; or an empty one. */
struct sentence report_write_unmerged(const struct report_page *page);
