#include "store/ledger.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/db/sql.h"
#include "store/record.h"

#include <stdlib.h>

enum {
    /* Past this many, quiet accounts are forgotten, and read again when next needed. */
    MAX_ACCOUNTS = 20000,
};

struct account {
    struct subject subject;
    struct tally tally;
    struct lane_status surveyed; /* by the survey under way */
    bool unsaved;
    bool unsampled;
    bool watched; /* the tally changed, or the next survey may end its lane status */
};

struct ledger {
    struct store *store;
    struct map accounts;
    ARRAY(struct account *) unsaved, watched;
    int64_t sampled_ms;
    size_t forget_at_count;
};

static void watch(struct ledger *ledger, struct account *account)
{
    if (!account->watched)
        *ARRAY_PUSH(&ledger->watched) = account;
    account->watched = true;
}

static void mark_unsaved(struct ledger *ledger, struct account *account)
{
    if (!account->unsaved)
        *ARRAY_PUSH(&ledger->unsaved) = account;
    account->unsaved = true;
}

static struct account *account_of(struct ledger *ledger, const struct target *target, int64_t at_ms)
{
    struct account *account = map_get_text(&ledger->accounts, target->name);
    if (account)
        return account;
    account = mem_zeroed(sizeof *account);
    account->subject = subject_find(ledger->store, target, &account->tally);
    if (!account->subject.id) {
        account->subject.first_ms = at_ms;
        subject_insert(ledger->store, &account->subject);
    }
    map_put_text(&ledger->accounts, target->name, account);
    return account;
}

static size_t accounts_of(struct ledger *ledger, const struct place *place, int64_t at_ms,
                          struct account *accounts[TARGET_KIND_COUNT])
{
    const size_t count = place->space[0] ? TARGET_KIND_COUNT : TARGET_SPACE;
    for (enum target_kind kind = 0; kind < count; kind++) {
        const struct target target = target_at(kind, place);
        accounts[kind] = account_of(ledger, &target, at_ms);
        watch(ledger, accounts[kind]);
    }
    return count;
}

struct ledger *ledger_new(struct store *store)
{
    struct ledger *ledger = mem_zeroed(sizeof *ledger);
    ledger->store = store;
    ledger->forget_at_count = MAX_ACCOUNTS;
    samples_catch_up(store);
    ledger->sampled_ms = record_read(store).history_to_ms;

    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT name FROM subjects"
                         " WHERE hold OR urgent_waiting OR backoff_until_ms OR learned_per_hour");
    while (sql_next(store, row)) {
        struct target target;
        TEXT_COPY(target.name, sql_text(row, 0));
        watch(ledger, account_of(ledger, &target, 0));
    }
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    map_clear(&ledger->accounts, free);
    free(ledger->unsaved.items);
    free(ledger->watched.items);
    free(ledger);
}

struct accounts ledger_open(struct ledger *ledger, const struct place *place, int64_t at_ms)
{
    /* What was sampled must stay as it was shown. */
    at_ms = max_i64(at_ms, ledger->sampled_ms + 1);
    struct account *found[TARGET_KIND_COUNT];
    struct accounts accounts = {.count = accounts_of(ledger, place, at_ms, found)};
    for (size_t i = 0; i < accounts.count; i++) {
        found[i]->tally.at_ms = at_ms;
        found[i]->unsampled = true;
        mark_unsaved(ledger, found[i]);
        accounts.tallies[i] = &found[i]->tally;
    }
    accounts.project_id = found[TARGET_PROJECT]->subject.id;
    accounts.space_id = accounts.count > TARGET_SPACE ? found[TARGET_SPACE]->subject.id : 0;
    return accounts;
}

/* A lane's backoff counts for its space, but for its project only if the project backs off. */
static bool shares_backoff(const struct target *target, const struct place *place,
                           const struct lane_status *lane)
{
    const struct target lanes_own = place_target(place);
    return target_equals(target, &lanes_own) || hold_is_backoff_of(&lane->hold, target);
}

static void add_lane(struct account *account, const struct place *place,
                     const struct lane_status *lane)
{
    struct lane_status *sum = &account->surveyed;
    if (lane->oldest_ms && (!sum->oldest_ms || lane->oldest_ms < sum->oldest_ms)) {
        sum->oldest_ms = lane->oldest_ms;
        sum->hold = lane->hold;
    }
    sum->urgent_waiting += lane->urgent_waiting;
    if (lane->oldest_urgent_ms &&
        (!sum->oldest_urgent_ms || lane->oldest_urgent_ms < sum->oldest_urgent_ms))
        sum->oldest_urgent_ms = lane->oldest_urgent_ms;
    if (lane->backoff_until_ms > sum->backoff_until_ms &&
        shares_backoff(&account->subject.target, place, lane)) {
        sum->backoff_until_ms = lane->backoff_until_ms;
        sum->backoff_number = lane->backoff_number;
    }
}

void ledger_survey(struct ledger *ledger, const struct place *place,
                   const struct lane_status *lane_status, int64_t at_ms)
{
    struct account *found[TARGET_KIND_COUNT];
    const size_t count = accounts_of(ledger, place, at_ms, found);
    for (size_t i = 0; i < count; i++)
        add_lane(found[i], place, lane_status);
    if (count > TARGET_SPACE && lane_status->learned_per_hour)
        found[TARGET_SPACE]->surveyed.learned_per_hour = lane_status->learned_per_hour;
}

static bool same_lane_status(const struct lane_status *a, const struct lane_status *b)
{
    return a->oldest_ms == b->oldest_ms && a->hold.kind == b->hold.kind &&
           (a->hold.kind == HOLD_NONE ||
            (a->hold.quota == b->hold.quota && a->hold.of_sender == b->hold.of_sender &&
             target_equals(&a->hold.owner, &b->hold.owner))) &&
           a->urgent_waiting == b->urgent_waiting && a->oldest_urgent_ms == b->oldest_urgent_ms &&
           a->backoff_until_ms == b->backoff_until_ms && a->backoff_number == b->backoff_number &&
           a->learned_per_hour == b->learned_per_hour;
}

/* Gives whether the account must still be watched. */
static bool sample(struct ledger *ledger, struct account *account, int64_t at_ms)
{
    struct tally *tally = &account->tally;
    struct lane_status lane_status = account->surveyed;
    account->surveyed = (struct lane_status){0};
    /* A call that is still being synced is in no lane yet. */
    if (!lane_status.oldest_ms && tally->calls[OUTCOME_WAITING])
        lane_status.oldest_ms = tally->lane_status.oldest_ms;

    if (account->unsampled || !same_lane_status(&lane_status, &tally->lane_status)) {
        tally->lane_status = lane_status;
        tally->at_ms = at_ms;
        account->unsampled = false;
        /* A late tick's sample takes in calls from just after its instant. */
        if (at_ms < account->subject.first_ms)
            subject_backdate(ledger->store, &account->subject, at_ms);
        if (at_ms <= ledger->sampled_ms)
            sample_delete(ledger->store, &account->subject, at_ms);
        sample_insert(ledger->store, &account->subject, tally);
        mark_unsaved(ledger, account);
    }
    return lane_status.hold.kind || lane_status.urgent_waiting || lane_status.backoff_until_ms ||
           lane_status.learned_per_hour;
}

static void forget_quiet_accounts(struct ledger *ledger)
{
    ledger_flush(ledger);
    struct account *account;
    MAP_EACH (account, &ledger->accounts) {
        if (!account->watched) {
            const char *name = account->subject.target.name;
            map_remove(&ledger->accounts, name, strlen(name));
            free(account);
        }
    }
    ledger->forget_at_count = map_count(&ledger->accounts) + MAX_ACCOUNTS;
}

void ledger_sample(struct ledger *ledger, int64_t at_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < ledger->watched.count; i++) {
        struct account *account = ledger->watched.items[i];
        account->watched = sample(ledger, account, at_ms);
        if (account->watched)
            ledger->watched.items[kept++] = account;
    }
    ledger->watched.count = kept;
    ledger->sampled_ms = max_i64(ledger->sampled_ms, at_ms);
    if (map_count(&ledger->accounts) > ledger->forget_at_count)
        forget_quiet_accounts(ledger);
}

void ledger_flush(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->unsaved.count; i++) {
        struct account *account = ledger->unsaved.items[i];
        subject_update(ledger->store, &account->subject, &account->tally);
        account->unsaved = false;
    }
    ledger->unsaved.count = 0;
    SQL_RUN(ledger->store, "UPDATE record SET history_to_ms = ?1 WHERE history_to_ms < ?1",
            INT(ledger->sampled_ms));
}
