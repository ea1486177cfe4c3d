#include "import/import.h"

#include "base/clock.h"
#include "call/meter.h"
#include "model/model.h"
#include "store/recorder.h"
#include "store/settings.h"
#include "store/usage.h"

#include <stdlib.h>

/* The log index of the calls that the database held already. */
#define EARLIER_IMPORTS (-1)

enum {
    CALLS_PER_PROGRESS = 16384,
};

struct import {
    const struct log_options *options;
    void (*progress)(const char *task, double share);
    ARRAY(struct imported_log *) logs;
    struct recogniser *recogniser;
    struct store *staging;

    struct store *store;
    const struct config *config;
    struct recorder *recorder;
    struct meter_bank meters;
    int64_t calls, recorded;
    int64_t sample_ms; /* when the next sample is due */
};

struct import *import_new(const struct log_options *options,
                          void (*progress)(const char *task, double share), struct error *error)
{
    struct store *staging = staging_open(error);
    if (!staging)
        return NULL;
    struct import *import = mem_zeroed(sizeof *import);
    *import = (struct import){.options = options, .progress = progress, .staging = staging};
    import->recogniser = recogniser_new();
    return import;
}

void import_free(struct import *import)
{
    if (!import)
        return;
    recogniser_free(import->recogniser);
    store_close(import->staging);
    recorder_free(import->recorder);
    meter_bank_release(&import->meters);
    free(import->logs.items);
    free(import);
}

bool import_recall(struct import *import, struct store *store, struct error *error)
{
    store_begin_read(store);
    recogniser_recall(import->recogniser, store);
    return store_end(store, error);
}

static void begin_log(void *context, const char *text, size_t size)
{
    const struct import *import = context;
    recogniser_begin(import->recogniser, text, size);
}

static void add_new_call(void *context, const struct logged_call *call,
                         const struct log_value *const used[FIELD_COUNT])
{
    struct import *import = context;
    const size_t index = import->logs.count - 1;
    const struct imported_log *log = import->logs.items[index];
    recogniser_add(import->recogniser, call, used);
    staging_add(import->staging, &(struct staged_call){*call, (int64_t)index, log->summary.calls});
}

static void tell_reading(void *context, double share)
{
    const struct import *import = context;
    import->progress("reading", share);
}

bool import_read(struct import *import, struct imported_log *log, struct error *error)
{
    *ARRAY_PUSH(&import->logs) = log;
    const struct log_listener listener = {begin_log, add_new_call, tell_reading, import};
    if (!log_read(log->path, import->options, &listener, &log->summary, error))
        return false;
    log->identity = recogniser_end(import->recogniser);
    return !log->identity.was_read_otherwise ||
           FAIL(error,
                "%s: this database has the log already, read in another way or to another end, so "
                "calls would count twice; import it into a new database",
                log->path);
}

static bool add_earlier_call(void *context, const struct stored_call *call,
                             const struct stored_attempt *attempt)
{
    struct import *import = context;
    const struct logged_call logged = {
        .at_ms = call->accepted_ms,
        .latency = (double)attempt->latency_ms,
        .status = (int16_t)attempt->status,
        .latency_name = -1,
        .is_coarse = attempt->detail != NULL,
        .thread = call->details.traits.thread,
        .facts = call->facts,
    };
    staging_add(import->staging, &(struct staged_call){logged, EARLIER_IMPORTS, 0});
    import->calls++;
    return true;
}

/* The narrowest quota that the traffic, rate-limited calls included, was over. */
static enum cause infer_cause(struct import *import, const struct logged_call *call)
{
    const enum verdict verdict = reply_verdict(call->status);
    if (verdict != VERDICT_RATE_LIMITED)
        return cause_of_reply(&(struct reply){.verdict = verdict});

    /* Where a log has whole seconds, calls in adjacent seconds may be far under 1 s apart. */
    const int64_t doubt_us = call->at_ms % MS_PER_S == 0;
    const quota_set full =
        meter_bank_full(&import->meters, &call->facts, call->at_ms * US_PER_MS - doubt_us);
    return quotas_in_scope(full, SCOPE_SPACE)  ? CAUSE_SPACE_QUOTA
           : quotas_in_scope(full, SCOPE_USER) ? CAUSE_USER_QUOTA
           : full & QUOTAS_OF_SPACE_CREATION   ? CAUSE_SPACE_CREATION
           : full                              ? CAUSE_PROJECT_QUOTA
                                               : CAUSE_HIDDEN_LIMIT;
}

static void sample_up_to(struct import *import, int64_t at_ms)
{
    if (import->recorded == 0) {
        record_set_span(import->store, at_ms - at_ms % MS_PER_S, 0);
        settings_save(import->store, at_ms, import->config);
    } else if (at_ms > import->sample_ms) {
        recorder_sample(import->recorder, import->sample_ms);
    }
    import->sample_ms = (at_ms + SAMPLE_STEP_MS - 1) / SAMPLE_STEP_MS * SAMPLE_STEP_MS;
}

static void record_call(void *context, const struct staged_call *staged)
{
    struct import *import = context;
    const struct logged_call *call = &staged->call;
    const struct imported_log *log =
        staged->log == EARLIER_IMPORTS ? NULL : import->logs.items[staged->log];
    if (log && staged->number <= log->identity.known_calls)
        return;
    sample_up_to(import, call->at_ms);

    const struct place *place = &call->facts.place;
    const struct stored_attempt attempt = {
        .sent_ms = call->at_ms,
        .number = 1,
        .quotas = limits_charged(import->config->limits, place->space, call->facts.quotas),
        .latency_ms =
            log ? log_call_latency_ms(call, &log->summary.findings) : (int64_t)call->latency,
        .status = call->status,
        .cause = infer_cause(import, call),
        .detail = call->is_coarse ? IMPORTS_COARSE_DETAIL : NULL,
    };
    meter_bank_add(&import->meters, &call->facts, call->at_ms * US_PER_MS);

    const int64_t id = ++import->recorded;
    const bool delivered = reply_verdict(call->status) == VERDICT_DELIVERED;
    const struct move move = {.to = delivered ? OUTCOME_DELIVERED : OUTCOME_FAILED};
    recorder_accept(import->recorder, id, &call->facts, call->at_ms);
    recorder_describe(import->recorder, &(struct call_details){.traits.thread = call->thread});
    recorder_send(import->recorder, id, place, &attempt);
    recorder_reply(import->recorder, id, place, &attempt, call->at_ms);
    recorder_move(import->recorder, id, place, move, call->at_ms);
    if (id % CALLS_PER_PROGRESS == 0)
        import->progress("recording", (double)id / (double)import->calls);
}

/* Counters run from the start and ids rise with time, so the whole history is written afresh. */
static void record_all(struct import *import)
{
    struct error why;
    attempts_each(import->store, 0, NEVER, add_earlier_call, import);
    imports_clear_history(import->store);
    import->recorder = recorder_new(import->store);
    if (!staging_each(import->staging, record_call, import, &why))
        store_abort(import->store, &why);
    recorder_sample(import->recorder, import->sample_ms);
    recorder_flush(import->recorder);
    const int64_t end_ms = (import->sample_ms / MS_PER_MINUTE + 1) * MS_PER_MINUTE;
    while (usage_roll_up(import->store, end_ms, NEVER))
        continue;
}

bool import_record(struct import *import, struct store *store, const struct config *config,
                   struct error *error)
{
    import->store = store;
    import->config = config;
    import->meters.limits = config->limits;
    store_begin_write(store, true);
    for (size_t i = 0; i < import->logs.count; i++) {
        struct imported_log *log = import->logs.items[i];
        struct log_identity *identity = &log->identity;
        if (!imports_add(store, &identity->fingerprint, &identity->opening))
            identity->known_calls = log->summary.calls;
        import->calls += log->summary.calls - identity->known_calls;
    }
    if (import->calls)
        record_all(import);
    return store_end(store, error);
}
