/* The cause of an incident, or of each in a range, and what in the record points to it. */
#pragma once

#include "report/page.h"

void report_write_cause(const struct report_page *page);
