/* Ranges of the record, with ids in place of names: what reports and the timeline add up. */
#pragma once

#include "base/text.h"
#include "call/outcome.h"
#include "store/db/store.h"

struct traffic_call {
    int64_t accepted_ms, ended_ms;           /* ended_ms is NEVER while the call waits */
    int64_t project_id, space_id, sender_id; /* 0 for none */
    enum outcome outcome;
};

struct traffic_sample {
    int64_t at_ms, attempts, http_429, waiting, accepted;
};

/* Visits the calls accepted in the range, oldest first. */
void traffic_each_call(struct store *store, int64_t from_ms, int64_t to_ms,
                       void (*visit)(void *context, const struct traffic_call *call),
                       void *context);
/* Visits the subject's samples after `from_ms` and up to `to_ms`, oldest first. */
void traffic_each_sample(struct store *store, int64_t subject_id, int64_t from_ms, int64_t to_ms,
                         void (*visit)(void *context, const struct traffic_sample *sample),
                         void *context);
/* Visits the projects that called a space, or the spaces that a project called. Reads every call.
 */
void traffic_each_partner(struct store *store, int64_t subject_id,
                          void (*visit)(void *context, const char *name), void *context);
/* Whether any call died after `from_ms` and up to `to_ms`. */
bool traffic_has_death(struct store *store, int64_t from_ms, int64_t to_ms);
/* Returns the name as a new string, not yet made inert; empty for an unknown sender. */
char *traffic_sender_name(struct store *store, int64_t sender_id);
/* Visits every sender's name, not yet made inert, until `visit` returns false. */
void traffic_each_sender(struct store *store, bool (*visit)(void *context, const char *name),
                         void *context);
