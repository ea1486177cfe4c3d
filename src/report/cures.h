/* What to do about failures that no pacing would have changed. */
#pragma once

#include "report/page.h"

void report_write_cures(const struct report_page *page);
