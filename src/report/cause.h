/* An incident's cause, and what in the record points to it. */
#pragma once

#include "report/page.h"

void report_write_cause(const struct report_page *page);
