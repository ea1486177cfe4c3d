/* Times in logs, which may end with a zone's abbreviation. */
#pragma once

#include "base/timestamp.h"

/* As timestamp_scan. An abbreviation that may mean several zones is passed over, and gives none. */
const char *log_time_scan(struct time_reader *reader, const char *text, struct written_time *time);
