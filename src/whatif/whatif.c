#include "whatif/whatif.h"

#include "base/random.h"
#include "store/activity.h"
#include "store/imports.h"
#include "store/tally.h"
#include "whatif/assumptions.h"

#include <stdlib.h>

enum {
    CLIENT_CLOSED_REQUEST = 499, /* nginx's own status, which says nothing of Google's answer */
};

struct rerun {
    struct whatif *whatif;
    struct store *store;
    struct simulation *simulation;
    int64_t history_to_ms;
    struct stored_call call; /* whose attempts are being read; its id is 0 before the first */
    int64_t http_429;
    int32_t status;
    int64_t latency_ms; /* of the latest reply, which stands in for any that is not known */
    struct random random;
    struct rerun_facts facts;
};

static void observe(void *context, const struct call_result *result)
{
    struct whatif *whatif = context;
    comparison_add(&whatif->comparison, SIDE_SIMULATED, result);
}

static bool note_death(void *died_ms, const struct stored_call *call, const struct death *death)
{
    (void)call;
    *(int64_t *)died_ms = death->died_ms;
    return true;
}

/* Then it was dropped as a dead call, which held up nothing. */
static bool died_first(const struct rerun *rerun, const struct stored_call *call)
{
    int64_t died_ms = 0;
    deaths_of_call(rerun->store, call->id, note_death, &died_ms);
    return died_ms >= call->ended_ms;
}

static void pass_call_on(struct rerun *rerun)
{
    const struct stored_call *call = &rerun->call;
    if (!call->id)
        return;
    const int64_t ended_ms = call->ended_ms == NEVER ? rerun->history_to_ms : call->ended_ms;
    const struct call_result recorded = {&call->facts.place, call->outcome, call->accepted_ms,
                                         ended_ms, rerun->http_429};
    comparison_add(&rerun->whatif->comparison, SIDE_RECORDED, &recorded);

    struct simulated_call again = {call->accepted_ms, call->facts,   rerun->latency_ms,
                                   rerun->status,     call->details, 0};
    if (call->outcome == OUTCOME_DROPPED && !died_first(rerun, call)) {
        again.dropped_ms = call->ended_ms;
        rerun->facts.dropped++;
    }
    if (rerun->whatif->from_logs) {
        again.facts.queued = again.facts.writes;
        again.latency_ms += random_between(&rerun->random, 0, ASSUMED_JITTER_MS);
    }
    rerun->whatif->relayed += !again.facts.queued;
    rerun->facts.unfinished += call->ended_ms == NEVER;
    simulation_call(rerun->simulation, &again);
}

static bool read_attempt(void *context, const struct stored_call *call,
                         const struct stored_attempt *attempt)
{
    struct rerun *rerun = context;
    if (call->id != rerun->call.id) {
        pass_call_on(rerun);
        rerun->call = *call;
        rerun->http_429 = 0;
    }
    const bool refused_for_good = attempt->cause == CAUSE_NONE && attempt->status >= 300 &&
                                  attempt->status != CLIENT_CLOSED_REQUEST;
    rerun->status = refused_for_good ? attempt->status : 200;
    rerun->http_429 += attempt->status == 429;
    if (attempt->status > 0 && attempt->latency_ms >= 0) {
        rerun->latency_ms = attempt->latency_ms;
        rerun->facts.has_latency = true;
    }
    return true;
}

static bool is_replaced(const struct control *recorded, const struct controls *extra)
{
    for (size_t i = 0; i < extra->list.count; i++)
        if (recorded->action == CONTROL_THROTTLE &&
            target_equals(&recorded->target, &extra->list.items[i].target))
            return true;
    return false;
}

/* Gives how many of them are from the record. */
static size_t gather_controls(struct store *store, const struct whatif_question *question,
                              struct controls *controls)
{
    controls_read(store, question->span.from_ms, question->span.to_ms, controls);
    size_t kept = 0;
    for (size_t i = 0; i < controls->list.count; i++)
        if (!is_replaced(&controls->list.items[i], question->extra))
            controls->list.items[kept++] = controls->list.items[i];
    controls->list.count = kept;
    for (size_t i = 0; i < question->extra->list.count; i++) {
        struct control *control = ARRAY_PUSH(&controls->list);
        *control = question->extra->list.items[i];
        control->from_ms = question->span.from_ms;
    }
    return kept;
}

static int64_t waiting_before(struct store *store, int64_t at_ms)
{
    const struct target all = target_of(TARGET_ALL, "");
    const struct subject subject = subject_find(store, &all, NULL);
    struct tally tally;
    tally_at(store, &subject, at_ms - 1, &tally);
    return tally.calls[OUTCOME_WAITING];
}

bool whatif_run(struct model *model, const struct whatif_question *question, struct whatif *whatif,
                struct error *error)
{
    struct store *store = model_store(model);
    const struct span span = question->span;
    store_begin_read(store);
    const struct present present = model_present(model);
    whatif->from_logs = present.record.from_logs;

    struct config *quotas = evidence_of_quotas(question->then);
    struct google *google = google_new(quotas->limits);
    evidence_find_obstacles(store, span, &whatif->obstacles);
    for (size_t i = 0; i < whatif->obstacles.list.count; i++)
        google_add_obstacle(google, &whatif->obstacles.list.items[i]);

    struct controls controls = {0};
    struct rerun rerun = {
        .whatif = whatif,
        .store = store,
        .history_to_ms = present.at_ms,
        .latency_ms = ASSUMED_LATENCY_MS,
        .facts = {.earlier = waiting_before(store, span.from_ms),
                  .quotas = quotas,
                  .coarse_times =
                      whatif->from_logs && imports_are_coarse(store, span.from_ms, span.to_ms),
                  .controls = gather_controls(store, question, &controls)},
    };
    rerun.simulation = simulation_new(&(struct simulation_setup){
        span.from_ms, question->config, google, &controls, question->output, observe, whatif});
    attempts_by_call(store, span.from_ms, span.to_ms, read_attempt, &rerun);
    pass_call_on(&rerun);
    simulation_finish(rerun.simulation, span.to_ms);

    comparison_sort(&whatif->comparison);
    assumptions_list(question, &rerun.facts, whatif);
    free(controls.list.items);
    google_free(google);
    config_free(quotas);
    return store_end(store, error);
}

void whatif_release(struct whatif *whatif)
{
    comparison_release(&whatif->comparison);
    for (size_t i = 0; i < whatif->changes.count; i++)
        free(whatif->changes.items[i]);
    for (size_t i = 0; i < whatif->assumptions.count; i++)
        free(whatif->assumptions.items[i]);
    free(whatif->changes.items);
    free(whatif->assumptions.items);
    free(whatif->obstacles.list.items);
}

bool whatif_add_throttle(struct controls *extra, const struct target *target, const char *rate,
                         struct error *error)
{
    struct control control = {
        .id = -1 - (int64_t)extra->list.count, /* unlike any in the record */
        .target = *target,
        .action = CONTROL_THROTTLE,
        .rate = phrase_of("%s", rate),
        .until_ms = NEVER,
        .lifted_ms = NEVER,
        .by = {"whatif"},
    };
    if (!throttle_parse(rate, &control.throttle, error))
        return false;
    if (is_replaced(&control, extra))
        return FAIL(error, "%s has a throttle already; give it only one", target->name);
    *ARRAY_PUSH(&extra->list) = control;
    return true;
}
