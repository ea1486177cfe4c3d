/* --time-format: strptime's formats, with a fraction allowed after the seconds. */
#pragma once

#include "base/timestamp.h"

/* Fails for a format that strptime cannot follow, or that lacks the day or the time of day. */
bool time_format_check(const char *format, struct error *error);
/*
 * Reads the start of the text by a checked format, and gives what follows, or NULL. Sets `zone` to
 * where the text may name its zone, if the format has a place for a name.
 */
const char *time_format_scan(const char *format, const char *text, struct written_time *time,
                             const char **zone);
