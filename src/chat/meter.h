/* Traffic measured against quotas in sliding windows, as Google's side would measure it. */
#pragma once

#include "base/map.h"
#include "base/mem.h"
#include "chat/call.h"
#include "chat/limits.h"

/* The latest arrivals under one limit. Times must not go back. */
struct meter {
    struct rate limit;
    ARRAY(int64_t) arrivals_us; /* a ring, once it is as long as the limit */
    size_t oldest;
};

bool meter_is_full(const struct meter *meter, int64_t at_us);
void meter_add(struct meter *meter, int64_t at_us);

/* A meter for each quota of each space, project and user. Start it as {.limits = ...}. */
struct meter_bank {
    const struct limits *limits;
    struct map by_owner;
    size_t sweep_at_count;
};

/* The call's quotas that have no room for it. */
quota_set meter_bank_full(const struct meter_bank *meters, const struct call_facts *facts,
                          int64_t at_us);
void meter_bank_add(struct meter_bank *meters, const struct call_facts *facts, int64_t at_us);
void meter_bank_release(struct meter_bank *meters);
