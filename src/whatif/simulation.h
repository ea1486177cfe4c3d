/*
 * A gateway with no network: the real core, on a virtual clock, against a model of Google.
 * The same setup and calls always give the same run.
 *
 *     simulation = simulation_new(&setup);
 *     simulation_call(simulation, &call);    for each, in the order of their times
 *     simulation_finish(simulation, until_ms);
 */
#pragma once

#include "config/config.h"
#include "store/controls.h"
#include "store/history.h"
#include "whatif/google.h"

struct simulated_call {
    int64_t at_ms;
    struct call_facts facts;
    int64_t latency_ms; /* of each of its attempts */
    int32_t status;     /* Google's answer when no limit is in the way: 200, or a rejection */
    struct call_details details;
    int64_t dropped_ms; /* when an operator drops it, if it still waits; 0 for never */
    bool muted;
};

/* What became of one call. */
struct call_result {
    const struct place *place;
    enum outcome outcome;
    int64_t accepted_ms, ended_ms;
    int64_t http_429;
    bool merged, muted;
};

/* All that it points to must outlast the simulation. */
struct simulation_setup {
    int64_t from_ms;
    const struct config *config;
    struct google *google;
    const struct controls *controls; /* each with the time it is in force; or NULL */

    /*
     * Where to record the run, or NULL. It must hold no calls yet, and be in a write transaction
     * throughout. It gets the settings, the controls, one cleanly stopped run, and its span.
     */
    struct store *store;

    /* Told of each call as it ends; may be NULL. */
    void (*observe)(void *context, const struct call_result *result);
    void *context;
};

struct simulation;

struct simulation *simulation_new(const struct simulation_setup *setup);
/* Reloads at that instant. The settings must outlast the simulation. */
void simulation_configure(struct simulation *simulation, int64_t at_ms,
                          const struct config *config);
void simulation_call(struct simulation *simulation, const struct simulated_call *given);
/*
 * Runs until nothing more can happen, and at least to `until_ms`. Calls that a pause with no end
 * still holds are then dropped, but observed as waiting. Frees the simulation and gives the instant
 * at which it ended.
 */
int64_t simulation_finish(struct simulation *simulation, int64_t until_ms);
