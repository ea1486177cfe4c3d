#include "whatif/whatif.h"

#include "base/random.h"
#include "base/timestamp.h"
#include "store/activity.h"
#include "store/imports.h"
#include "store/tally.h"

#include <stdlib.h>

enum {
    ASSUMED_LATENCY_MS = 100,
    /* Logs round latency or leave it out, and a network with no jitter would flatter the pacing. */
    ASSUMED_JITTER_MS = 20,
    ASSUMED_TEXT_BYTES = 200,
    ASSUMED_BODY_BYTES = ASSUMED_TEXT_BYTES + sizeof "{\"text\":\"\"}",
    MAX_LIMITS_NAMED = 5,
    CLIENT_CLOSED_REQUEST = 499, /* nginx's own status, which says nothing of Google's answer */
};

/* The facts from which the list of assumptions is written. */
struct rerun_facts {
    int64_t earlier;             /* calls that were waiting already at the start */
    const struct config *quotas; /* of the model of Google */
    size_t controls;             /* taken over from the record */
    int64_t unfinished;          /* still waiting where the record ends */
    int64_t dropped;             /* by operators, while they waited */
    int64_t urgent;
    int64_t sized, unsized; /* messages whose size the record has, and lacks */
    bool merges;            /* a control or a setting turns merging on somewhere */
    bool has_latency;
    bool coarse_times; /* a log gave times only to the minute */
};

struct rerun {
    struct whatif *whatif;
    struct store *store;
    struct simulation *simulation;
    int64_t history_to_ms;
    struct stored_call call; /* whose attempts are being read; its id is 0 before the first */
    int64_t http_429;
    int32_t status;
    int64_t latency_ms;  /* of the latest reply, which stands in for any that is not known */
    struct map rejected; /* the status of each rejected merged message, by its first member */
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
static void complete_traits(struct simulated_call *call, struct rerun_facts *facts)
{
    struct merge_traits *traits = &call->details.traits;
    if (traits->kind == MERGE_EDIT) {
        traits->message = traits->group;
    } else if (traits->kind == MERGE_MESSAGE) {
        facts->sized++;
    } else if (facts->merges && !*call->details.sender.text && call->facts.queued &&
               strcmp(call->facts.method, "spaces.messages.create") == 0) {
        *traits = (struct merge_traits){
            .kind = MERGE_MESSAGE, .group = 1, .size = {ASSUMED_TEXT_BYTES, 0, ASSUMED_BODY_BYTES}};
        facts->unsized++;
    }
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

    struct simulated_call again = {call->accepted_ms,           call->facts,   rerun->latency_ms,
                                   status_of_call(rerun, call), call->details, 0};
    if (call->outcome == OUTCOME_DROPPED && !died_first(rerun, call)) {
        again.dropped_ms = call->ended_ms;
        rerun->facts.dropped++;
    }
    if (rerun->whatif->from_logs) {
        again.facts.queued = again.facts.writes;
        again.latency_ms += random_between(&rerun->random, 0, ASSUMED_JITTER_MS);
    }
    complete_traits(&again, &rerun->facts);
    rerun->facts.urgent += again.details.urgent;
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
    }
    return kept;
}

static bool may_merge(const struct config *config, const struct controls *controls)
{
    for (size_t i = 0; i < controls->list.count; i++)
        if (controls->list.items[i].action == CONTROL_MERGE)
            return true;
    const struct config_entry *entry;
    CONFIG_EACH (entry, config)
        if (strstr(entry->name, ".merge_after") && strcmp(entry->value, "off") != 0)
            return true;
    return config->merge.after_ms != NEVER;
}

static int64_t waiting_before(struct store *store, int64_t at_ms)
{
    const struct target all = target_of(TARGET_ALL, "");
    const struct subject subject = subject_find(store, &all, NULL);
    struct tally tally;
    tally_at(store, &subject, at_ms - 1, &tally);
    return tally.calls[OUTCOME_WAITING];
}

#define ASSUME(whatif, ...) (*ARRAY_PUSH(&(whatif)->assumptions) = mem_format(__VA_ARGS__))

static bool differs(const struct config_entry *entry, const struct config *other)
{
    const struct config_entry *theirs = map_get_text(&other->spelled, entry->name);
    return !theirs || strcmp(theirs->value, entry->value) != 0;
}

static bool is_quota(const struct config_entry *entry)
{
    return quota_named(strrchr(entry->name, '.') + 1) != QUOTA_NONE;
}

static bool is_simulated(const struct config_entry *entry)
{
    static const char *const keys[] = {".merge_after", ".expire_after", ".import_mode"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(strrchr(entry->name, '.'), keys[i]) == 0)
            return true;
    return is_quota(entry) || text_after(entry->name, "merge.") ||
           (text_after(entry->name, "retry.") && strcmp(entry->name, "retry.keep_dead") != 0) ||
           strcmp(entry->name, "gateway.hold") == 0;
}

/* Whether the setting chooses the record, or labels a row. */
static bool shapes_question(const struct config_entry *entry)
{
    return strcmp(entry->name, "gateway.db") == 0 ||
           strcmp(strrchr(entry->name, '.'), ".label") == 0;
}

bool whatif_check_setting(const struct whatif_question *question, const char *name,
                          struct error *error)
{
    const struct config_entry *entry = map_get_text(&question->config->spelled, name);
    const bool is_as_recorded = entry->recorded && !differs(entry, question->then);
    return is_simulated(entry) || shapes_question(entry) || is_as_recorded ||
           FAIL(error,
                "a what-if cannot try %s%s; it can try quotas, merging, retries, expiry and "
                "gateway.hold",
                name, strstr(name, "urgent_match") ? ", since the record has no message text" : "");
}

static void list_changes(const struct whatif_question *question, struct whatif *whatif)
{
    const struct config_entry *entry;
    CONFIG_EACH (entry, question->config)
        if (is_simulated(entry) && differs(entry, question->then))
            *ARRAY_PUSH(&whatif->changes) = mem_format("%s = %s", entry->name, entry->value);
    for (size_t i = 0; i < question->extra->list.count; i++) {
        const struct control *control = &question->extra->list.items[i];
        *ARRAY_PUSH(&whatif->changes) =
            control->action == CONTROL_MERGE
                ? mem_format("%s merged", control->target.name)
                : mem_format("%s throttled to %s", control->target.name, control->rate.text);
    }
}

static void list_quotas(const struct config *quotas, struct whatif *whatif)
{
    ASSUME(whatif, "Google enforces its published quotas, in strict sliding windows.");
    struct config *published = config_new();
    const struct config_entry *entry;
    CONFIG_EACH (entry, quotas)
        if (is_quota(entry) && differs(entry, published))
            ASSUME(whatif, "Google had granted %s = %s, as the settings said then.", entry->name,
                   entry->value);
    config_free(published);
}

static void list_obstacles(struct span span, struct whatif *whatif)
{
    int64_t limits = 0, runs_of_429s = 0, outages = 0;
    for (size_t i = 0; i < whatif->obstacles.list.count; i++) {
        const struct obstacle *obstacle = &whatif->obstacles.list.items[i];
        if (!obstacle->allowed.count) {
            ++*(obstacle->outage ? &outages : &runs_of_429s);
        } else if (++limits <= MAX_LIMITS_NAMED) {
            const struct phrase from = timestamp_local(obstacle->from_ms, " from %T");
            const struct phrase to =
                timestamp_local(min_i64(obstacle->to_ms, span.to_ms), " until %T");
            ASSUME(whatif, "%s had a hidden limit of about %s on %s%s%s, judging by its 429s.",
                   obstacle->target.name, rate_format(obstacle->allowed).text,
                   obstacle->writes ? "writes" : "reads", obstacle->from_ms ? from.text : "",
                   obstacle->to_ms == NEVER ? "" : to.text);
        }
    }
    if (limits > MAX_LIMITS_NAMED)
        ASSUME(whatif, "The record shows %s.",
               count_of(limits - MAX_LIMITS_NAMED, "more hidden limit").text);
    if (runs_of_429s)
        ASSUME(whatif, "In %s of 429s that no rate explains, every call there gets 429.",
               count_of(runs_of_429s, "run").text);
    if (outages)
        ASSUME(whatif, "In %s of faults, every call there fails with 503 and can be tried again.",
               count_of(outages, "run").text);
}

static void list_merging_and_urgency(const struct rerun_facts *facts, struct whatif *whatif)
{
    if (facts->merges && facts->sized)
        ASSUME(whatif,
               "Messages merge by their recorded sizes and groups, and no two are the same.");
    if (facts->unsized)
        ASSUME(whatif,
               "The record has no size for %s: each is %d bytes of text, and all of a project's to "
               "one space can merge.",
               count_of(facts->unsized, "message").text, ASSUMED_TEXT_BYTES);
    if (facts->urgent)
        ASSUME(whatif, "Calls that were urgent or promoted are urgent from the start (%s).",
               count_of(facts->urgent, "call").text);
}

static void list_assumptions(const struct whatif_question *question,
                             const struct rerun_facts *facts, struct whatif *whatif)
{
    list_changes(question, whatif);
    if (facts->coarse_times)
        ASSUME(whatif, "%s", IMPORTS_COARSE_WARNING);
    list_quotas(facts->quotas, whatif);
    list_obstacles(question->span, whatif);
    ASSUME(whatif, "Calls come when they did, whatever the answers, to a gateway that stays up.");
    if (whatif->from_logs)
        ASSUME(whatif, "Each line is a separate call, and writes are queued, as webhooks are.");
    if (whatif->relayed)
        ASSUME(whatif, "A relayed call fails if it cannot go within %s.",
               duration_exact(question->config->gateway.hold_ms).text);
    const struct phrase jitter = phrase_of(", plus up to %d ms of jitter", ASSUMED_JITTER_MS);
    if (facts->has_latency)
        ASSUME(whatif, "Each reply takes as long as it did%s.",
               whatif->from_logs ? jitter.text : "");
    else
        ASSUME(whatif, "Each reply takes %d ms%s; the record does not say.", ASSUMED_LATENCY_MS,
               whatif->from_logs ? jitter.text : "");
    list_merging_and_urgency(facts, whatif);
    if (facts->controls)
        ASSUME(whatif, "Operators pause, throttle and merge as they did (%s).",
               count_of((int64_t)facts->controls, "control").text);
    if (facts->dropped)
        ASSUME(whatif, "Operators drop the same calls at the same times (%s), if they still wait.",
               count_of(facts->dropped, "call").text);
    if (facts->earlier)
        ASSUME(whatif, "Queues start empty, though the record has %s from before still waiting.",
               count_of(facts->earlier, "call").text);
    if (facts->unfinished)
        ASSUME(whatif, "The recorded waits stop where the record does, with %s still waiting.",
               count_of(facts->unfinished, "call").text);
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
    rerun.facts.merges = may_merge(question->config, &controls);
    rerun.simulation = simulation_new(&(struct simulation_setup){
        span.from_ms, question->config, google, &controls, question->output, observe, whatif});
    attempts_by_call(store, span.from_ms, span.to_ms, read_attempt, &rerun);
    pass_call_on(&rerun);
    simulation_finish(rerun.simulation, span.to_ms);

    comparison_sort(&whatif->comparison);
    list_assumptions(question, &rerun.facts, whatif);
    free(controls.list.items);
    map_clear(&rerun.rejected, free);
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

static bool add_control(struct controls *extra, struct control control, struct error *error)
{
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
    struct control control = {
        .target = *target, .action = CONTROL_THROTTLE, .rate = phrase_of("%s", rate)};
    return throttle_parse(rate, &control.throttle, error) && add_control(extra, control, error);
}

bool whatif_add_merge(struct controls *extra, const struct target *target, struct error *error)
{
    return add_control(extra, (struct control){.target = *target, .action = CONTROL_MERGE}, error);
}
