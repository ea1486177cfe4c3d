/* The lists that the console shows. Each reads a bounded part of the record, at any instant. */
#pragma once

#include "store/history.h"
#include "store/tally.h"

/* Newest first. They are picked from a fixed number of the range's latest, whoever made them. */
void attempts_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context);
/* Likewise, of rate limits and faults only. */
void failures_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context);

/* The project and the space of each of those, newest first, from the index alone. */
void failed_subjects_each(struct store *store, int64_t from_ms, int64_t to_ms,
                          bool (*visit)(void *context, int64_t sent_ms, int64_t subject_id),
                          void *context);

/* `call` is one of `count` that have the same project, method and sender. */
typedef void caller_visitor(void *context, const struct stored_call *call, int64_t count);

/*
 * Who made the space's calls that came in the range, or came before it, from `oldest_ms` on, and
 * still waited at its end. Each kind is picked from a fixed number of the latest, and visited
 * apart.
 */
void callers_of_space(struct store *store, const struct subject *space, int64_t oldest_ms,
                      int64_t from_ms, int64_t to_ms, caller_visitor *visit, void *context);

struct death {
    int64_t died_ms;
    int64_t ended_ms; /* when it was retried or dropped, or NEVER */
    enum end_reason end_reason;
    int32_t status; /* of the reply that ended it, or 0 */
};

typedef bool death_visitor(void *context, const struct stored_call *call,
                           const struct death *death);

/* Newest first: those up to `at_ms` that had not ended by `open_at_ms`, which 0 makes all. */
void deaths_up_to(struct store *store, int64_t at_ms, int64_t open_at_ms, death_visitor *visit,
                  void *context);
/* Oldest first. */
void deaths_of_call(struct store *store, int64_t call_id, death_visitor *visit, void *context);
