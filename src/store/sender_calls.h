/*
 * Whose the calls and attempts of an instant were. Nothing is recorded for this: each list is read
 * from the calls and attempts themselves, and is a sample if there are too many to read.
 */
#pragma once

#include "base/mem.h"
#include "store/db/store.h"

/* A call, or an attempt at one. */
struct sender_call {
    int64_t sender_id, project_id, space_id; /* 0 for none */
    int64_t at_ms;                           /* when it was accepted, or sent */
    double weight;                           /* how many it stands for; 1 unless sampled */
    bool flagged;                            /* as each function says */
};

/* Start it as {0}, and free its items. */
struct sender_calls {
    ARRAY(struct sender_call) list;
    bool sampled;
};

/* Adds the calls that waited at `at_ms`, none older than `oldest_ms`. Flags the urgent ones. */
void sender_calls_waiting(struct store *store, int64_t oldest_ms, int64_t at_ms,
                          struct sender_calls *calls);
/* Adds the calls accepted after `from_ms` and up to `to_ms`. Flags the muted ones. */
void sender_calls_offered(struct store *store, int64_t from_ms, int64_t to_ms,
                          struct sender_calls *calls);
/* Adds the attempts sent in that time. Flags those that had drawn a 429 by its end. */
void sender_calls_sent(struct store *store, int64_t from_ms, int64_t to_ms,
                       struct sender_calls *calls);
