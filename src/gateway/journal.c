#include "gateway/journal.h"

#include "base/log.h"
#include "base/worker.h"
#include "gateway/scribe.h"

#include <stdlib.h>

enum {
    ENTRIES_WORTH_A_COMMIT = 16 * 1024,
    MAX_UNWRITTEN_ENTRIES = 200 * 1000,
};

struct batch {
    ARRAY(struct entry) entries;
    bool synced;
};

struct journal {
    struct batch open;
    bool due;
    bool failing;
    struct error failure;
    struct event *hand_over;
    struct worker *worker;
    void *context;

    /* The worker's, while it is busy. */
    struct batch committing;
    struct scribe scribe;
    bool stored;
    struct error error;
};

static void commit(void *context)
{
    struct journal *journal = context;
    const struct batch *batch = &journal->committing;
    journal->stored = scribe_commit(&journal->scribe, batch->entries.items, batch->entries.count,
                                    batch->synced, &journal->error);
}

static void swap_batches(struct journal *journal)
{
    const struct batch open = journal->open;
    journal->open = journal->committing;
    journal->committing = open;
}

static void hand_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct journal *journal = context;
    if (!journal->due || worker_is_busy(journal->worker))
        return;
    journal->due = false;
    swap_batches(journal);
    worker_start(journal->worker);
}

static void note_result(struct journal *journal)
{
    if (!journal->stored && !journal->failing)
        log_line(LOG_LEVEL_ERROR, "the database is failing, so queued calls are refused: %s",
                 journal->error.message);
    else if (journal->stored && journal->failing)
        log_line(LOG_LEVEL_INFO, "the database works again");
    journal->failing = !journal->stored;
    journal->failure = journal->error;
}

static void on_committed(void *context)
{
    struct journal *journal = context;
    struct batch *batch = &journal->committing;
    note_result(journal);
    size_t kept = 0;
    for (size_t i = 0; i < batch->entries.count; i++) {
        struct entry *entry = &batch->entries.items[i];
        if (entry->then)
            entry->then(journal->context, entry, journal->stored);
        if (!journal->stored && entry_outlives_failure(entry))
            batch->entries.items[kept++] = *entry;
        else
            entry_release(entry);
    }
    batch->entries.count = kept;

    /* What failed goes ahead of what has come since. */
    if (kept) {
        for (size_t i = 0; i < journal->open.entries.count; i++)
            *ARRAY_PUSH(&batch->entries) = journal->open.entries.items[i];
        batch->synced = true;
        swap_batches(journal);
    }
    batch->entries.count = 0;
    batch->synced = false;
    event_active(journal->hand_over, 0, 0);
}

struct entry *journal_add(struct journal *journal, enum entry_kind kind, int64_t at_ms,
                          enum urgency urgency)
{
    struct entry *entry = ARRAY_PUSH(&journal->open.entries);
    *entry = (struct entry){.kind = kind, .at_ms = at_ms};
    journal->open.synced |= urgency == URGENCY_SYNCED;
    const bool wanted =
        urgency != URGENCY_NONE || journal->open.entries.count >= ENTRIES_WORTH_A_COMMIT;
    if (!journal->due && (journal->failing ? kind == ENTRY_SAMPLE : wanted)) {
        journal->due = true;
        event_active(journal->hand_over, 0, 0);
    }
    return entry;
}

const char *journal_failure(const struct journal *journal)
{
    return journal->failing ? journal->failure.message : NULL;
}

bool journal_is_full(const struct journal *journal)
{
    return journal->open.entries.count +
               (journal->failing ? journal->committing.entries.count : 0) >=
           MAX_UNWRITTEN_ENTRIES;
}

bool journal_is_idle(const struct journal *journal)
{
    return !journal->due && !worker_is_busy(journal->worker);
}

struct journal *journal_new(struct event_base *base, struct store *store, void *context,
                            struct error *error)
{
    struct journal *journal = mem_zeroed(sizeof *journal);
    journal->scribe.store = store;
    journal->context = context;
    journal->hand_over = mem_checked(event_new(base, -1, 0, hand_over, journal));
    journal->worker = worker_new(base, commit, on_committed, journal, error);
    if (journal->worker)
        return journal;
    journal_free(journal);
    return NULL;
}

static void batch_release(struct batch *batch)
{
    for (size_t i = 0; i < batch->entries.count; i++)
        entry_release(&batch->entries.items[i]);
    free(batch->entries.items);
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    worker_free(journal->worker);
    event_free(journal->hand_over);
    scribe_release(&journal->scribe);
    batch_release(&journal->open);
    batch_release(&journal->committing);
    free(journal);
}
