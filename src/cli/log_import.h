/* Importing the logs that a command's operands name, for `import` and `replay`. */
#pragma once

#include "cli/invocation.h"
#include "store/db/store.h"

#define DATE_ORDER_FLAG                                                                            \
    {                                                                                              \
        .name = "date-order", .value = "dmy|mdy", .help = "how a log means a date like 01/03/2026" \
    }

#define FIELD_FLAG                                                                                 \
    {                                                                                              \
        .name = "field", .value = "FIELD=NAME",                                                    \
        .help = "a log's name for a field, such as time or url" REPEATABLE                         \
    }

/*
 * Prints what each log held. On success `*store` is the database at `db_path`, for
 * the caller to close. On failure the database is as it was, or not there.
 */
enum exit_status log_import(const struct invocation *invocation, const char *db_path,
                            struct store **store, struct error *error);
