/* Why a row is held up, and for how long, in words that the console and `status` share. */
#pragma once

#include "model/forecast.h"
#include "model/wording.h"

#define SILENT_GATEWAY "The gateway runs but cannot record. Look at its log and the disk."

/* In the order in which they are told. */
enum finding {
    FINDING_HELD,         /* "12 waiting, oldest 11s, clear in 33s: held by its backoff" */
    FINDING_REST,         /* "21 other calls, clear in 8s", if a sender's control holds only some */
    FINDING_URGENT_WAITS, /* "1 urgent call waiting, oldest 40s" */
    FINDING_SENDER,       /* "409 calls held by the pause on cron in ops (by ann)" */
    FINDING_BEHIND,   /* "call 9 from ci waits behind call 7 of its conversation, held by ..." */
    FINDING_MUTED,    /* "120 calls muted in the last minute" */
    FINDING_UNMERGED, /* "cannot merge: each has its own thread" */
    FINDING_URGENT,   /* "an urgent call went first, after 0.4s" */
    FINDING_DIED,     /* "12 calls died in the last minute: rejected by Google (403)" */
    FINDING_FAILED,   /* the same for relayed calls */
    FINDING_429S,     /* "429s at 7/min: the space's quota was full" */
    FINDING_LEARNED,  /* a learned limit that does not hold it at the moment */
    FINDING_CONTROL,  /* likewise, a control */
    FINDING_DEAD,
    FINDING_COUNT,
};

/* Any of the words may be empty. None has been made inert. */
struct diagnosis {
    struct forecast forecast;
    struct phrase prospect;        /* "clear in 33s", "growing" */
    struct sentence blocker;       /* "its space_writes quota (1/s)", "a pause on all (by ...)" */
    struct sentence brief_blocker; /* "its quota", "the pause on all" */
    struct sentence findings[FINDING_COUNT];
};

/* Costs a few queries, so ask only for rows that are shown. Needs a transaction. */
void diagnose(struct model *model, const struct snapshot *snapshot, const struct row *row,
              struct diagnosis *diagnosis);
