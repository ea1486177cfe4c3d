/* When a row's waiting calls will have gone. */
#pragma once

#include "model/merge_obstacle.h"
#include "model/snapshot.h"

/* From the best to the worst. */
enum outlook {
    OUTLOOK_CLEAR, /* nothing waits */
    OUTLOOK_DRAINING,
    OUTLOOK_GROWING,
    OUTLOOK_UNKNOWN, /* its attempts fail, or get no answer */
    OUTLOOK_STALLED, /* paused with no end, now or before it clears; or no gateway runs */
};

struct forecast {
    enum outlook outlook;
    int64_t clear_in_ms;      /* if it is draining */
    int64_t merged_in_ms;     /* the time to clear with merging on, if that is much less; else 0 */
    double calls_per_attempt; /* above 1 while its calls are being merged */
    double calls_per_turn;    /* the same, for a sender with a backlog */
    bool mixes_senders;       /* a merged message takes the calls of several senders */
    enum merge_obstacle obstacle; /* of a backlog that is long enough to need merging */
    struct target backlog;        /* whose obstacle that is */
    /* For a space, unless it is stalled already or unknown: its wait for a pause or backoff, and
     * its pace. */
    int64_t blocked_ms;
    double attempts_per_s;
    int64_t restraint_id; /* of a sender's pause or throttle that decides the outlook; else 0 */
};

/* Needs a transaction. */
struct forecast forecast_of(struct model *model, const struct snapshot *snapshot,
                            const struct row *row);
/* The same for the `calls` that the control `restraint_id` leaves free. */
struct forecast forecast_beside(struct model *model, const struct snapshot *snapshot,
                                const struct row *row, int64_t restraint_id, int64_t calls);
/*
 * The time until `work_ms` of sending is done, if that starts in `blocked_ms` and stops for the
 * pauses that are planned on the target or on all, for every sender or for `sender`. NEVER if one
 * of those has no end.
 */
int64_t forecast_done_in_ms(const struct snapshot *snapshot, const struct target *target,
                            const char *sender, int64_t blocked_ms, int64_t work_ms);
/* A place's forecast, with the wait and the pace that a sender's pause or throttle leaves. */
struct forecast forecast_under(const struct snapshot *snapshot, struct forecast forecast,
                               const struct control *restraint);
/* The time for the row's waiting calls to go under this throttle, unmerged, if no more come. */
int64_t forecast_drain_ms(const struct snapshot *snapshot, const struct row *row,
                          const struct throttle *throttle);
