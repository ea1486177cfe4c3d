/* Rate limits, faults and dead calls that belong together, found in the record. */
#pragma once

#include "base/clock.h"
#include "chat/outcome.h"
#include "model/model.h"

enum {
    /* Replay, what-if, reports and exports take in this much on either side. */
    INCIDENT_MARGIN_MS = 5 * MS_PER_MINUTE,
};

/* Both ends are included. */
struct span {
    int64_t from_ms, to_ms;
};

/* What an incident did to one space or project, or in all. */
struct impact {
    struct target target;
    int64_t http_429;
    int64_t faults; /* attempts that failed in any other way */
    int64_t dead;
};

struct impacts {
    ARRAY(struct impact) list; /* the worst hit first */
};

struct incident {
    struct phrase id; /* the second of its start in UTC: "20260301-140500" */
    int64_t start_ms, end_ms;
    bool ongoing; /* a gateway runs, and more may still join it */
    enum cause cause;
    struct impact total;
    struct impacts spaces, projects;
    int64_t peak_per_min; /* 429s, faults and deaths in its worst minute */
    int64_t peak_ms;      /* when that minute began */
    char summary[320];    /* not yet made inert */
};

/* Start it as {0}. */
struct incidents {
    ARRAY(struct incident) list; /* oldest first */
    int64_t settled_ms;          /* those that began before this will not change */
};

/*
 * Brings the list up to date. The first call reads an index of the failed attempts; later ones
 * read only what is recent. Pointers into the list do not outlast it.
 */
bool incidents_refresh(struct model *model, struct incidents *incidents, struct error *error);
void incidents_release(struct incidents *incidents);

/* By its id, or "last". NULL, with the error set, if there is none. */
const struct incident *incidents_find(const struct incidents *incidents, const char *id,
                                      struct error *error);
/* The incident with its margins, as far as the history reaches. */
struct span incident_span(const struct incident *incident, const struct present *present);
