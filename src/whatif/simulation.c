#include "whatif/simulation.h"

#include "base/clock.h"
#include "base/heap.h"
#include "model/model.h"
#include "model/pacing.h"
#include "store/recorder.h"

#include <stdlib.h>

#define SAMPLE_STEP_US ((int64_t)SAMPLE_STEP_MS * US_PER_MS)
#define SEED 429

/* A call has one event ahead of it at most, and its stage says which. */
enum stage {
    STAGE_WAITING,   /* for a relayed call, the end of its hold */
    STAGE_OUTBOUND,  /* its arrival at Google */
    STAGE_RETURNING, /* the reply's arrival */
};

struct call {
    struct engine_call paced;
    struct simulated_call given;
    enum stage stage;
    struct heap_node event;
    struct attempt *attempt;
    struct reply reply;
    int64_t http_429;
};

struct simulation {
    struct simulation_setup setup;
    struct engine *engine;
    struct recorder *recorder; /* NULL if the run is not recorded */
    struct heap events;
    int64_t now_us;
    int64_t sample_us; /* of the next; NEVER while all is quiet */
    int64_t last_id, unfinished;
    bool lanes_busy;
};

static int64_t now_ms(const struct simulation *simulation)
{
    return simulation->now_us / US_PER_MS;
}

static void start_recording(struct simulation *simulation)
{
    const struct simulation_setup *setup = &simulation->setup;
    record_set_span(setup->store, setup->from_ms, setup->from_ms - 1);
    run_start(setup->store, setup->from_ms, "");
    model_save_settings(setup->store, setup->from_ms, setup->config);
    for (size_t i = 0; setup->controls && i < setup->controls->list.count; i++) {
        struct control control = setup->controls->list.items[i];
        control_insert(setup->store, &control);
        control_mark_taken(setup->store, control.id, false, control.from_ms);
        if (control.lifted_ms != NEVER) {
            control_lift(setup->store, control.id, control.lifted_ms,
                         *control.lifted_by.text ? control.lifted_by.text : NULL,
                         control.lift_reason);
            control_mark_taken(setup->store, control.id, true, control.lifted_ms);
        }
    }
    simulation->recorder = recorder_new(setup->store);
}

struct simulation *simulation_new(const struct simulation_setup *setup)
{
    const struct engine_settings settings = pacing_settings(setup->config);
    struct simulation *simulation = mem_zeroed(sizeof *simulation);
    *simulation = (struct simulation){
        .setup = *setup,
        .engine = engine_new(&settings, SEED),
        .now_us = setup->from_ms * US_PER_MS,
        .sample_us = NEVER,
    };
    if (setup->controls)
        pacing_set_controls(simulation->engine, setup->controls, setup->from_ms,
                            simulation->now_us);
    if (setup->store)
        start_recording(simulation);
    return simulation;
}

/* For a call that the engine has let go of. */
static void end_call(struct simulation *simulation, struct call *call, struct move move)
{
    const struct place *place = &call->given.facts.place;
    if (simulation->recorder)
        recorder_move(simulation->recorder, call->paced.id, place, move, now_ms(simulation));
    if (simulation->setup.observe)
        simulation->setup.observe(simulation->setup.context,
                                  &(struct call_result){place, move.to, call->given.at_ms,
                                                        now_ms(simulation), call->http_429});
    heap_remove(&simulation->events, &call->event);
    simulation->unfinished--;
    free(call);
}

static struct move move_by_end(const struct call *call, enum end_reason end_reason)
{
    return (struct move){OUTCOME_WAITING, outcome_of_end(end_reason, call->given.facts.queued),
                         end_reason, call->reply.status};
}

static bool expire(void *context, struct engine_call *paced)
{
    struct simulation *simulation = context;
    struct call *call = OWNER_OF(paced, struct call, paced);
    engine_remove(simulation->engine, paced, simulation->now_us);
    end_call(simulation, call, move_by_end(call, END_EXPIRED));
    return true;
}

static bool drop(void *context, struct engine_call *paced)
{
    struct simulation *simulation = context;
    engine_remove(simulation->engine, paced, simulation->now_us);
    end_call(simulation, OWNER_OF(paced, struct call, paced),
             (struct move){.from = OUTCOME_WAITING, .to = OUTCOME_DROPPED});
    return true;
}

static void wait_in_lane(struct simulation *simulation, struct call *call)
{
    const int64_t held_until_us =
        call->paced.queued_us + simulation->setup.config->gateway.hold_ms * US_PER_MS;
    call->stage = STAGE_WAITING;
    if (!call->given.facts.queued)
        heap_set(&simulation->events, &call->event, max_i64(held_until_us, simulation->now_us));
}

static struct stored_attempt attempt_as_stored(const struct call *call)
{
    return (struct stored_attempt){
        .sent_ms = call->attempt->sent_us / US_PER_MS,
        .number = call->paced.tries,
        .quotas = call->attempt->quotas,
        .latency_ms = call->given.latency_ms,
    };
}

static void fly_one_way(struct simulation *simulation, struct call *call, enum stage stage)
{
    call->stage = stage;
    heap_set(&simulation->events, &call->event,
             simulation->now_us + call->given.latency_ms * US_PER_MS / 2);
}

static void send_all_that_may_go(struct simulation *simulation)
{
    for (struct attempt *attempt;
         (attempt = engine_next(simulation->engine, simulation->now_us));) {
        struct call *call = OWNER_OF(attempt->call, struct call, paced);
        call->attempt = attempt;
        const struct stored_attempt stored = attempt_as_stored(call);
        if (simulation->recorder)
            recorder_send(simulation->recorder, call->paced.id, &call->given.facts.place, &stored);
        fly_one_way(simulation, call, STAGE_OUTBOUND);
    }
}

static void take_reply(struct simulation *simulation, struct call *call)
{
    struct stored_attempt stored = attempt_as_stored(call);
    const struct flight flight = {call->attempt->sent_us, simulation->now_us};
    const struct ruling ruling =
        engine_finish(simulation->engine, call->attempt, &call->reply, flight, simulation->now_us);
    stored.status = call->reply.status;
    stored.cause = cause_of_reply(&call->reply);
    stored.detail = call->reply.code;
    stored.backoff = ruling.backoff;
    call->http_429 += stored.status == 429;
    if (simulation->recorder)
        recorder_reply(simulation->recorder, call->paced.id, &call->given.facts.place, &stored,
                       now_ms(simulation));
    if (ruling.end_reason == END_NONE)
        wait_in_lane(simulation, call);
    else
        end_call(simulation, call, move_by_end(call, ruling.end_reason));
}

static void handle_event(struct simulation *simulation, struct call *call)
{
    heap_remove(&simulation->events, &call->event);
    switch (call->stage) {
    case STAGE_WAITING:
        expire(simulation, &call->paced);
        break;
    case STAGE_OUTBOUND:
        call->reply = google_answer(simulation->setup.google, &call->given.facts,
                                    call->given.status, simulation->now_us);
        fly_one_way(simulation, call, STAGE_RETURNING);
        break;
    case STAGE_RETURNING:
        take_reply(simulation, call);
        break;
    }
}

static void note_lane(void *context, const struct place *place,
                      const struct lane_status *lane_status)
{
    struct simulation *simulation = context;
    simulation->lanes_busy = true;
    if (simulation->recorder)
        recorder_survey(simulation->recorder, place, lane_status, now_ms(simulation));
}

static void take_sample(struct simulation *simulation)
{
    simulation->lanes_busy = false;
    engine_each_expired(simulation->engine, simulation->now_us, expire, simulation);
    engine_survey(simulation->engine, simulation->now_us, now_ms(simulation), note_lane,
                  simulation);
    if (simulation->recorder)
        recorder_sample(simulation->recorder, now_ms(simulation));
    simulation->sample_us = simulation->lanes_busy ? simulation->now_us + SAMPLE_STEP_US : NEVER;
}

static int64_t next_event_us(const struct simulation *simulation)
{
    const struct heap_node *event = heap_first(&simulation->events);
    return min_i64(event ? event->key : NEVER, engine_wake_us(simulation->engine));
}

/* Does the next thing, unless it comes at or after `before_us`. A sample follows its instant. */
static bool step(struct simulation *simulation, int64_t before_us)
{
    const int64_t event_us = next_event_us(simulation);
    const int64_t next_us = max_i64(min_i64(event_us, simulation->sample_us), simulation->now_us);
    if (next_us >= before_us)
        return false;
    simulation->now_us = next_us;
    struct heap_node *event = heap_first(&simulation->events);
    if (event && event->key <= next_us)
        handle_event(simulation, OWNER_OF(event, struct call, event));
    else if (event_us > next_us)
        take_sample(simulation);
    send_all_that_may_go(simulation);
    return true;
}

static int64_t next_sample_us(int64_t at_us)
{
    return (at_us + SAMPLE_STEP_US - 1) / SAMPLE_STEP_US * SAMPLE_STEP_US;
}

static void run_until(struct simulation *simulation, int64_t until_us)
{
    while (step(simulation, until_us))
        continue;
    simulation->now_us = max_i64(simulation->now_us, until_us);
}

void simulation_call(struct simulation *simulation, const struct simulated_call *given)
{
    run_until(simulation, given->at_ms * US_PER_MS);
    simulation->sample_us = min_i64(simulation->sample_us, next_sample_us(simulation->now_us));

    struct call *call = mem_zeroed(sizeof *call);
    call->given = *given;
    call->paced = (struct engine_call){
        .id = ++simulation->last_id, .accepted_ms = given->at_ms, .queued_us = simulation->now_us};
    simulation->unfinished++;
    if (simulation->recorder)
        recorder_accept(simulation->recorder, call->paced.id, &given->facts, now_ms(simulation));
    engine_add(simulation->engine, &call->paced, &given->facts, simulation->now_us);
    wait_in_lane(simulation, call);
    send_all_that_may_go(simulation);
}

int64_t simulation_finish(struct simulation *simulation, int64_t until_ms)
{
    while (simulation->unfinished && next_event_us(simulation) < NEVER)
        step(simulation, NEVER);
    run_until(simulation, next_sample_us(max_i64(simulation->now_us + 1, until_ms * US_PER_MS)));
    engine_each_waiting(simulation->engine, drop, simulation);
    take_sample(simulation);

    const int64_t end_ms = now_ms(simulation);
    if (simulation->recorder) {
        recorder_flush(simulation->recorder);
        run_beat(simulation->setup.store, end_ms, 0, true);
    }
    recorder_free(simulation->recorder);
    engine_free(simulation->engine);
    heap_release(&simulation->events);
    free(simulation);
    return end_ms;
}
