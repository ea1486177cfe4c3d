/* Three plain sentences: what happened, to whom and for how long, and what would prevent it. */
#pragma once

#include "report/page.h"

/* `remedy` is what the advice found, or empty. */
void report_write_summary(const struct report_page *page, const char *remedy, struct block *block);
