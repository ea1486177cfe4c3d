/* Everything that is shown of one instant. Live is the same as replay, at the newest instant. */
#pragma once

#include "base/clock.h"
#include "model/model.h"
#include "store/controls.h"
#include "store/latest_failures.h"

/* For snapshot_take: the newest instant that is recorded. */
#define AT_LIVE NEVER

/* From the calmest to the most held up. */
enum row_state {
    STATE_IDLE,
    STATE_SENDING,
    STATE_PACED,
    STATE_THROTTLED,
    STATE_BACKOFF,
    STATE_PAUSED,
};

struct quota_use {
    enum quota quota;
    struct rate limit;
    int64_t used; /* attempts in the window that ends at the snapshot */
    /* A window of a second is either full or empty, so gauges take several together. */
    struct rate gauge_limit;
    int64_t gauge_used;
};

/* A space, a project, or the totals. */
struct row {
    struct subject subject;
    const char *label; /* or NULL; not yet made inert */
    bool needs_prefix; /* a project whose name alone would be taken for another target */
    enum row_state state;
    bool backlogged; /* its calls wait for more than a passing moment */
    int64_t calls[OUTCOME_COUNT];
    int64_t accepted, merged, muted, attempts, http_429;
    int64_t offered_per_min, attempts_per_min, http_429_per_min;
    /* In the last minute too: relayed calls that failed, queued ones that died, and faults. */
    int64_t failed_per_min, died_per_min, faults_per_min;
    int64_t delivered_per_min, muted_per_min;
    struct lane_status lane_status;
    /* Those in force for every sender on the row itself, else on all; or NULL. */
    const struct control *pause, *throttle, *mute, *merge;
    quota_set charged;              /* each of its own quotas that it has ever used */
    const struct quota_use *quotas; /* how full those are, unless the snapshot was skimmed */
    size_t quota_count;
    int64_t changed_ms;
    int64_t failed_ms;  /* when its latest rate limit or fault was sent, if that still matters */
    int64_t faulted_ms; /* likewise, when its latest fault came */
};

struct rows {
    ARRAY(struct row) list;
};

/* Start it as {0}. Taking another into it reuses its memory. */
struct snapshot {
    int64_t at_ms;
    struct present present;
    struct run run;              /* the last to start by then; started_ms is 0 if none had */
    bool running;                /* whether a gateway was up at that instant */
    bool gap;                    /* none was, so it is not known what apps tried to send */
    bool silent;                 /* in this gap one has the database after all, and cannot record */
    const struct config *config; /* the settings in force then */
    struct controls controls;    /* those in force then */
    struct controls planned;     /* those that had been set, and were still to begin */
    bool merging;                /* a control or a setting has some of the waiting calls merged */
    struct latest_failures failures; /* since snapshot_failure_from_ms */
    int64_t backlogged_spaces;
    int64_t spaces_with_several; /* that have more than one call waiting */
    struct row totals;
    /* Those with waiting calls, a control, or traffic in the last hour, in no special order. */
    struct rows projects, spaces;
    ARRAY(struct quota_use) quota_uses;
};

/* Fails for an instant before the start of history, or in a gateway's future. */
bool snapshot_take(struct model *model, int64_t at_ms, struct snapshot *snapshot,
                   struct error *error);
/* The same without the use of quotas, which is most of the work. See quota_uses_read. */
bool snapshot_skim(struct model *model, int64_t at_ms, struct snapshot *snapshot,
                   struct error *error);
void snapshot_release(struct snapshot *snapshot);

/* NULL if the target is not listed. */
const struct row *snapshot_find(const struct snapshot *snapshot, const struct target *target);
/* The target's row or, if it is not listed, one with its counts. Needs a transaction. */
struct row snapshot_row_of(struct model *model, const struct snapshot *snapshot,
                           const struct target *target);
/* The control of that kind that names the sender in these words on this very target, or NULL. */
const struct control *snapshot_sender_control(const struct snapshot *snapshot,
                                              enum control_action action,
                                              const struct target *target, const char *sender);
/* The control of that kind for every sender on this very target, or NULL. */
const struct control *snapshot_control(const struct snapshot *snapshot, enum control_action action,
                                       const struct target *target);

/* Whether it is of a running gateway's present. */
bool snapshot_is_live(const struct snapshot *snapshot);
/* The instant after which the rows' rates are counted. */
int64_t snapshot_minute_from_ms(const struct snapshot *snapshot);
/* How far back a 429 or a fault can explain what a row shows. */
int64_t snapshot_failure_from_ms(const struct snapshot *snapshot);
/* A space's label, else the target's name. */
const char *snapshot_title(const struct model *model, const struct snapshot *snapshot,
                           const struct target *target);

const char *row_state_name(enum row_state state);
/* Calls that ended undelivered in the last minute, other than by a drop. */
int64_t row_lost_per_min(const struct row *row);
/* Whether nothing holds it but a quota, and yet at least half of what it tried lately went wrong.
 */
bool row_is_failing(const struct row *row);
/* The state's name; but "stalled" where calls wait only for a gateway, or "failing". */
const char *row_state_word(const struct snapshot *snapshot, const struct row *row);
/* Whether the target is the row's, or all. */
bool row_is_within(const struct row *row, const struct target *target);
/* Its label, else its name. */
const char *row_title(const struct row *row);
/* A label, or a name as short as its table allows. */
const char *row_heading(const struct row *row);
/* The control of that kind that bears on all the row's senders, whoever's it is; or NULL. */
const struct control *row_control(const struct snapshot *snapshot, const struct row *row,
                                  enum control_action action);
/* Whether the pause lets through all that waits in the row. */
bool row_is_excepted(const struct row *row, const struct control *pause);
/* Why the row's throttle does nothing to it; empty if it has none, or that slows it. */
struct phrase row_throttle_excess(const struct snapshot *snapshot, const struct row *row);
/* "24/min", for a row whose lane status has a learned limit. */
struct phrase row_learned_limit(const struct row *row);
/* Higher for a row in more need of attention. Coarse, so that it seldom changes. */
int64_t row_severity(const struct row *row);
/* For qsort: the row in most need of attention first. */
int row_compare_worst_first(const void *a, const void *b);
