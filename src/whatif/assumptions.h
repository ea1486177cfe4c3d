/* Says in words what a what-if changed and what it took for granted. */
#pragma once

#include "whatif/whatif.h"

enum {
    ASSUMED_LATENCY_MS = 100,
    /* Logs round latency or leave it out, and a network with no jitter would flatter the pacing. */
    ASSUMED_JITTER_MS = 20,
};

struct rerun_facts {
    int64_t earlier;             /* calls that were waiting already at the start */
    const struct config *quotas; /* of the model of Google */
    size_t controls;             /* taken over from the record */
    int64_t unfinished;          /* still waiting where the record ends */
    int64_t dropped;             /* by operators, while they waited */
    bool has_latency;
    bool coarse_times; /* a log gave them only to the minute */
};

void assumptions_list(const struct whatif_question *question, const struct rerun_facts *facts,
                      struct whatif *whatif);
