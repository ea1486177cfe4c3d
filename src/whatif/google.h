/* A model of Google for simulations: strict sliding windows, and limits that it never published. */
#pragma once

#include "call/facts.h"
#include "call/limits.h"
#include "chat/reply.h"

/* A hidden limit or an outage, for a time, on the reads or the writes of a space or project. */
struct obstacle {
    struct target target;
    bool writes;
    int64_t from_ms, to_ms;
    struct rate allowed;   /* a count of 0 lets nothing through */
    bool outage;           /* it answers 503, not 429 */
    enum quota_scope said; /* whose quota its 429s name */
};

struct google;

/* `quotas` must outlast it. */
struct google *google_new(const struct limits *quotas);
void google_free(struct google *google);
void google_add_obstacle(struct google *google, const struct obstacle *obstacle);

/* Times must not go back. A call that gets through is answered with `status`. */
struct reply google_answer(struct google *google, const struct call_facts *facts, int32_t status,
                           int64_t at_us);
