/* Time passing in a world: attempts leave, arrive and come back. */
#include "world.h"

#include "suite.h"

#define SURVEY_EVERY_US MILLISECONDS(500)

static int64_t draw_us(struct world *world, struct span span)
{
    return random_between(&world->random, span.min_us, span.max_us);
}

static void end_call(struct world *world, struct world_call *call, enum end_reason end_reason)
{
    assert_int_equal(call->end_reason, END_NONE);
    assert_false(call->engine.in_flight);
    engine_remove(world->engine, &call->engine, world->now_us);
    call->end_reason = end_reason;
    call->ended_us = world->now_us;
    world->unfinished--;
}

void world_withdraw(struct world *world, struct world_call *call)
{
    end_call(world, call, END_EXPIRED);
}

static int64_t allowed_us(void *world, const struct place *place)
{
    (void)place;
    return ((struct world *)world)->expire_after_ms * US_PER_MS;
}

static bool note_expired(void *world, struct engine_call *call)
{
    ((struct world *)world)->expired = OWNER_OF(call, struct world_call, engine);
    return false;
}

static void expire(struct world *world)
{
    do {
        world->expired = NULL;
        engine_each_expired(world->engine, world->now_us, allowed_us, note_expired, world);
        if (world->expired)
            world_withdraw(world, world->expired);
    } while (world->expired);
}

static void check_order(struct world *world, struct world_call *call)
{
    const struct place *place = &call->facts.place;
    if (!call->facts.writes || !place->space[0])
        return;
    const struct phrase lane = phrase_of("%s %s", place->project, place->space);
    const struct world_call *last = map_get_text(&world->last_writes, lane.text);
    if (last && last != call) {
        assert_true(last->engine.id < call->engine.id);
        assert_int_not_equal(last->end_reason, END_NONE);
    }
    map_remove(&world->last_writes, lane.text, strlen(lane.text));
    map_put_text(&world->last_writes, lane.text, call);
}

static void send_what_may_go(struct world *world)
{
    const int64_t promised_us = engine_wake_us(world->engine);
    for (struct attempt *flying; (flying = engine_next(world->engine, world->now_us));) {
        struct world_call *call = OWNER_OF(flying->call, struct world_call, engine);
        assert_true(promised_us <= world->now_us);
        assert_int_equal(call->end_reason, END_NONE);
        check_order(world, call);
        if (!call->first_sent_us)
            call->first_sent_us = world->now_us;

        struct world_attempt *attempt = mem_zeroed(sizeof *attempt);
        *attempt = (struct world_attempt){.call = call,
                                          .sent_us = world->now_us,
                                          .record_first =
                                              flying->record_first ||
                                              (flying->call->queued && !flying->call->repeatable),
                                          .flying = flying};
        *ARRAY_PUSH(&world->attempts) = attempt;
        heap_set(&world->events, &attempt->event, world->now_us + draw_us(world, world->way_in));
    }
    assert_true(engine_wake_us(world->engine) > world->now_us);
}

static struct reply answer(struct world *world, const struct call_facts *facts)
{
    struct world_fault *fault = &world->fault;
    if (fault->count && target_covers(&fault->target, &facts->place) &&
        random_between(&world->random, 1, 100) <= fault->percent) {
        fault->count--;
        return fault->reply;
    }
    const enum quota full = referee_admit(&world->referee, facts, false, world->now_us);
    if (full == QUOTA_NONE)
        return (struct reply){.verdict = VERDICT_DELIVERED};
    world->refusals++;
    const bool named =
        world->referee.names_project_quota && quota_info(full)->scope == SCOPE_PROJECT;
    return (struct reply){.verdict = VERDICT_RATE_LIMITED,
                          .named_scope = named ? SCOPE_PROJECT : SCOPE_NONE};
}

static void advance(struct world *world, struct world_attempt *attempt)
{
    if (!attempt->arrived_us) {
        attempt->arrived_us = world->now_us;
        attempt->reply = answer(world, &attempt->call->facts);
        heap_set(&world->events, &attempt->event, world->now_us + draw_us(world, world->way_back));
        return;
    }
    heap_remove(&world->events, &attempt->event);
    if (!attempt->flying)
        return;
    const struct flight flight = {attempt->sent_us, world->now_us};
    const struct attempt_end end =
        engine_finish(world->engine, attempt->flying, &attempt->reply, flight, world->now_us);
    attempt->flying = NULL;
    attempt->ended_us = world->now_us;
    attempt->backoff = end.backoff;
    if (end.end_reason != END_NONE)
        end_call(world, attempt->call, end.end_reason);
}

static void step(struct world *world, int64_t until_us)
{
    send_what_may_go(world);
    struct heap_node *event = heap_first(&world->events);
    const int64_t wake_us = engine_wake_us(world->engine) + draw_us(world, world->oversleep);
    const int64_t rival_us = world->rival_every_us ? world->rival_us : NEVER;
    world->now_us =
        min_i64(min_i64(min_i64(until_us, wake_us), min_i64(world->survey_us, rival_us)),
                event ? event->key : NEVER);

    if (event && event->key == world->now_us)
        advance(world, OWNER_OF(event, struct world_attempt, event));
    if (rival_us == world->now_us) {
        const struct call_facts facts = world_facts("webhooks", "POST /v1/spaces/A/messages");
        referee_admit(&world->referee, &facts, world->rival_insists, world->now_us);
        world->rival_us += world->rival_every_us + draw_us(world, (struct span){-5000, 5000});
    }
    if (world->survey_us == world->now_us) {
        expire(world);
        world_lane_status(world, "all");
        world->survey_us += SURVEY_EVERY_US;
    }
}

void world_run(struct world *world, int64_t for_us)
{
    const int64_t until_us = world->now_us + for_us;
    while (world->now_us < until_us)
        step(world, until_us);
}

void world_drain(struct world *world, int64_t within_us)
{
    const int64_t until_us = world->now_us + within_us;
    while (world->unfinished && world->now_us < until_us)
        step(world, until_us);
    assert_int_equal(world->unfinished, 0);
}

static void restore(struct world *world, const struct world_attempt *attempt)
{
    const enum verdict verdict = attempt->reply.verdict;
    const struct past_attempt past = {
        .sent_us = attempt->sent_us,
        .ended_us = attempt->ended_us ? attempt->ended_us : world->now_us,
        .got_through =
            attempt->ended_us && (verdict == VERDICT_DELIVERED || verdict == VERDICT_REJECTED),
        .backoff = attempt->backoff,
    };
    if (attempt->ended_us || attempt->record_first)
        engine_restore(world->engine, &attempt->call->facts, "", &past, world->now_us);
}

void world_restart(struct world *world, bool crash)
{
    for (size_t i = 0; crash && i < world->attempts.count; i++) {
        struct world_attempt *attempt = world->attempts.items[i];
        if (attempt->flying)
            engine_finish(world->engine, attempt->flying, &(struct reply){0}, (struct flight){0},
                          world->now_us);
        attempt->flying = NULL;
    }
    for (struct heap_node *event; (event = heap_first(&world->events));) {
        world->now_us = event->key;
        advance(world, OWNER_OF(event, struct world_attempt, event));
    }
    world->survey_us = world->now_us + SURVEY_EVERY_US;

    engine_free(world->engine);
    world->engine = engine_new(&world->settings, world->random.state);
    if (crash)
        engine_distrust_past(world->engine, world->now_us);
    world_configure(world);
    for (size_t i = 0; i < world->attempts.count; i++)
        restore(world, world->attempts.items[i]);
    for (size_t i = 0; i < world->calls.count; i++) {
        struct world_call *call = world->calls.items[i];
        if (call->end_reason == END_NONE)
            engine_add(world->engine, &call->engine, &call->facts, "", world->now_us);
    }
}
