/* Runs recorded calls through the core again, under other settings, and compares the two. */
#pragma once

#include "whatif/assumptions.h"
#include "whatif/figures.h"

struct whatif_question {
    struct span span;                /* the calls accepted in it */
    const struct timeline *timeline; /* of the span */
    const struct controls *extra;    /* to try, in place of like ones on their targets */
    struct store *output;            /* to record the run in, inside a write transaction; or NULL */
    const struct target *target;     /* all calls run, but only these are counted; NULL for all */
};

/* Start it as {0}. */
struct whatif {
    struct comparison comparison;
    bool from_logs; /* so the recorded waits are not known */
    struct obstacles obstacles;
    struct sentences changes; /* what was tried: "quota.space_writes = 2/s" */
    struct sentences assumptions;
};

/* Refuses a tried setting that could make no difference to the answer. */
bool whatif_check_setting(const struct timeline *timeline, const char *name, struct error *error);
bool whatif_run(struct model *model, const struct whatif_question *question, struct whatif *whatif,
                struct error *error);
void whatif_release(struct whatif *whatif);

/*
 * Adds a control that lasts throughout. `tried` needs its target, action, and any sender, rate's
 * text or exception. Fails on a repeat, or a rate that means nothing.
 */
bool whatif_add_control(struct controls *extra, const struct control *tried, struct error *error);
bool whatif_add_throttle(struct controls *extra, const struct target *target, const char *rate,
                         struct error *error);
bool whatif_add_merge(struct controls *extra, const struct target *target, struct error *error);
