/* The counters and lane status of a subject (a space, a project or all) at one instant. */
#pragma once

#include "call/control.h"
#include "call/outcome.h"
#include "store/db/store.h"

struct tally {
    int64_t at_ms; /* when it last changed */
    int64_t calls[OUTCOME_COUNT];
    int64_t merged; /* of those delivered: they shared a message, or a later edit replaced them */
    int64_t attempts;
    int64_t http_429;
    struct lane_status lane_status;
    quota_set charged;            /* the quotas of its own that it has ever used */
    int64_t charges[QUOTA_COUNT]; /* attempts under each */
};

struct subject {
    int64_t id; /* 0 if the record has never seen it */
    struct target target;
    int64_t first_ms;
};

int64_t tally_accepted(const struct tally *tally);

/* Gives `newest` too, unless that is NULL. */
struct subject subject_find(struct store *store, const struct target *target, struct tally *newest);

/* Visits each that may have had a waiting call at `at_ms`, or a change since `changed_from_ms`. */
void subjects_each(struct store *store, int64_t changed_from_ms, int64_t at_ms,
                   void (*visit)(void *context, const struct subject *subject,
                                 const struct tally *tally_then),
                   void *context);

/* One index seek. For an instant that has been pruned, gives the earliest tally that is left. */
void tally_at(struct store *store, const struct subject *subject, int64_t at_ms,
              struct tally *tally);

/* For the recorder. */
void subject_insert(struct store *store, struct subject *subject);
void subject_update(struct store *store, const struct subject *subject, const struct tally *tally);
void sample_insert(struct store *store, const struct subject *subject, const struct tally *tally);
void sample_delete(struct store *store, const struct subject *subject, int64_t at_ms);
/* Samples the tallies that a crash left newer than the last samples. */
void samples_catch_up(struct store *store);
