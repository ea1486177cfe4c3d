/*
 * Writes calls, attempts and their rollups. The gateway, import and what-if all use a recorder, so
 * their databases read alike. Create and use the recorder inside write transactions, and flush it
 * before each commit. After a rollback, make a new recorder. Pass events in order of time, with a
 * sample at each multiple of SAMPLE_STEP_MS that follows an event.
 */
#pragma once

#include "call/control.h"
#include "store/history.h"

struct recorder;

struct recorder *recorder_new(struct store *store);
void recorder_free(struct recorder *recorder);
void recorder_flush(struct recorder *recorder);

/* A call begins to wait. Ids must rise. */
void recorder_accept(struct recorder *recorder, int64_t call_id, const struct call_facts *facts,
                     int64_t at_ms);
/* Records the details of the call that was just accepted. */
void recorder_describe(struct recorder *recorder, const struct call_details *details);
/* `merged_into` is 0 for a call that leaves its message. */
void recorder_merge(struct recorder *recorder, int64_t call_id, int64_t merged_into);
void recorder_promote(struct recorder *recorder, int64_t call_id);
/* Uses the attempt's sent_ms, number and quotas. */
void recorder_send(struct recorder *recorder, int64_t call_id, const struct place *place,
                   const struct stored_attempt *attempt);
/* Completes the attempt that recorder_send began. */
void recorder_reply(struct recorder *recorder, int64_t call_id, const struct place *place,
                    const struct stored_attempt *attempt, int64_t at_ms);

struct move {
    enum outcome from, to;
    struct call_end end; /* used only if `from` is waiting */
};

/* Records that a call ends, or that a dead call is retried or dropped. */
void recorder_move(struct recorder *recorder, int64_t call_id, const struct place *place,
                   struct move move, int64_t at_ms);

/* Call for every lane that is not idle, before each sample. */
void recorder_survey(struct recorder *recorder, const struct place *place,
                     const struct lane_status *lane_status, int64_t at_ms);
void recorder_sample(struct recorder *recorder, int64_t at_ms);
