/* Times in logs, which may end with a zone's abbreviation, or be in the operator's format. */
#pragma once

#include "base/timestamp.h"

/* Start it as {.usual.order = ..., .format = ...}. */
struct log_times {
    struct time_reader usual;
    const char *format; /* of --time-format, which takes the place of the usual forms; or NULL */
};

/* As timestamp_scan. An abbreviation that may mean several zones is passed over, and gives none. */
const char *log_time_scan(struct log_times *times, const char *text, struct written_time *time);
