/* The lists that the console shows. Each query reads a bounded part of the record. */
#pragma once

#include "store/history.h"
#include "store/tally.h"

/* Visits the subject's attempts, newest first. Searches only the range's latest attempts. */
void attempts_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context);
/* As attempts_of_subject, for rate limits and faults only. */
void failures_of_subject(struct store *store, const struct subject *subject, int64_t from_ms,
                         int64_t to_ms, attempt_visitor *visit, void *context);

/* Visits the project and space of each failed attempt, newest first. Reads only the index. */
void failed_subjects_each(struct store *store, int64_t from_ms, int64_t to_ms,
                          bool (*visit)(void *context, int64_t sent_ms, int64_t subject_id),
                          void *context);

/* `call` stands for `count` calls with the same project, method and sender. */
typedef void caller_visitor(void *context, const struct stored_call *call, int64_t count);

/*
 * Visits the space's callers in two passes: for calls accepted from `oldest_ms` to `from_ms` that
 * still waited at `to_ms`, and for calls accepted in the range. Each pass searches a fixed number
 * of the latest calls.
 */
void callers_of_space(struct store *store, const struct subject *space, int64_t oldest_ms,
                      int64_t from_ms, int64_t to_ms, caller_visitor *visit, void *context);

struct death {
    int64_t died_ms;
    int64_t ended_ms; /* when the call was retried or dropped, or NEVER */
    enum end_reason end_reason;
    int32_t status; /* of the reply that ended the call, or 0 */
};

typedef bool death_visitor(void *context, const struct stored_call *call,
                           const struct death *death);

/*
 * Visits the deaths up to `at_ms`, newest first, of calls that were still dead at `open_at_ms`. An
 * `open_at_ms` of 0 selects every death.
 */
void deaths_up_to(struct store *store, int64_t at_ms, int64_t open_at_ms, death_visitor *visit,
                  void *context);
/* Visits the call's deaths, oldest first. */
void deaths_of_call(struct store *store, int64_t call_id, death_visitor *visit, void *context);
