/* The traffic of the spaces or projects that were hit, as a bar for each stretch of time. */
#pragma once

#include "report/page.h"

void report_write_chart(const struct report_page *page);
