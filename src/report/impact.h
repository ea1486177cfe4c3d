/* Who was hit, how long calls waited, what was lost, and who sent it. */
#pragma once

#include "report/page.h"

void report_write_impact(const struct report_page *page);
