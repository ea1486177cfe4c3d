#include "suite.h"

#include "base/clock.h"
#include "model/incident.h"
#include "model/snapshot.h"
#include "store/recorder.h"
#include "whatif/simulation.h"

#include <stdlib.h>

#define START_MS ((int64_t)1772373900000) /* 2026-03-01 14:05:00 UTC */

struct rig {
    struct config *config;
    struct google *google;
    struct store *store;
    struct model *model;
    struct controls controls;
    struct snapshot snapshot;
    struct error error;
};

static int set_up(void **state)
{
    struct rig *rig = *state = mem_zeroed(sizeof *rig);
    rig->config = config_new();
    rig->google = google_new(rig->config->limits);
    rig->store = store_create(":memory:", ORIGIN_WHATIF, &rig->error);
    rig->model = model_new(rig->store, rig->config);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    snapshot_release(&rig->snapshot);
    free(rig->controls.list.items);
    model_free(rig->model);
    store_close(rig->store);
    google_free(rig->google);
    config_free(rig->config);
    free(rig);
    return 0;
}

/* Posts them all to one space at the start, and gives how long the run took. */
static int64_t run_burst(struct rig *rig, int count, bool queued)
{
    const struct simulated_call call = {
        .at_ms = START_MS,
        .facts = {.place = {"bot", "AAAA"},
                  .method = "spaces.messages.create",
                  .quotas = QUOTA_BIT(QUOTA_SPACE_WRITES),
                  .writes = true,
                  .queued = queued},
        .latency_ms = 80,
        .status = 200,
    };
    store_begin_write(rig->store, false);
    struct simulation *simulation = simulation_new(&(struct simulation_setup){
        START_MS, rig->config, rig->google, &rig->controls, rig->store, NULL, NULL});
    for (int i = 0; i < count; i++)
        simulation_call(simulation, &call);
    const int64_t end_ms = simulation_finish(simulation, START_MS);
    assert_true(store_end(rig->store, &rig->error));
    return end_ms - START_MS;
}

static const struct row *totals_at(struct rig *rig, int64_t at_ms)
{
    assert_true(snapshot_take(rig->model, at_ms, &rig->snapshot, &rig->error));
    return &rig->snapshot.totals;
}

static void a_burst_is_paced_and_can_be_rewound(void **state)
{
    struct rig *rig = *state;
    assert_in_range(run_burst(rig, 60, true), 59000, 63000);
    assert_int_equal(totals_at(rig, AT_LIVE)->calls[OUTCOME_DELIVERED], 60);
    assert_int_equal(rig->snapshot.totals.http_429, 0);
    assert_in_range(totals_at(rig, START_MS + 30000)->calls[OUTCOME_WAITING], 30, 32);
    assert_true(rig->snapshot.running);
    assert_int_equal(rig->snapshot.spaces.list.items[0].state, STATE_PACED);
}

static void relayed_calls_fail_after_their_hold(void **state)
{
    struct rig *rig = *state;
    assert_in_range(run_burst(rig, 60, false), 15000, 16000);
    assert_int_equal(totals_at(rig, AT_LIVE)->calls[OUTCOME_DELIVERED], 15);
    assert_int_equal(rig->snapshot.totals.calls[OUTCOME_FAILED], 45);
}

static void a_pause_with_no_end_does_not_run_for_ever(void **state)
{
    struct rig *rig = *state;
    *ARRAY_PUSH(&rig->controls.list) = (struct control){
        .id = 1, .target = {"all"}, .from_ms = START_MS, .until_ms = NEVER, .lifted_ms = NEVER};
    run_burst(rig, 5, true);
    assert_int_equal(totals_at(rig, AT_LIVE)->calls[OUTCOME_DROPPED], 5);
    assert_int_equal(rig->snapshot.totals.state, STATE_PAUSED);
}

static void a_hidden_limit_makes_one_incident(void **state)
{
    struct rig *rig = *state;
    google_add_obstacle(rig->google, &(struct obstacle){.target = {"spaces/AAAA"},
                                                        .writes = true,
                                                        .to_ms = NEVER,
                                                        .allowed = {1, 4000}});
    assert_true(run_burst(rig, 20, true) >= 19 * 4000);

    struct incidents incidents = {0};
    for (int refresh = 0; refresh < 2; refresh++) {
        assert_true(incidents_refresh(rig->model, &incidents, &rig->error));
        assert_int_equal(incidents.list.count, 1);
        assert_string_equal(incidents.list.items[0].id.text, "20260301-140501");
        assert_int_equal(incidents.list.items[0].cause, CAUSE_HIDDEN_LIMIT);
        assert_int_equal(incidents.list.items[0].total.http_429, totals_at(rig, AT_LIVE)->http_429);
    }
    incidents_release(&incidents);
}

/* A gateway's tick can come late, after calls that are newer than the sample's instant. */
static void a_late_sample_has_a_row_for_each_call_in_its_totals(void **state)
{
    struct rig *rig = *state;
    const struct call_facts facts = {.place = {"bot", "AAAA"}, .method = "spaces.messages.create"};
    store_begin_write(rig->store, false);
    struct recorder *recorder = recorder_new(rig->store);
    recorder_accept(recorder, 1, &facts, START_MS + 3);
    recorder_sample(recorder, START_MS);
    recorder_flush(recorder);
    recorder_free(recorder);
    assert_true(store_end(rig->store, &rig->error));
    assert_int_equal(totals_at(rig, START_MS)->calls[OUTCOME_WAITING], 1);
    assert_int_equal(rig->snapshot.spaces.list.count, 1);
    assert_int_equal(rig->snapshot.spaces.list.items[0].calls[OUTCOME_WAITING], 1);
}

int test_simulation(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_burst_is_paced_and_can_be_rewound, set_up, tear_down),
        cmocka_unit_test_setup_teardown(relayed_calls_fail_after_their_hold, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pause_with_no_end_does_not_run_for_ever, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_hidden_limit_makes_one_incident, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_late_sample_has_a_row_for_each_call_in_its_totals, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
