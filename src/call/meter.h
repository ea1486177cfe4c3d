/*
 * Traffic counted against quotas as Google's side would count it. The emulator, what-if and import
 * use this. The engine has a window of its own, so that its mistakes show here.
 */
#pragma once

#include "base/map.h"
#include "base/mem.h"
#include "call/facts.h"
#include "call/limits.h"

enum meter_kind {
    METER_SLIDING, /* at most N in any window */
    METER_FIXED,   /* at most N in each window of the clock */
    METER_BUCKET,  /* N tokens, refilled evenly */
    METER_KIND_COUNT,
};

/* Arrivals under one limit. Start it as {.limit = ...}. Times must not go back. */
struct meter {
    struct rate limit;
    enum meter_kind kind;
    int64_t last_us;
    double used;                /* as of `last_us`, unless it is sliding */
    ARRAY(int64_t) arrivals_us; /* if it is sliding; those before `first` no longer matter */
    size_t first;
};

bool meter_is_full(const struct meter *meter, int64_t at_us);
/* Counts an arrival, whether or not there is room. */
void meter_add(struct meter *meter, int64_t at_us);
/* Counts what a rival, sending evenly since time 0, has sent since the last arrival. */
void meter_add_rival(struct meter *meter, struct rate rival, int64_t at_us);
void meter_release(struct meter *meter);

/* A meter for each quota of each space, project and user. Start it as {.limits = ...}. */
struct meter_bank {
    const struct limits *limits;
    enum meter_kind kind;
    struct map by_owner;
    size_t sweep_at_count;
};

/* The call's quotas that have no room for it. */
quota_set meter_bank_full(const struct meter_bank *meters, const struct call_facts *facts,
                          int64_t at_us);
void meter_bank_add(struct meter_bank *meters, const struct call_facts *facts, int64_t at_us);
/* These two give a meter that lasts until the next meter_bank_add. */
struct meter *meter_bank_of_quota(struct meter_bank *meters, const struct call_facts *facts,
                                  enum quota quota);
/* One more for a space, which the bank only keeps: for a limit that is not a published quota. */
struct meter *meter_bank_extra(struct meter_bank *meters, const char *space, struct rate limit);
void meter_bank_release(struct meter_bank *meters);
