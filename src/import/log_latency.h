/* Latencies as logs write them, and the unit of those that state none. */
#pragma once

#include "import/log_entry.h"

enum latency_reading {
    LATENCY_IN_MS,
    LATENCY_NO_UNIT,
    LATENCY_AMBIGUOUS, /* "1.280" may be one or a thousand */
    LATENCY_UNREADABLE,
};

/* The values with no unit that one log has under one name. Start it as {0}. */
struct latency_sizes {
    double sum_of_logarithms;
    int64_t count;
    bool has_fractions;
};

enum latency_reading log_latency_read(const struct log_entry *entry, const struct log_value *value,
                                      double *latency);

void latency_sizes_add(struct latency_sizes *sizes, double latency);
/* Milliseconds in the unit that makes them as long as calls to Chat are; 0 if that is in doubt. */
double latency_sizes_unit_ms(const struct latency_sizes *sizes);
