/*
 * The way from the core into the database. Entries gather in order, and are committed a bounded
 * number at a time, so that one sync serves many calls. What fails is tried again.
 *
 *     journal_begin(journal);
 *     journal_commit(journal);      on any thread; entries may be added meanwhile
 *     journal_end(journal);         tells the core which awaited changes are on disk
 */
#pragma once

#include "core/core.h"
#include "store/db/disk.h"
#include "store/destinations.h"
#include "store/lacking_keys.h"
#include "store/late_changes.h"
#include "store/orders.h"
#include "store/recorder.h"

struct journal;

/* The store is the journal's alone from journal_begin to journal_end. */
struct journal *journal_new(struct store *store, struct core *core);
void journal_free(struct journal *journal);
/* Needed before a call with a credential is added. The key must outlast the journal. */
void journal_seal_with(struct journal *journal, const struct seal_key *key);

/* Only for a driver's `record`: the core makes every change. */
void journal_add_change(struct journal *journal, const struct change *change);
void journal_add_control_taken(struct journal *journal, int64_t id, bool lifted, int64_t at_ms);
void journal_add_settings(struct journal *journal, const struct config *config, int64_t at_ms);
void journal_add_late_change(struct journal *journal, const struct late_change *change);
/* `refusal` is NULL if the settings were taken. */
void journal_add_reload_answer(struct journal *journal, int64_t asked, const char *refusal,
                               bool needs_restart);

/* A gateway's sign of life, and the housekeeping that goes with it. */
struct heartbeat {
    int64_t clock_ahead_ms, keep_ms, reserve_bytes;
    struct destination_states destinations;
    struct lacking_keys lacking_keys;
    bool last;   /* of the run */
    bool synced; /* to learn whether the disk still answers */
};

/* Surveys the lanes and samples the tallies. `heartbeat` is NULL where no gateway runs. */
void journal_add_sample(struct journal *journal, int64_t at_ms, const struct heartbeat *heartbeat);

/* One slice of an order. */
struct order_step {
    int64_t order_id; /* 0 for the drop of calls that died before `dead_before_ms` */
    int64_t dead_before_ms;
    int64_t next_id;
    struct order_counts counts;
};

/* All that is added from the first of these to the second is committed together. */
void journal_begin_order_step(struct journal *journal);
void journal_add_order_step(struct journal *journal, const struct order_step *step, int64_t at_ms);
bool journal_has_order_step(const struct journal *journal);

/* Whether to begin a commit. After a failure, only a sample brings another try. */
bool journal_is_due(const struct journal *journal);
void journal_begin(struct journal *journal);
void journal_commit(struct journal *journal);
void journal_end(struct journal *journal);
/* Commits everything on this thread. */
bool journal_flush(struct journal *journal, struct error *error);
/* Tells the core that the awaited changes will not be committed soon. Only between begin and end.
 */
void journal_give_up_waiting(struct journal *journal);

enum journal_health {
    JOURNAL_WORKING,
    JOURNAL_FAILING,
    JOURNAL_BROKEN, /* no retry can mend the fault */
};

struct journal_status {
    enum journal_health health;
    struct error failure;
    struct disk_room room;
    size_t unwritten;      /* entries */
    int64_t storing_bytes; /* of the unwritten requests */
    int64_t queue_changes; /* unwritten entries that change a call already in the outbox */
};

const struct journal_status *journal_status(const struct journal *journal);
/* So much is unwritten that no more work may be taken on. */
bool journal_is_full(const struct journal *journal);

/* The database works, and has so much to write for calls that go that new calls would wait. */
bool journal_is_behind(const struct journal *journal);
