/* How attempts and deaths are put into words, and how a call is matched against a filter. */
#pragma once

#include "model/snapshot.h"
#include "store/activity.h"

struct sentence {
    char text[640];
};

struct sentence sentence_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The attempt as it stood at that instant: in flight, if its reply was still to come. `run` is the
 * last to start by then; what an earlier one left in flight got no reply. */
struct stored_attempt attempt_as_of(const struct stored_attempt *attempt, int64_t at_ms,
                                    const struct run *run);
/* "200", "503 UNAVAILABLE", "no reply: timed out", "in flight" */
struct phrase attempt_result(const struct stored_attempt *attempt);
/* "the space's quota was full" */
const char *cause_words(enum cause cause);
/* The result, its cause and the backoff that it began. */
struct sentence attempt_story(const struct stored_attempt *attempt);
/* "rejected by Google (403)" */
struct sentence death_cause(const struct death *death);
/* The cause, and its cure if that is known. */
struct sentence death_story(const struct death *death);

/* Its space or, if it has none, its project. */
struct target call_target(const struct stored_call *call);
/* Whether the filter occurs in the name or label, in any case. An empty one always does. */
bool target_matches(const struct model *model, const struct snapshot *snapshot,
                    const struct target *target, const char *filter);
