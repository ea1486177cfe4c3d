/* Importing the logs that a command's operands name, for `import` and `replay`. */
#pragma once

#include "cli/invocation.h"
#include "store/db/store.h"

/* clang-format off */
#define LOG_FLAGS \
    {.name = "field", .value = "FIELD=NAME", \
     .help = "a log's name for a field, such as time or url" REPEATABLE}, \
    {.name = "date-order", .value = "dmy|mdy", .help = "how a log means a date like 01/03/2026"}, \
    {.name = "pattern", .value = "REGEX", \
     .help = "named groups that find time, url and status in a line"}, \
    {.name = "time-format", .value = "FORMAT", .help = "how a log writes times, as for strptime"}
/* clang-format on */

/*
 * Prints what each log held. On success `*store` is the database at `db_path`, for
 * the caller to close. On failure the database is as it was, or not there.
 */
enum exit_status log_import(const struct invocation *invocation, const char *db_path,
                            struct store **store, struct error *error);
