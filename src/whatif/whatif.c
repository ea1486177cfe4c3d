#include "whatif/whatif.h"

#include "base/random.h"
#include "store/activity.h"
#include "store/imports.h"
#include "store/record.h"
#include "store/tally.h"

#include <stdlib.h>
#include <strings.h>

enum {
    ASSUMED_BODY_BYTES = ASSUMED_TEXT_BYTES + sizeof "{\"text\":\"\"}",
    CLIENT_CLOSED_REQUEST = 499, /* nginx's own status, which says nothing of Google's answer */
};

struct rerun {
    struct whatif *whatif;
    struct store *store;
    struct simulation *simulation;
    int64_t history_to_ms;
    size_t periods_begun;
    bool may_merge;          /* a control or a setting turns merging on somewhere */
    struct stored_call call; /* whose attempts are being read; its id is 0 before the first */
    int64_t http_429;
    int32_t status;
    int64_t latency_ms;  /* of the latest reply, which stands in for any that is not known */
    struct map rejected; /* the status of each rejected merged message, by its first member */
    struct random random;
    struct rerun_facts facts;
    const struct controls *extra;
    const struct target *target;
};

static bool is_counted(const struct rerun *rerun, const struct place *place)
{
    return !rerun->target || target_covers(rerun->target, place);
}

static void observe(void *context, const struct call_result *result)
{
    struct rerun *rerun = context;
    if (!is_counted(rerun, result->place))
        return;
    /* A pause with no end holds a call until the record ends, on both sides. */
    struct call_result counted = *result;
    if (result->outcome == OUTCOME_WAITING)
        counted.ended_ms = rerun->history_to_ms;
    comparison_add(&rerun->whatif->comparison, SIDE_SIMULATED, &counted);
    rerun->facts.failed += result->outcome == OUTCOME_FAILED;
}

/* Gives the simulation each change of settings up to that instant. */
static void follow_timeline(struct rerun *rerun, int64_t until_ms)
{
    const struct timeline *timeline = rerun->facts.timeline;
    for (; rerun->periods_begun < timeline->periods.count; rerun->periods_begun++) {
        const struct period *period = &timeline->periods.items[rerun->periods_begun];
        if (period->from_ms > until_ms)
            break;
        simulation_configure(rerun->simulation, period->from_ms, period->tried);
    }
}

static bool note_death(void *died_ms, const struct stored_call *call, const struct death *death)
{
    (void)call;
    *(int64_t *)died_ms = death->died_ms;
    return true;
}

/* Whether a dropped call was dead by then, and so held up no other call. */
static bool died_first(const struct rerun *rerun, const struct stored_call *call)
{
    int64_t died_ms = 0;
    deaths_of_call(rerun->store, call->id, note_death, &died_ms);
    return died_ms >= call->ended_ms;
}

/* Only the first member of a merged message has attempts. */
static int32_t status_of_call(struct rerun *rerun, const struct stored_call *call)
{
    if (call->merged_into == call->id && rerun->status != 200)
        map_put(&rerun->rejected, &call->id, sizeof call->id,
                mem_copy(&rerun->status, sizeof rerun->status));
    const int32_t *shared = map_get(&rerun->rejected, &call->merged_into, sizeof call->merged_into);
    return shared ? *shared : rerun->status;
}

/* A call with no sender is from a log or the first schema, neither of which has sizes. */
static void complete_traits(struct rerun *rerun, struct simulated_call *call)
{
    struct rerun_facts *facts = &rerun->facts;
    struct merge_traits *traits = &call->details.traits;
    if (traits->kind == MERGE_EDIT) {
        traits->message = traits->group;
    } else if (traits->kind == MERGE_MESSAGE) {
        facts->sized++;
    } else if (rerun->may_merge && !*call->details.sender.text && call->facts.queued &&
               strcmp(call->facts.method, "spaces.messages.create") == 0) {
        traits->kind = MERGE_MESSAGE;
        traits->group = traits->thread ? traits->thread : 1;
        traits->size = (struct message_size){ASSUMED_TEXT_BYTES, 0, ASSUMED_BODY_BYTES};
        facts->unsized++;
    }
}

static bool is_newly_muted(const struct rerun *rerun, const struct simulated_call *call)
{
    if (!call->facts.queued || call->details.urgent ||
        strcmp(call->facts.method, "spaces.messages.create") != 0)
        return false;
    for (size_t i = 0; i < rerun->extra->list.count; i++) {
        const struct control *tried = &rerun->extra->list.items[i];
        if (tried->action == CONTROL_MUTE &&
            control_covers(tried, &call->facts.place, call->details.sender.text))
            return true;
    }
    return false;
}

static void note_facts(struct rerun_facts *facts, const struct stored_call *call,
                       const struct simulated_call *again)
{
    const bool was_muted = call->failure == END_MUTED;
    facts->dropped += again->dropped_ms != 0;
    facts->muted += was_muted;
    facts->newly_muted += again->muted && !was_muted;
    facts->threaded += again->details.traits.thread != 0;
    facts->urgent += again->details.urgent;
    facts->unfinished += call->ended_ms == NEVER;
}

static void pass_call_on(struct rerun *rerun)
{
    const struct stored_call *call = &rerun->call;
    if (!call->id)
        return;
    const int64_t ended_ms = call->ended_ms == NEVER ? rerun->history_to_ms : call->ended_ms;
    const struct call_result recorded = {
        &call->facts.place, call->outcome,          call->accepted_ms,         ended_ms,
        rerun->http_429,    call->merged_into != 0, call->failure == END_MUTED};
    const bool counts = is_counted(rerun, recorded.place);
    if (counts)
        comparison_add(&rerun->whatif->comparison, SIDE_RECORDED, &recorded);

    struct simulated_call again = {
        call->accepted_ms, call->facts, rerun->latency_ms, status_of_call(rerun, call),
        call->details,     0,           recorded.muted};
    if (call->outcome == OUTCOME_DROPPED && !recorded.muted && !died_first(rerun, call))
        again.dropped_ms = call->ended_ms;
    if (rerun->whatif->from_logs) {
        again.facts.queued = again.facts.writes;
        again.latency_ms += random_between(&rerun->random, 0, ASSUMED_JITTER_MS);
    }
    again.muted = again.muted || is_newly_muted(rerun, &again);
    complete_traits(rerun, &again);
    if (counts)
        note_facts(&rerun->facts, call, &again);
    follow_timeline(rerun, again.at_ms);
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
    const bool rejected = attempt->cause == CAUSE_NONE && attempt->status >= 300 &&
                          attempt->status != CLIENT_CLOSED_REQUEST;
    rerun->status = rejected ? attempt->status : 200;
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
        if (recorded->action == extra->list.items[i].action &&
            strcasecmp(recorded->sender.text, extra->list.items[i].sender.text) == 0 &&
            target_equals(&recorded->target, &extra->list.items[i].target))
            return true;
    return false;
}

/* Collects the recorded and the extra controls. Returns the number of recorded controls kept. */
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
        /* So that the run shows how long the held calls then take to clear. */
        if (control->action == CONTROL_PAUSE)
            control->until_ms = question->span.to_ms + 1;
    }
    return kept;
}

static bool may_merge(const struct timeline *timeline, const struct controls *controls)
{
    for (size_t i = 0; i < controls->list.count; i++)
        if (controls->list.items[i].action == CONTROL_MERGE)
            return true;
    PERIOD_EACH (period, timeline) {
        const struct config_entry *entry;
        CONFIG_EACH (entry, period->tried)
            if (setting_is_merge_after(entry) && strcmp(entry->value, "off") != 0)
                return true;
    }
    return false;
}

static int64_t waiting_before(struct store *store, int64_t at_ms)
{
    const struct target all = target_of(TARGET_ALL, "");
    const struct subject subject = subject_find(store, &all, NULL);
    struct tally tally;
    tally_at(store, &subject, at_ms - 1, &tally);
    return tally.calls[OUTCOME_WAITING];
}

/* The version of the first gateway that ran in the span, or empty. */
static struct phrase version_of_record(struct store *store, struct span span)
{
    struct runs runs = {0};
    runs_read(store, span.from_ms, span.to_ms, &runs);
    const struct phrase version =
        runs.list.count ? runs.list.items[0].version : (struct phrase){""};
    free(runs.list.items);
    return version;
}

/* Whether the setting chooses the record, or labels a row. */
static bool shapes_question(const struct config_entry *entry)
{
    return strcmp(entry->name, "gateway.db") == 0 ||
           strcmp(strrchr(entry->name, '.'), ".label") == 0;
}

bool whatif_check_setting(const struct timeline *timeline, const char *name, struct error *error)
{
    const struct period *first = &timeline->periods.items[0];
    const struct config_entry *entry = map_get_text(&first->tried->spelled, name);
    const bool is_as_recorded = entry->recorded && !setting_differs(entry, first->then);
    return setting_is_simulated(entry) || shapes_question(entry) || is_as_recorded ||
           FAIL(error,
                "a what-if cannot try %s%s; it can try quotas, merging, retries, expiry and "
                "gateway.hold",
                name, strstr(name, "urgent_match") ? ", since the record has no message text" : "");
}

bool whatif_run(struct model *model, const struct whatif_question *question, struct whatif *whatif,
                struct error *error)
{
    struct store *store = model_store(model);
    const struct span span = question->span;
    store_begin_read(store);
    const struct present present = model_present(model);
    whatif->from_logs = present.record.from_logs;

    struct config *quotas = evidence_of_quotas(question->timeline);
    struct google *google = google_new(quotas->limits);
    evidence_find_obstacles(store, span, &whatif->obstacles);
    for (size_t i = 0; i < whatif->obstacles.list.count; i++)
        google_add_obstacle(google, &whatif->obstacles.list.items[i]);

    struct controls controls = {0};
    struct rerun rerun = {
        .whatif = whatif,
        .store = store,
        .extra = question->extra,
        .target = question->target,
        .history_to_ms = present.at_ms,
        .latency_ms = ASSUMED_LATENCY_MS,
        .periods_begun = 1,
        .facts = {.span = span,
                  .timeline = question->timeline,
                  .obstacles = &whatif->obstacles,
                  .comparison = &whatif->comparison,
                  .version = version_of_record(store, span),
                  .from_logs = whatif->from_logs,
                  .earlier = waiting_before(store, span.from_ms),
                  .quotas = quotas,
                  .coarse_times =
                      whatif->from_logs && imports_are_coarse(store, span.from_ms, span.to_ms)},
    };
    const size_t recorded_controls = gather_controls(store, question, &controls);
    rerun.may_merge = may_merge(question->timeline, &controls);
    rerun.simulation = simulation_new(
        &(struct simulation_setup){span.from_ms, question->timeline->periods.items[0].tried, google,
                                   &controls, question->output, observe, &rerun});
    attempts_by_call(store, span.from_ms, span.to_ms, read_attempt, &rerun);
    pass_call_on(&rerun);
    follow_timeline(&rerun, span.to_ms);
    simulation_finish(rerun.simulation, span.to_ms);

    comparison_sort(&whatif->comparison);
    rerun.facts.merged = whatif->comparison.totals[SIDE_SIMULATED].merged > 0;
    for (size_t i = 0; i < recorded_controls; i++)
        rerun.facts.controls +=
            comparison_may_feel(&whatif->comparison, &controls.list.items[i].target);
    assumptions_list_changes(question->timeline, question->extra, &whatif->changes);
    assumptions_list(&rerun.facts, &whatif->assumptions);
    free(controls.list.items);
    map_clear(&rerun.rejected, free);
    google_free(google);
    config_free(quotas);
    return store_end(store, error);
}

void whatif_release(struct whatif *whatif)
{
    comparison_release(&whatif->comparison);
    sentences_release(&whatif->changes);
    sentences_release(&whatif->assumptions);
    free(whatif->obstacles.list.items);
}

bool whatif_add_control(struct controls *extra, const struct control *tried, struct error *error)
{
    struct control control = *tried;
    if (control.action == CONTROL_THROTTLE &&
        !throttle_parse(control.rate.text, &control.throttle, error))
        return false;
    control.id = -1 - (int64_t)extra->list.count; /* unlike any in the record */
    control.until_ms = control.lifted_ms = NEVER;
    control.by = phrase_of("whatif");
    if (is_replaced(&control, extra))
        return FAIL(error, "%s has a %s already; give it only one", control.target.name,
                    control_action_name(control.action));
    *ARRAY_PUSH(&extra->list) = control;
    return true;
}

bool whatif_add_throttle(struct controls *extra, const struct target *target, const char *rate,
                         struct error *error)
{
    const struct control control = {
        .target = *target, .action = CONTROL_THROTTLE, .rate = phrase_of("%s", rate)};
    return whatif_add_control(extra, &control, error);
}

bool whatif_add_merge(struct controls *extra, const struct target *target, struct error *error)
{
    return whatif_add_control(extra, &(struct control){.target = *target, .action = CONTROL_MERGE},
                              error);
}
