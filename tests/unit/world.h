/*
 * The engine, a network and Google on a virtual clock, driven as the gateway drives the engine.
 * Whatever the test, it checks that writes keep their order, that no call is sent twice at once
 * or after its end, and that the engine neither oversleeps nor spins.
 */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "base/random.h"
#include "engine/engine.h"
#include "referee.h"

#define MILLISECONDS(count) ((int64_t)(count)*US_PER_MS)
#define SECONDS(count) ((int64_t)(count)*US_PER_S)

struct world_call {
    struct engine_call engine;
    struct call_facts facts;
    enum end_reason end_reason; /* END_NONE until it ends */
    int64_t first_sent_us, ended_us;
};

struct world_attempt {
    struct world_call *call;
    int64_t sent_us, arrived_us, ended_us; /* 0 until then */
    struct reply reply;
    struct backoff backoff;
    bool record_first;

    struct attempt *flying;
    struct heap_node event;
};

struct span {
    int64_t min_us, max_us;
};

/* Answers in Google's place: `count` times, for `percent` of the calls to a target. */
struct world_fault {
    struct target target;
    struct reply reply;
    int64_t count, percent;
};

struct world {
    int64_t now_us, began_us;
    struct random random;
    struct span way_in, way_back, oversleep;
    struct referee referee;
    struct world_fault fault;
    int64_t rival_every_us; /* another app posts to spaces/A; 0 for never */
    bool rival_insists;     /* and gets through even when the quota is full */
    int64_t refusals;       /* by Google's quotas */

    struct engine *engine;
    struct limits *limits;
    struct engine_settings settings; /* world_configure applies a change */
    int64_t expire_after_ms;
    ARRAY(struct engine_control) controls;
    ARRAY(struct world_call *) calls;
    ARRAY(struct world_attempt *) attempts; /* in the order sent */

    size_t unfinished;
    struct world_call *expired;
    struct heap events;
    struct map last_writes;
    int64_t survey_us, rival_us;
};

/* The default settings, the published quotas, and 20 to 60 ms each way. */
struct world *world_new(uint64_t seed);
void world_free(struct world *world);
void world_configure(struct world *world);
/* A limit that Google alone knows, and one that the settings give too. */
void world_hide_limit(struct world *world, const char *target, enum quota quota, const char *rate);
void world_limit(struct world *world, const char *target, enum quota quota, const char *rate);

/* A NULL throttle is a pause. */
void world_control(struct world *world, const char *target, const char *throttle, int64_t for_us);
void world_resume(struct world *world, const char *target);

/* `request` is a verb and a path. The project "webhooks" sends queued webhooks. */
struct call_facts world_facts(const char *project, const char *request);
/* These give the last of the calls that they add. */
struct world_call *world_add(struct world *world, struct call_facts facts, int count);
struct world_call *world_post(struct world *world, const char *project, const char *space,
                              int count);
/* To each of the spaces S0, S1... */
void world_storm(struct world *world, const char *project, int spaces, int count);
void world_withdraw(struct world *world, struct world_call *call);

void world_run(struct world *world, int64_t for_us);
/* Until every call has ended, which must take no longer than this. */
void world_drain(struct world *world, int64_t within_us);
/* A new engine, given the record. A crash loses the attempts in flight that it may lose. */
void world_restart(struct world *world, bool crash);

/* Of the attempts sent to a target in a stretch of time, counted from the world's beginning. */
struct world_tally {
    int64_t attempts, delivered, refused;
    int64_t min_gap_us, max_gap_us;
    int64_t first_arrived_us, last_arrived_us;
};

struct world_tally world_tally(const struct world *world, const char *target, int64_t from_us,
                               int64_t to_us);
/* Of the oldest call in the lanes that a survey visits at a target; all 0 if it visits none. */
struct lane_status world_lane_status(struct world *world, const char *target);
