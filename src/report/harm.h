/* What an incident did to its calls, in a manager's words. */
#pragma once

#include "report/page.h"

/* ": 33 calls ran late, ..., and nothing was lost", to end a sentence. */
void report_write_harm(const struct report_page *page, const struct incident *incident,
                       struct block *block);
