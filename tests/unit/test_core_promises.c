/* What the core promises, through random posts, faults, stalls, orders and kills. */
#include "expect.h"
#include "rig.h"
#include "store/tally.h"

#include <stdlib.h>

static uint64_t seed_count(void)
{
    const char *wanted = getenv("CHATQUOTA_SEEDS");
    return wanted ? strtoull(wanted, NULL, 10) : 30;
}

static bool chance(struct rig *rig, int64_t percent)
{
    return random_between(&rig->random, 1, 100) <= percent;
}

static void submit_at_random(struct rig *rig)
{
    struct random *random = &rig->random;
    const bool is_crowd = rig->seed % 7 == 0;
    const struct phrase sender =
        phrase_of("10.0.0.%d", (int)random_between(random, 1, is_crowd ? 25 : 3));
    const uint32_t thread = chance(rig, 40) ? (uint32_t)random_between(random, 1, 2) : 0;
    const uint32_t kind = (uint32_t)random_between(random, 0, 9) / 4;
    const bool queued = chance(rig, 90), has_id = queued && chance(rig, 95);
    struct call_details details =
        rig_details(sender.text, has_id && kind ? kind + 3 * thread : 0, thread);
    details.id_slot = has_id ? ID_IN_QUERY : ID_NONE;
    details.urgent = chance(rig, 15);
    const char *project = chance(rig, 80) ? "webhooks" : "app";
    struct rig_call *call =
        rig_submit(rig, rig_facts(project, chance(rig, 70) ? "A" : "B", queued), details);
    call->guilty = chance(rig, 4);
    call->draws_500 = has_id && rig->seed % 2 && chance(rig, 3);
}

static void order_at_random(struct rig *rig)
{
    struct selection some = selection_of_all();
    some.first_id = random_between(&rig->random, 1, (int64_t)rig->calls.count);
    some.last_id = some.first_id + random_between(&rig->random, 0, 8);
    rig_order(rig, (enum order_action)random_between(&rig->random, 0, ORDER_ACTION_COUNT - 1),
              some);
}

static void control_at_random(struct rig *rig)
{
    struct control control = {.target = target_of(TARGET_ALL, ""), .rate = {"30/min"}};
    control.action = chance(rig, 50) ? CONTROL_PAUSE : CONTROL_THROTTLE;
    control.except_urgent = control.action == CONTROL_PAUSE && chance(rig, 50);
    if (chance(rig, 70))
        assert_true(sender_filter_parse(chance(rig, 50) ? "10.0.0.1" : "10.0.0.2/31",
                                        &control.sender, &(struct error){""}));
    rig_apply(rig, control, random_between(&rig->random, 1, 8000));
}

/* A real gateway would find such a call in the note beside its database, which a rig lacks. */
static bool has_withdrawn_call_on_disk(struct rig *rig)
{
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        if (call->was_withdrawn && rig_stored(rig, call).id &&
            rig_stored(rig, call).outcome == OUTCOME_WAITING)
            return true;
    }
    return false;
}

static void act_at_random(struct rig *rig)
{
    static const char *const merge_afters[] = {"off", "0s", "10s"};
    struct random *random = &rig->random;
    struct rig_call *last = rig->calls.items[rig->calls.count - 1];
    const int64_t choice = random_between(random, 0, 39);
    if (choice < 6) {
        order_at_random(rig);
    } else if (choice < 9) {
        if (!has_withdrawn_call_on_disk(rig))
            rig_kill_and_restart(rig, random_between(random, 1, 3000));
    } else if (choice < 11) {
        rig->failing_until_us = rig->now_us + random_between(random, 1, 4000) * US_PER_MS;
    } else if (choice < 15) {
        rig_control(rig, choice < 13 ? CONTROL_PAUSE : CONTROL_MERGE,
                    choice % 2 ? "all" : "spaces/A", random_between(random, 1, 8000));
    } else if (choice < 16) {
        rig_set(rig, "merge.after", merge_afters[random_between(random, 0, 2)]);
    } else if (choice < 19) {
        rig_stall(rig, random_between(random, 1, 2000));
    } else if (choice < 22) {
        control_at_random(rig);
    } else if (choice < 26 && last->call) {
        last->has_hung_up = true;
        core_hang_up(rig->core, last->call);
    }
}

static bool has_id(const struct rig *rig, const struct rig_call *call)
{
    return call->details.id_slot != ID_NONE && rig->config->retry.add_request_id;
}

static bool has_cause(const struct rig *rig, const struct rig_call *call,
                      const struct stored_call *stored)
{
    if (stored->outcome == OUTCOME_DROPPED)
        return call->was_ordered_dropped || call->was_withdrawn;
    const int64_t allowed_ms = call->facts.queued
                                   ? config_at(rig->config, &call->facts.place).expire_after_ms
                                   : rig->config->gateway.hold_ms;
    switch (call->end_reason) {
    case END_REJECTED:
        return call->guilty;
    case END_EXHAUSTED:
        return call->draws_500 || call->faults > rig->config->retry.max_retries / 2;
    case END_EXPIRED:
        return call->ended_ms - call->accepted_ms >= allowed_ms;
    case END_UNKNOWN:
        return !has_id(rig, call) && (call->lost_replies || call->met_crash);
    case END_HUNG_UP:
        return call->has_hung_up;
    default:
        return false;
    }
}

static bool may_double(const struct rig *rig, const struct rig_call *call)
{
    /* The rest of a message in doubt goes again without a member that is dropped. */
    bool lost_member = false;
    for (size_t i = 0; i < rig->calls.count; i++)
        lost_member |= rig->calls.items[i]->first_shown_as == call->first_shown_as &&
                       rig->calls.items[i] != call && rig->calls.items[i]->was_ordered_dropped;
    return lost_member || call->crashed_unrecorded || (call->was_retried && !has_id(rig, call));
}

static void check_call(const struct rig *rig, const struct rig_call *call,
                       const struct stored_call *stored)
{
    assert_in_range(call->answers, 0, 1);
    assert_null(call->call);
    if (call->shown > 1 && !may_double(rig, call))
        fail_msg("seed %d: call %d shows twice", (int)rig->seed, (int)call->id);
    if (call->was_withdrawn)
        assert_int_equal(call->attempts, 0);
    if (call->answers && call->answer.kind == ANSWER_NOT_STORED)
        assert_true(!stored->id && !call->attempts);
    else if (call->answers && call->facts.queued)
        assert_int_equal(stored->id, call->id);
    if (call->answers && call->answer.kind == ANSWER_GAVE_UP && !call->answer.in_doubt)
        assert_int_equal(call->shown, 0);
    if (!stored->id)
        return;
    assert_int_not_equal(stored->outcome, OUTCOME_WAITING);
    if (stored->outcome == OUTCOME_DELIVERED)
        assert_true(call->shown);
    else if (!has_cause(rig, call, stored))
        fail_msg("seed %d: call %d is %s (%s) for no cause", (int)rig->seed, (int)call->id,
                 outcome_name(stored->outcome), end_reason_name(call->end_reason));
}

/* Whether the call is urgent, or a later urgent call of its thread takes it along. */
static bool is_hurried(const struct rig *rig, const struct rig_call *call)
{
    for (size_t i = (size_t)call->id - 1; i < rig->calls.count; i++) {
        const struct rig_call *later = rig->calls.items[i];
        const bool is_bound =
            later == call || (call->details.traits.thread &&
                              later->details.traits.thread == call->details.traits.thread);
        if (is_bound && (later->details.urgent || later->was_promoted))
            return true;
    }
    return false;
}

/* The promise that `later` would break by showing before `earlier`, or NULL. */
static const char *promise_between(const struct rig *rig, const struct rig_call *earlier,
                                   const struct rig_call *later)
{
    const struct merge_traits *first = &earlier->details.traits, *second = &later->details.traits;
    if (strcmp(earlier->facts.place.space, later->facts.place.space) != 0)
        return NULL;
    if (first->thread && first->thread == second->thread)
        return "its conversation";
    if (strcmp(earlier->details.sender.text, later->details.sender.text) != 0 ||
        strcmp(earlier->facts.place.project, later->facts.place.project) != 0)
        return NULL;
    if (earlier->details.urgent)
        return "an urgent call of its sender";
    const bool merges_past = first->group && second->group && first->group != second->group;
    return merges_past || is_hurried(rig, later) ? NULL : "its sender";
}

static void check_order(const struct rig *rig)
{
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *earlier = rig->calls.items[i];
        for (size_t k = i + 1; earlier->shown && earlier->ends < 2 && k < rig->calls.count; k++) {
            const struct rig_call *later = rig->calls.items[k];
            /* A relayed call is not earlier or later than a call that is still being stored. */
            const bool overlap = earlier->facts.queued && !later->facts.queued &&
                                 (!earlier->answers || earlier->answered_ms >= later->accepted_ms);
            if (!later->shown || later->first_shown_as >= earlier->first_shown_as || overlap)
                continue;
            const char *promise = promise_between(rig, earlier, later);
            if (promise)
                fail_msg("seed %d: call %d passed call %d of %s", (int)rig->seed, (int)later->id,
                         (int)earlier->id, promise);
        }
    }
}

static bool count_queued(void *count, const struct queued_call *queued)
{
    (void)queued;
    ++*(int64_t *)count;
    return true;
}

/* What the seeds must have met between them, for the test to mean anything. */
struct paths_met {
    int64_t merged, withdrawn, promoted, revived, ends[END_COUNT];
};

static void check_all(struct rig *rig, struct paths_met *coverage)
{
    int64_t outcomes[OUTCOME_COUNT] = {0}, merged = 0, in_outbox = 0;
    for (size_t i = 0; i < rig->calls.count; i++) {
        const struct rig_call *call = rig->calls.items[i];
        const struct stored_call stored = rig_stored(rig, call);
        check_call(rig, call, &stored);
        outcomes[stored.outcome] += stored.id != 0;
        merged += stored.outcome == OUTCOME_DELIVERED && stored.merged_into;
        coverage->withdrawn += call->was_withdrawn && stored.id;
        coverage->promoted += call->was_promoted;
        coverage->revived += call->was_retried;
        coverage->ends[call->end_reason]++;
    }
    coverage->merged += merged;
    check_order(rig);

    struct tally tally;
    const struct selection all = selection_of_all();
    store_begin_read(rig->store);
    subject_find(rig->store, &all.target, &tally);
    outbox_each(rig->store, &all, count_queued, &in_outbox);
    assert_true(store_end(rig->store, &(struct error){""}));
    assert_memory_equal(tally.calls, outcomes, sizeof outcomes);
    assert_int_equal(tally.merged, merged);
    assert_int_equal(in_outbox, outcomes[OUTCOME_DEAD]);
}

static void whatever_happens_no_call_is_lost_doubled_or_out_of_order(void **state)
{
    (void)state;
    static const char *const expiries[] = {"8s", "40s", "40s", "3m"};
    struct paths_met coverage = {0};
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct rig *rig = rig_new(seed);
        rig->fault_percent = (int64_t)seed % 3 * 15;
        rig_set(rig, "retry.max_backoff", "2s");
        rig_set(rig, "retry.expire_after", expiries[seed % 4]);
        rig_set(rig, "retry.add_request_id", seed % 5 ? "true" : "false");
        for (int step = 0; step < 150; step++) {
            submit_at_random(rig);
            rig_run(rig, random_between(&rig->random, 0, 15));
            act_at_random(rig);
            rig_run(rig, random_between(&rig->random, 0, 1) * random_between(&rig->random, 0, 700));
        }
        rig_run(rig, seed % 4 == 3 ? 4 * MS_PER_MINUTE : 90 * MS_PER_S);
        check_all(rig, &coverage);
        rig_free(rig);
    }
    assert_true(coverage.merged && coverage.withdrawn && coverage.promoted && coverage.revived);
    for (enum end_reason reason = END_DELIVERED; reason <= END_UNKNOWN; reason++)
        assert_true(coverage.ends[reason]);
    assert_true(coverage.ends[END_HUNG_UP] && coverage.ends[END_DROPPED]);
}

static void flood_at_random(struct rig *rig)
{
    const int64_t floods = random_between(&rig->random, 1, 6);
    for (uint32_t i = 0; i < 60 * floods; i++) {
        const int flood = (int)(i % floods);
        const struct call_details details =
            rig_details(phrase_of("10.0.1.%d cron", flood).text, 100 + i, 100 + i);
        rig_submit(rig, rig_facts(flood % 2 ? "app" : "webhooks", "A", true), details);
    }
    rig_run(rig, random_between(&rig->random, 50, 5000));
}

static void a_sender_with_nothing_waiting_gets_one_of_the_next_two_slots(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct rig *rig = rig_new(seed);
        flood_at_random(rig);
        const int64_t began_with = rig->messages;
        for (int post = 0; post < 12; post++) {
            const struct call_facts facts =
                rig_facts(chance(rig, 50) ? "app" : "webhooks", "A", chance(rig, 50));
            const struct rig_call *quiet = rig_submit(
                rig, facts, rig_details(chance(rig, 70) ? "10.0.2.1 ci" : "deploy", 0, 0));
            rig_run(rig, 30);
            const int64_t before = rig->messages;
            rig_run_until_shown(rig, quiet);
            assert_in_range(quiet->shown_as, before, before + 2);
            rig_run(rig, 150 + chance(rig, 50) * random_between(&rig->random, 0, 2500));
        }
        assert_true(rig->messages - began_with >= 12 + 2); /* the floods are not starved */
        rig_free(rig);
    }
}

int test_core_promises(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_happens_no_call_is_lost_doubled_or_out_of_order),
        cmocka_unit_test(a_sender_with_nothing_waiting_gets_one_of_the_next_two_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
