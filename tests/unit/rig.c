#include "rig.h"

#include "journal/orders.h"
#include "journal/recovery.h"
#include "message/merge.h"
#include "store/record.h"
#include "store/settings.h"
#include "suite.h"

#include <stdlib.h>

enum {
    TEXT_BYTES = 80,
};

int64_t rig_now_ms(const struct rig *rig)
{
    return rig->now_us / US_PER_MS;
}

static struct instant now(void *context)
{
    const struct rig *rig = context;
    return (struct instant){rig->now_us, rig_now_ms(rig)};
}

static struct rig_call *call_with(const struct rig *rig, int64_t id)
{
    return map_get(&rig->by_id, &id, sizeof id);
}

static void record(void *context, const struct change *change)
{
    struct rig *rig = context;
    journal_add_change(rig->journal, change);
    struct rig_call *call = call_with(rig, change->call_id);
    call->was_promoted |= change->kind == CHANGE_PROMOTE;
    call->was_retried |= change->kind == CHANGE_REVIVE;
    if (change->kind == CHANGE_END) {
        call->end_reason = change->end.reason;
        call->ends++;
        call->ended_ms = change->at_ms;
    }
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
    while (fitted < count &&
           message_size_add(size, call_with(context, ids[fitted])->details.traits.size, limits))
        fitted++;
    return fitted;
}

static void create_once(struct rig *rig, const struct outgoing *outgoing)
{
    const size_t size = outgoing->id_count * sizeof *outgoing->ids;
    if (outgoing->id_slot != ID_NONE && outgoing->queued) {
        if (map_get(&rig->request_ids, outgoing->ids, size))
            return;
        map_put(&rig->request_ids, outgoing->ids, size, rig);
    }
    rig->messages++;
    for (size_t i = 0; i < outgoing->id_count; i++) {
        struct rig_call *call = call_with(rig, outgoing->ids[i]);
        if (!call->shown++)
            call->first_shown_as = rig->messages;
        call->shown_ms = rig_now_ms(rig);
        call->shown_as = rig->messages;
    }
}

static int32_t google_status(struct rig *rig, const struct outgoing *outgoing)
{
    static const int32_t faults[] = {429, 503, 0, 0};
    int32_t status = rig->max_members && outgoing->id_count > (size_t)rig->max_members ? 413 : 200;
    for (size_t i = 0; i < outgoing->id_count; i++) {
        struct rig_call *call = call_with(rig, outgoing->ids[i]);
        call->attempts++;
        status = call->guilty ? 400 : call->draws_500 ? 500 : status;
    }
    if (rig->failing_status)
        return rig->failing_status;
    const bool faulty = random_between(&rig->random, 1, 100) <= rig->fault_percent;
    const int64_t fault = random_between(&rig->random, 0, COUNT_OF(faults) - 1);
    if (status == 200 && (!faulty || fault == COUNT_OF(faults) - 1))
        create_once(rig, outgoing);
    return rig->loses_replies ? 0 : faulty ? faults[fault] : status;
}

static enum end_reason start_flight(void *context, struct outgoing *outgoing)
{
    struct rig *rig = context;
    for (size_t i = 0; i < rig->controls.list.count; i++) {
        const struct control *control = &rig->controls.list.items[i];
        assert_false(control->action == CONTROL_PAUSE && control->until_ms > rig_now_ms(rig) &&
                     !control->sender.text[0] && !control->except_urgent &&
                     target_covers(&control->target, outgoing->place));
    }
    rig->attempts++;
    const int32_t status = google_status(rig, outgoing);
    for (size_t i = 0; i < outgoing->id_count; i++) {
        struct rig_call *call = call_with(rig, outgoing->ids[i]);
        call->faults += status == 0 || status == 429 || status == 503;
        call->lost_replies += status == 0 || status == 500;
        call->went_unrecorded |= rig->has_trouble;
        call->says_when = outgoing->says_when;
    }
    *ARRAY_PUSH(&rig->flights) =
        (struct rig_flight){outgoing,
                            rig->now_us,
                            rig->now_us + random_between(&rig->random, 40, 120) * US_PER_MS,
                            {.verdict = reply_verdict(status), .status = status}};
    return END_NONE;
}

static void answer(void *context, void *caller, const struct answer *given)
{
    struct rig_call *call = caller;
    call->answered_ms = rig_now_ms(context);
    call->answers++;
    call->answer = *given;
    call->call = NULL;
}

static void end_transaction(struct rig *rig)
{
    struct error error;
    if (!store_end(rig->store, &error))
        fail_msg("%s", error.message);
}

static void start(struct rig *rig)
{
    static const struct core_driver driver = {now,          record, has_room, fit,
                                              start_flight, answer, NULL};
    rig->core = core_new(&(struct core_setup){&driver, rig, rig->config, 0, rig->random.state});
    rig->journal = journal_new(rig->store, rig->core);
    /* A gateway could use a lost call's id again, but here an id stands for one call. */
    core_skip_ids(rig->core, (int64_t)rig->calls.count);
    struct error error;
    if (!recovery_load(rig->store, rig->core, rig->journal, rig->config, &error))
        fail_msg("%s", error.message);
    store_begin_write(rig->store, false);
    settings_save(rig->store, rig_now_ms(rig), rig->config);
    run_start(rig->store, rig_now_ms(rig), "");
    end_transaction(rig);
    rig->commit_us = NEVER;
    rig->tick_us = rig->now_us + SAMPLE_STEP_MS * US_PER_MS;
}

static void stop(struct rig *rig)
{
    journal_free(rig->journal);
    core_free(rig->core);
    rig->flights.count = 0;
    rig->is_stalled = rig->has_trouble = false;
    for (size_t i = 0; i < rig->calls.count; i++) {
        struct rig_call *call = rig->calls.items[i];
        call->call = NULL;
        call->met_crash = true;
        call->crashed_unrecorded |= call->went_unrecorded;
    }
}

struct rig *rig_new(uint64_t seed)
{
    struct rig *rig = mem_zeroed(sizeof *rig);
    rig->seed = rig->random.state = seed;
    rig->config = config_new();
    rig->store = store_create(":memory:", ORIGIN_GATEWAY, &(struct error){""});
    assert_non_null(rig->store);
    rig->now_us = rig->began_us = (clock_wall_ms() / MS_PER_S + 2) * US_PER_S;
    start(rig);
    return rig;
}

void rig_free(struct rig *rig)
{
    stop(rig);
    map_clear(&rig->by_id, free);
    map_clear(&rig->request_ids, NULL);
    free(rig->calls.items);
    free(rig->flights.items);
    free(rig->controls.list.items);
    store_close(rig->store);
    config_free(rig->config);
    free(rig);
}

void rig_kill_and_restart(struct rig *rig, int64_t down_ms)
{
    stop(rig);
    rig->now_us += down_ms * US_PER_MS;
    start(rig);
}

void rig_set(struct rig *rig, const char *name, const char *value)
{
    assert_true(config_set(rig->config, name, value, &(struct error){""}));
    core_configure(rig->core, rig->config);
    journal_add_settings(rig->journal, rig->config, rig_now_ms(rig));
}

struct call_facts rig_facts(const char *project, const char *space, bool queued)
{
    struct call_facts facts = {.method = call_method_named("spaces.messages.create"),
                               .quotas = QUOTA_BIT(QUOTA_SPACE_WRITES),
                               .writes = true,
                               .queued = queued};
    TEXT_COPY(facts.place.project, project);
    TEXT_COPY(facts.place.space, space);
    return facts;
}

struct rig_call *rig_submit(struct rig *rig, struct call_facts facts, struct call_details details)
{
    static char parts[] = "POST\0/v1/";
    static const struct request request = {parts, parts + 5, parts + 9, parts + 9, 0};
    static const struct kept_request with_id = {(struct request *)&request, .id = {"id"}},
                                     without_id = {.request = (struct request *)&request};
    struct rig_call *call = mem_zeroed(sizeof *call);
    *call = (struct rig_call){.id = (int64_t)rig->calls.count + 1,
                              .facts = facts,
                              .details = details,
                              .accepted_ms = rig_now_ms(rig)};
    *ARRAY_PUSH(&rig->calls) = call;
    map_put(&rig->by_id, &call->id, sizeof call->id, call);
    call->call = core_submit(
        rig->core, &(struct submission){&facts, details, details.id_slot ? &with_id : &without_id,
                                        call, WAIT_IF_FIRST, 0, false});
    assert_int_equal(core_call_id(call->call), call->id);
    return call;
}

struct call_details rig_details(const char *sender, uint32_t group, uint32_t thread)
{
    return (struct call_details){
        .sender = phrase_of("%s", sender),
        .id_slot = ID_IN_QUERY,
        .traits = {.kind = group ? MERGE_MESSAGE : MERGE_NEVER,
                   .group = group,
                   .thread = thread,
                   .credential = 1,
                   .size = {.text_bytes = TEXT_BYTES, .body_bytes = TEXT_BYTES + 11}}};
}

struct rig_call *rig_post(struct rig *rig, const char *space, uint32_t group)
{
    return rig_submit(rig, rig_facts("webhooks", space, true), rig_details("", group, 0));
}

void rig_control(struct rig *rig, enum control_action action, const char *target, int64_t for_ms)
{
    struct control control = {.action = action};
    TEXT_COPY(control.target.name, target);
    rig_apply(rig, control, for_ms);
}

void rig_apply(struct rig *rig, struct control control, int64_t for_ms)
{
    const int64_t now_ms = control.from_ms = rig_now_ms(rig);
    control.until_ms = now_ms + for_ms;
    store_begin_write(rig->store, false);
    control_insert(rig->store, &control);
    controls_read(rig->store, now_ms, now_ms, &rig->controls);
    struct controls all = {0};
    recovery_read_controls(rig->store, 0, &all);
    end_transaction(rig);
    recovery_set_controls(rig->core, &all);
    journal_add_control_taken(rig->journal, control.id, false, now_ms);
    free(all.list.items);
}

struct selection rig_only(const struct rig_call *call)
{
    struct selection selection = selection_of_all();
    selection.ids = &call->id;
    selection.id_count = 1;
    return selection;
}

int64_t rig_order(struct rig *rig, enum order_action action, struct selection selection)
{
    struct order order = {
        .at_ms = rig_now_ms(rig), .action = action, .selection = selection, .with_urgent = true};
    store_begin_write(rig->store, false);
    order.selection.last_id = min_i64(selection.last_id, record_read(rig->store).last_call_id);
    order_insert(rig->store, &order);
    end_transaction(rig);
    for (int64_t id = max_i64(selection.first_id, 1); id <= order.selection.last_id; id++)
        call_with(rig, id)->was_ordered_dropped |= action == ORDER_DROP;
    orders_step(rig->store, rig->core, rig->journal, 0, &(struct order){0});
    return order.id;
}

static void note_withdrawn(void *context, void *caller, int64_t call_id)
{
    (void)context, (void)call_id;
    ((struct rig_call *)caller)->was_withdrawn = true;
}

void rig_stall(struct rig *rig, int64_t for_ms)
{
    if (rig->commit_us == NEVER || rig->committed || rig->is_stalled)
        return;
    rig->commit_us = rig->now_us + for_ms * US_PER_MS;
    rig->is_stalled = rig->has_trouble = true;
    core_withdraw_storing(rig->core, note_withdrawn, rig);
    journal_give_up_waiting(rig->journal);
}

static void note_recovery(struct rig *rig)
{
    if (!rig->has_trouble || journal_is_due(rig->journal) ||
        journal_status(rig->journal)->health != JOURNAL_WORKING)
        return;
    rig->has_trouble = false;
    for (size_t i = 0; i < rig->calls.count; i++) {
        struct rig_call *call = rig->calls.items[i];
        call->went_unrecorded &= call->end_reason == END_NONE;
    }
}

/* The transaction ends a moment before the loop hears of it. */
static void carry_on_commit(struct rig *rig)
{
    if (rig->committed) {
        rig->commit_us = NEVER;
        rig->is_stalled = false;
        journal_end(rig->journal);
        note_recovery(rig);
        assert_int_not_equal(journal_status(rig->journal)->health, JOURNAL_BROKEN);
        orders_step(rig->store, rig->core, rig->journal, 0, &(struct order){0});
        return;
    }
    if (rig->now_us < rig->failing_until_us) {
        store_abort(rig->store, &(struct error){"the disk is full"});
        rig->has_trouble = true;
    }
    journal_commit(rig->journal);
    rig->committed = true;
    rig->commit_us = rig->now_us + random_between(&rig->random, 0, 3) * US_PER_MS;
}

static void take_due_replies(struct rig *rig)
{
    for (size_t i = 0; i < rig->flights.count;) {
        const struct rig_flight flight = rig->flights.items[i];
        if (flight.reply_us > rig->now_us) {
            i++;
            continue;
        }
        rig->flights.items[i] = rig->flights.items[--rig->flights.count];
        struct attempt_report report = {.reply = flight.reply};
        if (flight.reply.status)
            report.flight = (struct flight){flight.left_us, flight.reply_us};
        core_attempt_ended(rig->core, flight.outgoing, &report);
    }
}

void rig_run(struct rig *rig, int64_t for_ms)
{
    for (const int64_t until_us = rig->now_us + for_ms * US_PER_MS;;) {
        core_advance(rig->core);
        if (rig->commit_us == NEVER && journal_is_due(rig->journal)) {
            journal_begin(rig->journal);
            rig->committed = false;
            rig->commit_us = rig->now_us + random_between(&rig->random, 1, 10) * US_PER_MS;
        }
        int64_t next_us = min_i64(min_i64(rig->commit_us, rig->tick_us), core_wake_us(rig->core));
        for (size_t i = 0; i < rig->flights.count; i++)
            next_us = min_i64(next_us, rig->flights.items[i].reply_us);
        rig->now_us = max_i64(rig->now_us, min_i64(next_us, until_us));
        if (next_us > until_us)
            return;

        take_due_replies(rig);
        if (rig->commit_us <= rig->now_us)
            carry_on_commit(rig);
        if (rig->tick_us <= rig->now_us) {
            rig->tick_us += SAMPLE_STEP_MS * US_PER_MS;
            core_expire(rig->core, INT32_MAX);
            journal_add_sample(rig->journal, rig_now_ms(rig),
                               &(struct heartbeat){.keep_ms = MS_PER_DAY});
        }
    }
}

void rig_run_until_shown(struct rig *rig, const struct rig_call *call)
{
    for (int64_t waited_ms = 0; !call->shown && waited_ms < MS_PER_MINUTE; waited_ms += 10)
        rig_run(rig, 10);
    assert_int_equal(call->shown, 1);
}

struct stored_call rig_stored(struct rig *rig, const struct rig_call *call)
{
    struct stored_call stored = {0};
    store_begin_read(rig->store);
    call_find(rig->store, call->id, &stored);
    end_transaction(rig);
    return stored;
}

struct order rig_stored_order(struct rig *rig, int64_t id)
{
    struct order order;
    store_begin_read(rig->store);
    assert_true(order_find(rig->store, id, &order));
    end_transaction(rig);
    return order;
}
