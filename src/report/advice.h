/* What would have helped with an incident: what-ifs where pacing matters, else cures. */
#pragma once

#include "report/page.h"

bool report_write_advice(const struct report_page *page, struct error *error);
