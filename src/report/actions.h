/* What operators did, in time order. */
#pragma once

#include "report/page.h"

void report_write_actions(const struct report_page *page);
