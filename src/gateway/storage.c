#include "gateway/storage.h"

#include "base/log.h"
#include "base/worker.h"
#include "gateway/exchange.h"

#include <stdlib.h>

enum {
    /* Counted in ticks, so that a process that was only stopped for a while is not fooled. */
    STALLED_AFTER_TICKS = 8,
    /* Longer than this, and an operator may have acted since the last poll. */
    LATE_AFTER_US = 20 * US_PER_MS,
};

struct storage {
    struct gateway *gateway;
    struct storage_listener listener;
    struct worker *worker;
    int64_t began_us; /* of the commit under way */
    int32_t ticks_waited;
    bool probe_wanted;
    bool is_short_of_room;
    int64_t largest_request_bytes;
    struct error fault; /* empty unless no retry can mend it */
};

static void begin_commit(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct storage *storage = context;
    if (worker_is_busy(storage->worker) || !journal_is_due(storage->gateway->journal))
        return;
    storage->began_us = clock_steady_us();
    journal_begin(storage->gateway->journal);
    worker_start(storage->worker);
}

static void commit(void *context)
{
    journal_commit(((struct storage *)context)->gateway->journal);
}

static void log_room(struct storage *storage, struct disk_room room)
{
    /* The margin keeps a disk that hovers at the reserve from filling the log. */
    const bool is_short =
        room.free_bytes < room.reserve_bytes * (storage->is_short_of_room ? 2 : 1);
    if (is_short && !storage->is_short_of_room)
        log_line(LOG_LEVEL_ERROR,
                 "the disk is nearly full, so queued calls are turned away: %s is free, and "
                 "gateway.disk_reserve keeps %s",
                 size_brief(room.free_bytes).text, size_brief(room.reserve_bytes).text);
    else if (!is_short && storage->is_short_of_room)
        log_line(LOG_LEVEL_INFO, "the disk has room again");
    storage->is_short_of_room = is_short;
}

static void end_commit(void *context)
{
    struct storage *storage = context;
    struct gateway *gateway = storage->gateway;
    const struct journal_status *status = journal_status(gateway->journal);
    const bool was_working = status->health == JOURNAL_WORKING;
    const bool was_stalled = storage_is_stalled(storage);
    storage->ticks_waited = 0;
    if (!was_working || clock_steady_us() - storage->began_us > LATE_AFTER_US)
        storage->listener.before_late_result(gateway);
    /* Ahead of the receipts' writes, so that the next commit runs while they go out. */
    event_active(gateway->commit, 0, 0);
    journal_end(gateway->journal);

    if (status->health == JOURNAL_WORKING) {
        if (!was_working || was_stalled)
            log_line(LOG_LEVEL_INFO, "the database works again");
        log_room(storage, status->room);
    } else if (was_working && status->health == JOURNAL_FAILING) {
        log_line(LOG_LEVEL_ERROR, "the database is failing, so queued calls are turned away: %s",
                 status->failure.message);
    }
    if (status->health == JOURNAL_BROKEN && !storage_fault(storage))
        storage->fault = status->failure;
    storage->listener.after_commit(gateway);
    gateway_advance(gateway);
}

static void withdraw(void *ids, void *exchange, int64_t call_id)
{
    *ARRAY_PUSH(&((struct call_ids *)ids)->list) = call_id;
    exchange_turn_away(exchange, "the disk has stalled");
}

void storage_watch(struct storage *storage)
{
    struct gateway *gateway = storage->gateway;
    if (!worker_is_busy(storage->worker) || ++storage->ticks_waited < STALLED_AFTER_TICKS)
        return;
    if (storage->ticks_waited == STALLED_AFTER_TICKS) {
        log_line(LOG_LEVEL_ERROR,
                 "the disk has stalled, so queued calls are turned away: a write to %s has not "
                 "ended after %s",
                 store_path(gateway->reader),
                 duration_brief((clock_steady_us() - storage->began_us) / US_PER_MS).text);
        struct call_ids withdrawn = {0};
        core_withdraw_storing(gateway->core, withdraw, &withdrawn);
        disk_note_withdrawn(store_path(gateway->reader), &withdrawn);
        free(withdrawn.list.items);
    }
    journal_give_up_waiting(gateway->journal);
}

bool storage_has_room(struct storage *storage, const struct place *place, int64_t size_bytes,
                      struct error *error)
{
    const struct gateway *gateway = storage->gateway;
    const struct journal_status *status = journal_status(gateway->journal);
    if (storage_is_stalled(storage))
        return FAIL(error, "the disk has stalled");
    if (status->health != JOURNAL_WORKING)
        return FAIL(error, "the database is failing");

    /* A request is written twice, to the log and to the database. A small one may dip into the
     * reserve, so that calls are turned away just when the disk shows as nearly full. */
    const int64_t stored_bytes = place ? 2 * (status->storing_bytes + size_bytes) : 0;
    const int64_t needed_bytes = max_i64(stored_bytes - status->room.reserve_bytes / 4, 0);
    const int64_t spare_bytes = status->room.free_bytes - needed_bytes - status->room.reserve_bytes;
    const bool may_borrow = place && admission_is_crowded_by_another(&gateway->admission, place);
    if (spare_bytes < (may_borrow ? -status->room.reserve_bytes / 4 : 0))
        return FAIL(error, "the disk has less room than gateway.disk_reserve");
    storage->largest_request_bytes = max_i64(storage->largest_request_bytes, size_bytes);
    return true;
}

bool storage_works(struct storage *storage, struct error *error)
{
    const struct journal_status *status = journal_status(storage->gateway->journal);
    if (status->health != JOURNAL_WORKING)
        return FAIL(error, "the database is failing: %s", status->failure.message);
    return storage_has_room(storage, NULL, 0, error) &&
           (!storage->is_short_of_room || FAIL(error, "the disk is nearly full"));
}

/* Erasing a request writes as much to the log as storing it did. */
int64_t storage_reserve_bytes(const struct storage *storage)
{
    const int64_t reserve_bytes = storage->gateway->config->gateway.disk_reserve_bytes;
    return reserve_bytes ? max_i64(reserve_bytes, 2 * storage->largest_request_bytes) : 0;
}

void storage_want_probe(struct storage *storage)
{
    storage->probe_wanted = true;
}

bool storage_take_probe(struct storage *storage)
{
    const bool wanted = storage->probe_wanted;
    storage->probe_wanted = false;
    return wanted;
}

const char *storage_fault(const struct storage *storage)
{
    return storage->fault.message[0] ? storage->fault.message : NULL;
}

bool storage_is_stalled(const struct storage *storage)
{
    return storage->ticks_waited >= STALLED_AFTER_TICKS;
}

bool storage_is_lost(const struct storage *storage)
{
    return storage->ticks_waited > STALLED_AFTER_TICKS;
}

bool storage_is_idle(const struct storage *storage)
{
    return !worker_is_busy(storage->worker) && !journal_is_due(storage->gateway->journal);
}

struct storage *storage_new(struct gateway *gateway, struct storage_listener listener,
                            struct error *error)
{
    struct storage *storage = mem_zeroed(sizeof *storage);
    *storage = (struct storage){.gateway = gateway, .listener = listener};
    gateway->commit = mem_checked(event_new(gateway->base, -1, 0, begin_commit, storage));
    storage->worker = worker_new(gateway->base, commit, end_commit, storage, error);
    if (storage->worker)
        return storage;
    free(storage);
    return NULL;
}

void storage_free(struct storage *storage)
{
    if (storage)
        worker_free(storage->worker);
    free(storage);
}
