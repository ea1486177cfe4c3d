/* Finds the simplest limits that would have let through, and refused, what was seen. */
#pragma once

#include "whatif/evidence.h"

/* Rising. */
struct instants {
    int64_t *items;
    size_t count, capacity;
};

/* The reads or the writes of one space or project. */
struct track {
    struct target target;
    bool writes;
    enum quota_scope said;
    struct instants passed_ms;
    struct instants refused_ms; /* by rate limits that no known quota explains */
    struct instants faults_ms;
};

void fit_obstacles(const struct track *track, struct obstacles *obstacles);
