#include "journal/journal.h"

#include "base/clock.h"
#include "journal/changes.h"
#include "store/prune.h"
#include "store/record.h"
#include "store/reloads.h"
#include "store/settings.h"

#include <stdlib.h>

enum {
    /* A transaction stops at the first entry past either that need not go with the next. A
     * relayed call makes four, and with few cores each commit keeps a caller waiting. */
    MAX_COMMIT_ENTRIES = 32 * 1024,
    MAX_COMMIT_BYTES = 1 << 20,
    MAX_UNWRITTEN_ENTRIES = 200 * 1000,
    /* About a twentieth of a second of writing. */
    MAX_QUEUE_CHANGES = 2000,
    /* After each failure the limits are halved, up to this many times. */
    MAX_HALVINGS = 15,
    /* Callers of queued calls wait behind it. */
    MAX_PRUNING_US = 25 * US_PER_MS,
};

enum entry_kind {
    ENTRY_CHANGE,
    ENTRY_SURVEY,
    ENTRY_SAMPLE,
    ENTRY_CONTROL_TAKEN,
    ENTRY_ORDER_STEP,
    ENTRY_SETTINGS,
    ENTRY_RELOAD,
    ENTRY_LATE_CHANGE,
    ENTRY_KIND_COUNT,
};

struct entry {
    enum entry_kind kind;
    bool continues, synced;
    int64_t at_ms;
    int64_t storing_bytes;
    union {
        struct change change;
        struct {
            struct place place;
            struct lane_status status;
        } survey;
        struct {
            bool beats;
            struct heartbeat heartbeat;
        } sample;
        struct {
            int64_t id;
            bool lifted;
        } control;
        struct order_step step;
        struct late_change late_change;
        struct config *settings;
        struct {
            int64_t asked;
            char *refusal;
            bool needs_restart;
        } reload;
    };
};

struct batch {
    ARRAY(struct entry) entries;
    size_t first; /* the entries before this index are committed */
};

struct journal {
    struct core *core;
    struct batch open;
    bool due, in_order_step, has_order_step;
    struct journal_status status;

    /* The committing thread's, from begin to end. */
    struct batch taken;
    size_t end; /* of the entries in the transaction */
    struct change_writer writer;
    struct pruning pruning;
    int32_t halvings;
    int64_t wanted_reserve_bytes, unmeasured_bytes;
    struct journal_status result;
};

static struct entry *add(struct journal *journal, enum entry_kind kind, int64_t at_ms,
                         enum durability durability)
{
    struct entry *entry = ARRAY_PUSH(&journal->open.entries);
    entry->kind = kind;
    entry->at_ms = at_ms;
    entry->storing_bytes = 0;
    entry->continues = journal->in_order_step;
    entry->synced = durability == DURABLE_SYNCED;
    journal->status.unwritten++;
    journal->due |=
        journal->status.health == JOURNAL_WORKING
            ? durability != DURABLE_LATER || journal->open.entries.count >= MAX_COMMIT_ENTRIES
            : kind == ENTRY_SAMPLE;
    return entry;
}

static int64_t storing_bytes(const struct entry *entry)
{
    const bool stores =
        entry->kind == ENTRY_CHANGE && entry->change.kind == CHANGE_ACCEPT && entry->change.awaited;
    return stores ? (int64_t)request_size(entry->change.accept.request->request) : 0;
}

static bool changes_queue(const struct entry *entry)
{
    return entry->kind == ENTRY_CHANGE && entry->change.facts.queued &&
           entry->change.kind != CHANGE_ACCEPT;
}

void journal_add_change(struct journal *journal, const struct change *change)
{
    struct entry *entry = add(journal, ENTRY_CHANGE, change->at_ms, change->durability);
    entry->continues |= change->continues;
    entry->change = *change;
    entry->storing_bytes = storing_bytes(entry);
    journal->status.storing_bytes += entry->storing_bytes;
    journal->status.queue_changes += changes_queue(entry);
    if (change->kind == CHANGE_PROGRESS && change->progress.last_error)
        entry->change.progress.last_error = mem_text(change->progress.last_error);
}

void journal_add_control_taken(struct journal *journal, int64_t id, bool lifted, int64_t at_ms)
{
    struct entry *entry = add(journal, ENTRY_CONTROL_TAKEN, at_ms, DURABLE_LATER);
    entry->control.id = id;
    entry->control.lifted = lifted;
}

void journal_add_settings(struct journal *journal, const struct config *config, int64_t at_ms)
{
    add(journal, ENTRY_SETTINGS, at_ms, DURABLE_LATER)->settings = config_copy(config);
}

void journal_add_late_change(struct journal *journal, const struct late_change *change)
{
    add(journal, ENTRY_LATE_CHANGE, change->at_ms, DURABLE_LATER)->late_change = *change;
}

void journal_add_reload_answer(struct journal *journal, int64_t asked, const char *refusal,
                               bool needs_restart)
{
    struct entry *entry = add(journal, ENTRY_RELOAD, 0, DURABLE_PROMPT);
    entry->reload.asked = asked;
    entry->reload.needs_restart = needs_restart;
    entry->reload.refusal = refusal ? mem_text(refusal) : NULL;
}

struct surveying {
    struct journal *journal;
    int64_t at_ms;
};

static void add_survey(void *context, const struct place *place, const char *sender,
                       const struct lane_status *status)
{
    (void)sender;
    const struct surveying *surveying = context;
    struct entry *entry = add(surveying->journal, ENTRY_SURVEY, surveying->at_ms, DURABLE_LATER);
    entry->continues = true;
    entry->survey.place = *place;
    entry->survey.status = *status;
}

void journal_add_sample(struct journal *journal, int64_t at_ms, const struct heartbeat *heartbeat)
{
    const struct instant now = core_now(journal->core);
    if (!journal_is_full(journal))
        engine_survey(core_engine(journal->core), now.us, now.ms, add_survey,
                      &(struct surveying){journal, at_ms});
    struct entry *entry = add(journal, ENTRY_SAMPLE, at_ms,
                              heartbeat && heartbeat->synced ? DURABLE_SYNCED : DURABLE_PROMPT);
    entry->sample.beats = heartbeat != NULL;
    entry->sample.heartbeat = heartbeat ? *heartbeat : (struct heartbeat){0};
}

void journal_begin_order_step(struct journal *journal)
{
    journal->in_order_step = true;
}

void journal_add_order_step(struct journal *journal, const struct order_step *step, int64_t at_ms)
{
    journal->in_order_step = false;
    journal->has_order_step = true;
    const bool ends_order = step->order_id && step->next_id == NEVER;
    add(journal, ENTRY_ORDER_STEP, at_ms, ends_order ? DURABLE_SYNCED : DURABLE_PROMPT)->step =
        *step;
}

bool journal_has_order_step(const struct journal *journal)
{
    return journal->has_order_step;
}

static int64_t write_change(struct journal *journal, const struct entry *entry)
{
    return change_write(&journal->writer, &entry->change);
}

static int64_t write_survey(struct journal *journal, const struct entry *entry)
{
    recorder_survey(journal->writer.recorder, &entry->survey.place, &entry->survey.status,
                    entry->at_ms);
    return 0;
}

static void measure_room(struct journal *journal)
{
    journal->result.room = disk_measure(journal->writer.store, journal->wanted_reserve_bytes);
    journal->unmeasured_bytes = 0;
    disk_keep_reserve(journal->writer.store, journal->result.room);
}

static int64_t write_sample(struct journal *journal, const struct entry *entry)
{
    const struct heartbeat *heartbeat = &entry->sample.heartbeat;
    recorder_sample(journal->writer.recorder, entry->at_ms);
    if (!entry->sample.beats)
        return 0;
    run_beat(journal->writer.store, entry->at_ms, heartbeat->clock_ahead_ms, heartbeat->last);
    destinations_record(journal->writer.store, &heartbeat->destinations);
    lacking_keys_record(journal->writer.store, &heartbeat->lacking_keys);
    journal->wanted_reserve_bytes = heartbeat->reserve_bytes;
    measure_room(journal);
    controls_erase_patterns(journal->writer.store, entry->at_ms);
    disk_record(journal->writer.store, journal->result.room);

    const int64_t until_us = clock_steady_us() + (MAX_PRUNING_US >> journal->halvings);
    while (prune_step(journal->writer.store, &journal->pruning, heartbeat->keep_ms, entry->at_ms) &&
           clock_steady_us() < until_us)
        continue;
    return 0;
}

static int64_t write_control_taken(struct journal *journal, const struct entry *entry)
{
    control_mark_taken(journal->writer.store, entry->control.id, entry->control.lifted,
                       entry->at_ms);
    return 0;
}

static int64_t write_order_step(struct journal *journal, const struct entry *entry)
{
    const struct order_step *step = &entry->step;
    struct order_counts counts = step->counts;
    counts.calls += journal->writer.discarded;
    journal->writer.discarded = 0;
    if (step->order_id)
        order_advance(journal->writer.store, step->order_id, step->next_id, counts, entry->at_ms);
    else
        orders_note_long_dead(journal->writer.store, counts.calls, step->dead_before_ms,
                              entry->at_ms);
    return 0;
}

static int64_t write_settings(struct journal *journal, const struct entry *entry)
{
    settings_save(journal->writer.store, entry->at_ms, entry->settings);
    return 0;
}

static int64_t write_late_change(struct journal *journal, const struct entry *entry)
{
    late_change_insert(journal->writer.store, &entry->late_change);
    return 0;
}

static int64_t write_reload(struct journal *journal, const struct entry *entry)
{
    reloads_answer(journal->writer.store, entry->reload.asked, entry->reload.refusal,
                   entry->reload.needs_restart);
    return 0;
}

/* Each gives the bytes of requests that it wrote or erased. */
static int64_t (*const writers[ENTRY_KIND_COUNT])(struct journal *, const struct entry *) = {
    [ENTRY_CHANGE] = write_change,         [ENTRY_SURVEY] = write_survey,
    [ENTRY_SAMPLE] = write_sample,         [ENTRY_CONTROL_TAKEN] = write_control_taken,
    [ENTRY_ORDER_STEP] = write_order_step, [ENTRY_SETTINGS] = write_settings,
    [ENTRY_RELOAD] = write_reload,         [ENTRY_LATE_CHANGE] = write_late_change,
};

bool journal_is_due(const struct journal *journal)
{
    return journal->due;
}

void journal_begin(struct journal *journal)
{
    struct batch *taken = &journal->taken, *open = &journal->open;
    if (!taken->entries.count) {
        const struct batch empty = *taken;
        *taken = *open;
        *open = empty;
    }
    journal->due = open->entries.count > 0;
}

/* The end of the entries that the limit on their number lets into one transaction. */
static size_t find_end(const struct journal *journal, bool *synced)
{
    const struct batch *batch = &journal->taken;
    const size_t limit = batch->first + (MAX_COMMIT_ENTRIES >> journal->halvings);
    size_t end = batch->first;
    for (bool more = true; more && end < batch->entries.count; more |= end < limit) {
        *synced |= batch->entries.items[end].synced;
        more = batch->entries.items[end++].continues;
    }
    return end;
}

void journal_commit(struct journal *journal)
{
    const struct entry *entries = journal->taken.entries.items;
    bool synced = false;
    const size_t end = find_end(journal, &synced);
    store_begin_write(journal->writer.store, synced);
    if (!journal->writer.recorder)
        journal->writer.recorder = recorder_new(journal->writer.store);
    int64_t bytes = 0;
    size_t i = journal->taken.first;
    while (i < end &&
           (bytes <= MAX_COMMIT_BYTES >> journal->halvings || entries[i - 1].continues)) {
        bytes += writers[entries[i].kind](journal, &entries[i]);
        i++;
    }
    journal->end = i;
    recorder_flush(journal->writer.recorder);
    /* A heartbeat measures the room too, but a flood could fill the reserve between two, and what
     * was measured while writes failed says nothing once they work. */
    journal->unmeasured_bytes += bytes;
    if (journal->unmeasured_bytes > journal->result.room.reserve_bytes / 64 ||
        journal->result.health != JOURNAL_WORKING)
        measure_room(journal);

    if (store_end(journal->writer.store, &journal->result.failure)) {
        journal->result.health = JOURNAL_WORKING;
        journal->halvings -= journal->halvings > 0;
        return;
    }
    journal->result.health =
        store_failure_is_permanent(journal->writer.store) ? JOURNAL_BROKEN : JOURNAL_FAILING;
    journal->halvings += journal->halvings < MAX_HALVINGS;
    recorder_free(journal->writer.recorder);
    journal->writer.recorder = NULL;
    journal->writer.discarded = 0;
    journal->pruning = (struct pruning){0};
}

static void release(struct journal *journal, struct entry *entry)
{
    journal->status.unwritten--;
    journal->status.storing_bytes -= entry->storing_bytes;
    journal->status.queue_changes -= changes_queue(entry);
    if (entry->kind == ENTRY_CHANGE && entry->change.kind == CHANGE_PROGRESS) {
        free((char *)entry->change.progress.last_error);
    } else if (entry->kind == ENTRY_SETTINGS) {
        config_free(entry->settings);
    } else if (entry->kind == ENTRY_RELOAD) {
        free(entry->reload.refusal);
    } else if (entry->kind == ENTRY_ORDER_STEP) {
        journal->has_order_step = false;
    }
}

static bool is_awaited(const struct entry *entry, enum change_kind kind)
{
    return entry->kind == ENTRY_CHANGE && entry->change.awaited && entry->change.kind == kind;
}

/* The core adds entries when it is told, so `awaited` is a copy. */
static void tell_core(struct journal *journal, struct batch *awaited, bool stored)
{
    for (size_t i = 0; i < awaited->entries.count; i++)
        core_recorded(journal->core, &awaited->entries.items[i].change, stored);
    free(awaited->entries.items);
}

/* Takes out new queued calls, which are turned away, and samples, which the next tick replaces. */
static void give_up_on(struct journal *journal, struct batch *batch, struct batch *awaited)
{
    size_t kept = 0;
    for (size_t i = batch->first; i < batch->entries.count; i++) {
        struct entry *entry = &batch->entries.items[i];
        if (is_awaited(entry, CHANGE_ACCEPT) || is_awaited(entry, CHANGE_SEND))
            *ARRAY_PUSH(&awaited->entries) = *entry;
        if (is_awaited(entry, CHANGE_ACCEPT) || entry->kind == ENTRY_SURVEY ||
            entry->kind == ENTRY_SAMPLE)
            release(journal, entry);
        else
            batch->entries.items[kept++] = *entry;
    }
    batch->entries.count = kept;
    batch->first = 0;
}

void journal_give_up_waiting(struct journal *journal)
{
    struct batch awaited = {0};
    const struct batch *taken = &journal->taken;
    for (size_t i = taken->first; i < taken->entries.count; i++)
        if (is_awaited(&taken->entries.items[i], CHANGE_SEND))
            *ARRAY_PUSH(&awaited.entries) = taken->entries.items[i];
    give_up_on(journal, &journal->open, &awaited);
    tell_core(journal, &awaited, false);
}

void journal_end(struct journal *journal)
{
    struct batch *taken = &journal->taken, awaited = {0};
    const bool recovered = journal->status.health != JOURNAL_WORKING;
    journal->status.health = journal->result.health;
    journal->status.failure = journal->result.failure;
    journal->status.room = journal->result.room;
    if (journal->status.health != JOURNAL_WORKING) {
        give_up_on(journal, taken, &awaited);
        give_up_on(journal, &journal->open, &awaited);
        journal->due = false;
        tell_core(journal, &awaited, false);
        return;
    }

    core_recording_works(journal->core);
    for (; taken->first < journal->end; taken->first++) {
        struct entry *entry = &taken->entries.items[taken->first];
        if (entry->kind == ENTRY_CHANGE && entry->change.awaited)
            core_recorded(journal->core, &entry->change, true);
        release(journal, entry);
    }
    if (taken->first == taken->entries.count)
        taken->first = taken->entries.count = 0;
    journal->due |= taken->entries.count || (recovered && journal->status.unwritten);
}

bool journal_flush(struct journal *journal, struct error *error)
{
    while (journal->status.unwritten) {
        journal_begin(journal);
        journal_commit(journal);
        journal_end(journal);
        if (journal->status.health != JOURNAL_WORKING)
            return FAIL(error, "%s", journal->status.failure.message);
    }
    return true;
}

const struct journal_status *journal_status(const struct journal *journal)
{
    return &journal->status;
}

bool journal_is_full(const struct journal *journal)
{
    return journal->status.unwritten >= MAX_UNWRITTEN_ENTRIES;
}

bool journal_is_behind(const struct journal *journal)
{
    return journal->status.health == JOURNAL_WORKING &&
           journal->status.queue_changes >= MAX_QUEUE_CHANGES;
}

struct journal *journal_new(struct store *store, struct core *core)
{
    struct journal *journal = mem_zeroed(sizeof *journal);
    journal->writer.store = store;
    journal->core = core;
    return journal;
}

void journal_seal_with(struct journal *journal, const struct seal_key *key)
{
    journal->writer.key = key;
}

static void batch_release(struct journal *journal, struct batch *batch)
{
    for (size_t i = batch->first; i < batch->entries.count; i++)
        release(journal, &batch->entries.items[i]);
    free(batch->entries.items);
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    recorder_free(journal->writer.recorder);
    batch_release(journal, &journal->open);
    batch_release(journal, &journal->taken);
    free(journal);
}
