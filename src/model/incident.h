/* Failures that belong together, found in the record. */
#pragma once

#include "base/clock.h"
#include "model/incident_account.h"

enum {
    /* Replay, what-if, reports and exports take in this much on either side. */
    INCIDENT_MARGIN_MS = 5 * MS_PER_MINUTE,
};

/* Both ends are included. */
struct span {
    int64_t from_ms, to_ms;
};

/* Start it as {0}, or with only a target. */
struct incidents {
    struct target target; /* unless empty or "all", incidents are cut down to their part in it */
    ARRAY(struct incident) list; /* oldest first */
    int64_t settled_ms;          /* those that began before this will not change */
    int64_t fresh_until_us;      /* by the steady clock */
};

/*
 * Brings the list up to date, unless that was slow and has just been done. Calls after the first
 * read only what is recent. Pointers into the list do not outlast it.
 */
bool incidents_refresh(struct model *model, struct incidents *incidents, struct error *error);
void incidents_release(struct incidents *incidents);

/* By its id, or "last". NULL, with the error set, if there is none. */
const struct incident *incidents_find(const struct incidents *incidents, const char *id,
                                      struct error *error);
/* The incident with its margins, as far as the history reaches. */
struct span incident_span(const struct incident *incident, const struct present *present);

/* The target's failures in a span as one, with no id; CAUSE_NONE if none. Needs a transaction. */
struct incident incident_of_span(struct model *model, struct span span,
                                 const struct target *target);
