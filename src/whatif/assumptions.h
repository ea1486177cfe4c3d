/* Puts into words what a what-if changed, and what it took for granted. */
#pragma once

#include "store/controls.h"
#include "whatif/evidence.h"
#include "whatif/figures.h"

enum {
    ASSUMED_LATENCY_MS = 100,
    /* Logs round latency or leave it out, and a network with no jitter would flatter the pacing. */
    ASSUMED_JITTER_MS = 20,
    ASSUMED_TEXT_BYTES = 200,
};

/* Not yet made inert. */
struct sentences {
    char **items;
    size_t count, capacity;
};

struct rerun_facts {
    struct span span;
    const struct timeline *timeline;
    const struct obstacles *obstacles;
    const struct comparison *comparison;
    const struct config *quotas; /* of the model of Google */
    struct phrase version;       /* of the gateway that made the record; empty for a log */
    int64_t earlier;             /* calls that were waiting already at the start */
    size_t controls;             /* taken over from the record */
    int64_t unfinished;          /* still waiting where the record ends */
    int64_t dropped;             /* by operators, while they waited */
    int64_t muted, newly_muted;  /* as recorded, and by a mute that is tried */
    int64_t failed;              /* relayed calls, in the simulation */
    int64_t urgent, threaded;
    int64_t sized, unsized; /* messages whose size the record has, and lacks */
    bool merged;            /* the simulation merged some calls */
    bool from_logs;
    bool has_latency;
    bool coarse_times; /* a log gave times only to the minute */
};

void assumptions_list(const struct rerun_facts *facts, struct sentences *list);
void assumptions_list_changes(const struct timeline *timeline, const struct controls *extra,
                              struct sentences *list);
void sentences_release(struct sentences *list);
