#include "whatif/simulation.h"

#include "base/clock.h"
#include "base/heap.h"
#include "core/orders.h"
#include "journal/changes.h"
#include "journal/recovery.h"
#include "message/merge.h"
#include "store/record.h"
#include "store/settings.h"

#include <stdlib.h>

#define SAMPLE_STEP_US ((int64_t)SAMPLE_STEP_MS * US_PER_MS)
#define SAMPLES_PER_EXPIRY 1000
#define SEED 429

/* A call has at most one event of each kind ahead of it. */
enum event_type {
    EVENT_ARRIVAL, /* of its attempt at Google */
    EVENT_REPLY,
    EVENT_DROP_ORDER,
};

struct simulation_event {
    struct heap_node node;
    enum event_type type;
};

/* What many calls have in common. It is its own key in a map. */
struct call_source {
    struct call_facts facts;
    struct phrase sender;
};

/* Small, since a million may wait. */
struct running_call {
    int64_t id, at_ms, latency_ms;
    const struct call_source *source;
    struct message_size size;
    int32_t status, http_429;
    struct simulation_event drop;
};

struct simulated_attempt {
    struct simulation_event event;
    struct running_call *call;
    struct outgoing *outgoing;
    struct attempt_report report;
};

struct simulation {
    struct simulation_setup setup;
    struct core *core;
    struct recorder *recorder; /* NULL if the run is not recorded */
    struct map calls;          /* that have not ended, by id */
    struct map sources;
    struct heap events;
    ARRAY(struct change) awaited;
    int64_t now_us;
    int64_t sample_us; /* of the next; NEVER while all is quiet */
    int64_t sample_step_us;
    bool lanes_busy;
    bool is_over; /* the calls that end now would have waited for ever */
};

static struct instant now(void *context)
{
    const struct simulation *simulation = context;
    return (struct instant){simulation->now_us, simulation->now_us / US_PER_MS};
}

static struct running_call *find(const struct simulation *simulation, int64_t id)
{
    return map_get(&simulation->calls, &id, sizeof id);
}

static void end_call(struct simulation *simulation, const struct change *change)
{
    struct running_call *call = find(simulation, change->call_id);
    const struct call_result result = {
        &change->facts.place,
        simulation->is_over ? OUTCOME_WAITING
                            : outcome_of_end(change->end.reason, change->facts.queued),
        call->at_ms,
        change->at_ms,
        call->http_429,
        change->end.merged_into != 0,
        false};
    if (simulation->setup.observe)
        simulation->setup.observe(simulation->setup.context, &result);
    heap_remove(&simulation->events, &call->drop.node);
    map_remove(&simulation->calls, &call->id, sizeof call->id);
    free(call);
}

static void record(void *context, const struct change *change)
{
    struct simulation *simulation = context;
    if (simulation->recorder)
        change_write_history(simulation->recorder, change);
    if (change->awaited)
        *ARRAY_PUSH(&simulation->awaited) = *change;
    if (change->kind == CHANGE_END && change->end.reason != END_MUTED)
        end_call(simulation, change);
}

static bool has_room(void *context)
{
    (void)context;
    return true;
}

static size_t fit(void *context, const int64_t *ids, size_t count, struct message_size limits,
                  struct message_size *size)
{
    size_t fitted = 0;
    *size = (struct message_size){0};
    while (fitted < count && message_size_add(size, find(context, ids[fitted])->size, limits))
        fitted++;
    return fitted;
}

static void fly_one_way(struct simulation *simulation, struct simulated_attempt *attempt,
                        enum event_type type)
{
    attempt->event.type = type;
    heap_set(&simulation->events, &attempt->event.node,
             simulation->now_us + attempt->call->latency_ms * US_PER_MS / 2);
}

static enum end_reason start_flight(void *context, struct outgoing *outgoing)
{
    struct simulation *simulation = context;
    struct simulated_attempt *attempt = mem_zeroed(sizeof *attempt);
    attempt->call = find(simulation, outgoing->ids[0]);
    attempt->outgoing = outgoing;
    attempt->report.flight.left_us = simulation->now_us;
    fly_one_way(simulation, attempt, EVENT_ARRIVAL);
    return END_NONE;
}

static void answer(void *context, void *caller, const struct answer *answer)
{
    (void)context, (void)caller, (void)answer;
}

/* Every commit succeeds, and takes no time. */
static void advance(struct simulation *simulation)
{
    core_advance(simulation->core);
    for (size_t i = 0; i < simulation->awaited.count; i++) {
        const struct change change = simulation->awaited.items[i];
        core_recorded(simulation->core, &change, true);
        core_advance(simulation->core);
    }
    simulation->awaited.count = 0;
}

static void start_recording(struct simulation *simulation)
{
    const struct simulation_setup *setup = &simulation->setup;
    record_set_span(setup->store, setup->from_ms, setup->from_ms - 1);
    run_start(setup->store, setup->from_ms, "");
    settings_save(setup->store, setup->from_ms, setup->config);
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

/* A sample looks at every lane. In a run that is not recorded, only expiry needs it. */
static int64_t sample_step_us(const struct simulation_setup *setup)
{
    int64_t step_ms = setup->store ? SAMPLE_STEP_MS : MS_PER_MINUTE, expiry_ms;
    const struct config_entry *entry;
    CONFIG_EACH (entry, setup->config)
        if (strstr(entry->name, ".expire_after") &&
            duration_parse(entry->value, &expiry_ms, &(struct error){""}))
            step_ms = min_i64(step_ms, expiry_ms / SAMPLES_PER_EXPIRY);
    return max_i64(step_ms / SAMPLE_STEP_MS, 1) * SAMPLE_STEP_US;
}

struct simulation *simulation_new(const struct simulation_setup *setup)
{
    static const struct core_driver driver = {now,          record, has_room, fit,
                                              start_flight, answer, NULL};
    struct simulation *simulation = mem_zeroed(sizeof *simulation);
    *simulation = (struct simulation){
        .setup = *setup,
        .core = core_new(&(struct core_setup){&driver, simulation, setup->config, 0, SEED}),
        .now_us = setup->from_ms * US_PER_MS,
        .sample_us = NEVER,
        .sample_step_us = sample_step_us(setup),
    };
    if (setup->controls)
        recovery_set_controls(simulation->core, setup->controls);
    if (setup->store)
        start_recording(simulation);
    return simulation;
}

/* Google rejects a merged message for any member that it would have rejected alone. */
static int32_t status_for(const struct simulation *simulation, const struct outgoing *outgoing)
{
    int32_t status = 200;
    for (size_t i = 0; i < outgoing->id_count && status == 200; i++)
        status = find(simulation, outgoing->ids[i])->status;
    return status;
}

static void reach_google(struct simulation *simulation, struct simulated_attempt *attempt)
{
    attempt->report.reply =
        google_answer(simulation->setup.google, &attempt->call->source->facts,
                      status_for(simulation, attempt->outgoing), simulation->now_us);
    fly_one_way(simulation, attempt, EVENT_REPLY);
}

static void end_attempt(struct simulation *simulation, struct simulated_attempt *attempt)
{
    attempt->report.flight.replied_us = simulation->now_us;
    attempt->call->http_429 += attempt->report.reply.status == 429;
    core_attempt_ended(simulation->core, attempt->outgoing, &attempt->report);
    free(attempt);
}

static void drop_call(struct simulation *simulation, const struct running_call *call)
{
    core_drop(simulation->core, &(struct stored_call){.id = call->id,
                                                      .facts = call->source->facts,
                                                      .details.sender = call->source->sender});
}

static void handle_event(struct simulation *simulation, struct simulation_event *event)
{
    heap_remove(&simulation->events, &event->node);
    switch (event->type) {
    case EVENT_ARRIVAL:
        reach_google(simulation, OWNER_OF(event, struct simulated_attempt, event));
        break;
    case EVENT_REPLY:
        end_attempt(simulation, OWNER_OF(event, struct simulated_attempt, event));
        break;
    case EVENT_DROP_ORDER:
        drop_call(simulation, OWNER_OF(event, struct running_call, drop));
        break;
    }
}

static void note_lane(void *context, const struct place *place, const char *sender,
                      const struct lane_status *status)
{
    (void)sender;
    struct simulation *simulation = context;
    simulation->lanes_busy = true;
    if (simulation->recorder)
        recorder_survey(simulation->recorder, place, status, now(simulation).ms);
}

static void take_sample(struct simulation *simulation)
{
    simulation->lanes_busy = false;
    core_expire(simulation->core, INT32_MAX);
    engine_survey(core_engine(simulation->core), simulation->now_us, now(simulation).ms, note_lane,
                  simulation);
    if (simulation->recorder)
        recorder_sample(simulation->recorder, now(simulation).ms);
    simulation->sample_us =
        simulation->lanes_busy ? simulation->now_us + simulation->sample_step_us : NEVER;
}

static int64_t next_event_us(const struct simulation *simulation)
{
    const struct heap_node *event = heap_first(&simulation->events);
    return min_i64(event ? event->key : NEVER, core_wake_us(simulation->core));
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
        handle_event(simulation, OWNER_OF(event, struct simulation_event, node));
    else if (event_us > next_us)
        take_sample(simulation);
    advance(simulation);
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

void simulation_configure(struct simulation *simulation, int64_t at_ms, const struct config *config)
{
    run_until(simulation, at_ms * US_PER_MS);
    simulation->setup.config = config;
    simulation->sample_step_us = sample_step_us(&simulation->setup);
    simulation->sample_us = next_sample_us(simulation->now_us);
    if (simulation->setup.store)
        settings_save(simulation->setup.store, at_ms, config);
    core_configure(simulation->core, config);
    advance(simulation);
}

static void mute_call(struct simulation *simulation, const struct simulated_call *given)
{
    core_mute(simulation->core, &given->facts, &given->details);
    if (simulation->setup.observe)
        simulation->setup.observe(simulation->setup.context,
                                  &(struct call_result){&given->facts.place, OUTCOME_DROPPED,
                                                        given->at_ms, given->at_ms, .muted = true});
}

static const struct call_source *source_of(struct simulation *simulation,
                                           const struct simulated_call *given)
{
    /* Field by field, so that padding and what follows each name are zero in the key. */
    struct call_source key;
    memset(&key, 0, sizeof key);
    TEXT_COPY(key.facts.place.project, given->facts.place.project);
    TEXT_COPY(key.facts.place.space, given->facts.place.space);
    TEXT_COPY(key.sender.text, given->details.sender.text);
    key.facts.method = given->facts.method;
    key.facts.quotas = given->facts.quotas;
    key.facts.user = given->facts.user;
    key.facts.writes = given->facts.writes;
    key.facts.repeatable = given->facts.repeatable;
    key.facts.queued = given->facts.queued;
    struct call_source *source = map_get(&simulation->sources, &key, sizeof key);
    if (!source)
        map_put(&simulation->sources, &key, sizeof key, source = mem_copy(&key, sizeof key));
    return source;
}

void simulation_call(struct simulation *simulation, const struct simulated_call *given)
{
    run_until(simulation, given->at_ms * US_PER_MS);
    if (simulation->sample_us == NEVER)
        simulation->sample_us = next_sample_us(simulation->now_us);
    if (given->muted) {
        mute_call(simulation, given);
        return;
    }

    struct running_call *call = mem_zeroed(sizeof *call);
    *call = (struct running_call){.at_ms = given->at_ms,
                                  .latency_ms = given->latency_ms,
                                  .source = source_of(simulation, given),
                                  .size = given->details.traits.size,
                                  .status = given->status,
                                  .drop.type = EVENT_DROP_ORDER};
    call->id =
        core_call_id(core_submit(simulation->core, &(struct submission){.facts = &given->facts,
                                                                        .details = given->details,
                                                                        .caller = simulation}));
    map_put(&simulation->calls, &call->id, sizeof call->id, call);
    if (given->dropped_ms)
        heap_set(&simulation->events, &call->drop.node, given->dropped_ms * US_PER_MS);
    advance(simulation);
}

int64_t simulation_finish(struct simulation *simulation, int64_t until_ms)
{
    while (map_count(&simulation->calls) && next_event_us(simulation) < NEVER)
        step(simulation, NEVER);
    run_until(simulation, next_sample_us(max_i64(simulation->now_us + 1, until_ms * US_PER_MS)));
    simulation->is_over = true;
    struct running_call *call;
    MAP_EACH (call, &simulation->calls)
        drop_call(simulation, call);
    take_sample(simulation);

    const int64_t end_ms = now(simulation).ms;
    if (simulation->recorder) {
        recorder_flush(simulation->recorder);
        run_beat(simulation->setup.store, end_ms, 0, true);
    }
    recorder_free(simulation->recorder);
    core_free(simulation->core);
    map_clear(&simulation->sources, free);
    heap_release(&simulation->events);
    free(simulation->awaited.items);
    free(simulation);
    return end_ms;
}
