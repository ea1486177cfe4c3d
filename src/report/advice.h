/* What would have helped with an incident: what-ifs where pacing matters, else cures. */
#pragma once

#include "report/page.h"

/* `remedy` gets one sentence, for block_say, on what helps most; it stays empty if nothing does. */
bool report_write_advice(const struct report_page *page, struct sentence *remedy,
                         struct error *error);
