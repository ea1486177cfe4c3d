/* The counters and lane status of a subject (a space, a project or all) at one instant. */
#pragma once

#include "call/control.h"
#include "call/outcome.h"
#include "store/db/store.h"

struct tally {
    int64_t at_ms; /* when the tally last changed */
    int64_t calls[OUTCOME_COUNT];
    int64_t merged; /* delivered calls that shared a message, or that a later edit replaced */
    int64_t muted;  /* dropped calls that a mute took */
    int64_t attempts;
    int64_t http_429;
    struct lane_status lane_status;
    quota_set charged;            /* the subject's own quotas that were ever used */
    int64_t charges[QUOTA_COUNT]; /* attempts under each quota */
};

struct subject {
    int64_t id; /* 0 if the subject is not in the record */
    struct target target;
    int64_t first_ms;
};

int64_t tally_accepted(const struct tally *tally);

/* Looks up a subject, and copies its latest tally to `newest` unless that pointer is NULL. */
struct subject subject_find(struct store *store, const struct target *target, struct tally *newest);

/*
 * Visits each subject that may have had a waiting call at `at_ms`, or a change since
 * `changed_from_ms`.
 */
void subjects_each(struct store *store, int64_t changed_from_ms, int64_t at_ms,
                   void (*visit)(void *context, const struct subject *subject,
                                 const struct tally *tally_then),
                   void *context);

/* Reads the tally at `at_ms` in one index seek. For a pruned instant, reads the earliest tally. */
void tally_at(struct store *store, const struct subject *subject, int64_t at_ms,
              struct tally *tally);

/* For the recorder. */
void subject_insert(struct store *store, struct subject *subject);
void subject_backdate(struct store *store, struct subject *subject, int64_t first_ms);
void subject_update(struct store *store, const struct subject *subject, const struct tally *tally);
void sample_insert(struct store *store, const struct subject *subject, const struct tally *tally);
void sample_delete(struct store *store, const struct subject *subject, int64_t at_ms);
/* Samples the tallies that a crash left newer than the last samples. */
void samples_catch_up(struct store *store);
