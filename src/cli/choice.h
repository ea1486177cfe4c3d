/* The stretch of history that a command is about: an incident, a range, or all of it. */
#pragma once

#include "cli/invocation.h"
#include "model/incident.h"

/* For the table of a command that takes a range. */
#define RANGE_FLAGS                                                                                \
    {.name = "from", .value = "TIME", .help = "start here, in place of an incident"},              \
    {                                                                                              \
        .name = "to", .value = "TIME", .help = "end here, in place of an incident"                 \
    }

struct choice {
    struct span span;
    struct target target;            /* "all" unless --target is given */
    int64_t recorded_ms;             /* the newest instant that is completely recorded */
    const struct incident *incident; /* NULL for a range */
    struct incidents incidents;
};

/* Reads the INCIDENT operand, or --from and --to, and any --target. Release the choice whatever the
 * result. */
enum exit_status choice_read(const struct invocation *invocation, struct model *model,
                             struct choice *choice, struct error *error);
void choice_release(struct choice *choice);

/* "2026-03-01 14:00:00 to 14:10:19", in local time. */
struct phrase choice_times(const struct choice *choice);
