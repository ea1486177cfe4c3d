/* Starting, reloading and stopping. */
#include "gateway/gateway.h"

#include "base/log.h"
#include "base/loop.h"
#include "gateway/driver.h"
#include "gateway/http/certificate.h"
#include "gateway/intake.h"
#include "gateway/notifying.h"
#include "gateway/storage.h"
#include "gateway/ticks.h"
#include "gateway/webhooks/alerts.h"
#include "journal/recovery.h"
#include "store/record.h"
#include "store/sealing.h"
#include "store/settings.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_FLYING = 1024,
    FINISHING_US = 5 * US_PER_S,
    CLOSING_US = 1 * US_PER_S,
    STOP_POLL_US = 5 * US_PER_MS,
};

static void gateway_free(struct gateway *gateway)
{
    late_spaces_free(gateway->late_spaces);
    lookout_free(gateway->lookout);
    destinations_free(gateway->destinations);
    metrics_free(gateway->metrics);
    storage_free(gateway->storage);
    journal_free(gateway->journal);
    server_free(gateway->server);
    sender_free(gateway->sender);
    core_free(gateway->core);
    struct event *const events[] = {gateway->wake, gateway->commit, gateway->tick, gateway->poll};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i])
            event_free(events[i]);
    store_close(gateway->reader);
    store_close(gateway->writer);
    keyring_free(gateway->keyring);
    alerts_free(gateway->alerts);
    webhooks_free(gateway->webhooks);
    mutes_release(&gateway->mutes);
    revocations_release(&gateway->revocations);
    admission_release(&gateway->admission);
    config_free(gateway->config);
    config_free(gateway->first_config);
    free(gateway);
}

static bool begin_run(struct gateway *gateway, struct error *error)
{
    struct store *store = gateway->writer;
    record_clock_repair(store);
    store_begin_read(store);
    const struct record record = record_read(store);
    const struct run last = run_at(store, NEVER);
    if (!store_end(store, error))
        return false;
    gateway->sampled_ms = record.history_to_ms;
    gateway->clock = record_clock_start(record.history_to_ms + 1);
    if (last.started_ms && !last.stopped)
        notice(&gateway->notices, NOTICE_OPERATOR, "the last gateway did not stop cleanly");

    const int64_t started_ms = gateway_now(gateway).ms;
    gateway->journal = journal_new(store, gateway->core);
    journal_seal_with(gateway->journal, &gateway->sealing_key);
    if (!recovery_load(store, gateway->core, gateway->journal, gateway->config, error))
        return false;
    store_begin_write(store, true);
    settings_save(store, started_ms, gateway->config);
    run_start(store, started_ms, server_url(gateway->server));
    run_record_host(store);
    if (!store_end(store, error))
        return false;
    disk_forget_withdrawn(store_path(store));
    return true;
}

static void after_commit(struct gateway *gateway)
{
    alerts_resume(gateway->alerts, intake_handle, gateway);
    if (gateway->phase != PHASE_SERVING)
        return;
    if (storage_fault(gateway->storage))
        gateway_stop(gateway);
    else
        ticks_work_on_queue(gateway);
}

/* The ports come first, so that a gateway that cannot listen makes no database. */
static bool acquire(struct gateway *gateway, const char *db_path, const char *notify_url,
                    struct error *error)
{
    gateway->webhooks = webhooks_load(gateway->config, error);
    if (!gateway->webhooks)
        return false;
    gateway->server = server_new(gateway->base, gateway->config, intake_handle, gateway, error);
    if (!gateway->server)
        return false;
    gateway->writer = store_create(db_path, ORIGIN_GATEWAY, error);
    if (!gateway->writer)
        return false;
    gateway->reader = store_open(db_path, STORE_READ_IN_GATEWAY, error);
    if (!gateway->reader)
        return false;
    store_keep_cache_small(gateway->reader);
    gateway->keyring = keyring_load(gateway->config->gateway.key_file, db_path, error);
    if (!gateway->keyring || !sealing_begin(gateway->writer, gateway->keyring,
                                            &gateway->sealing_key, &gateway->lacking_keys, error))
        return false;
    gateway->metrics = metrics_new(gateway->base, db_path, error);
    if (!gateway->metrics || !notifying_open(gateway, notify_url, error) ||
        !begin_run(gateway, error))
        return false;
    gateway->storage =
        storage_new(gateway, (struct storage_listener){ticks_obey_controls, after_commit}, error);
    return gateway->storage != NULL;
}

bool gateway_check(const struct config *config, struct error *error)
{
    if (!config_check_gateway(config, error) || !webhooks_check(config, error) ||
        !destinations_check(config, error))
        return false;
    if (!config->gateway.tls_cert[0])
        return true;
    SSL_CTX *tls = certificate_load(config, error);
    SSL_CTX_free(tls);
    return tls != NULL;
}

struct gateway *gateway_open(struct event_base *base, const struct config *config,
                             const char *db_path, bool silent, struct error *error)
{
    struct gateway *gateway = mem_zeroed(sizeof *gateway);
    gateway->base = base;
    gateway->config = config_copy(config);
    gateway->first_config = config_copy(config);
    gateway->notices.silent = silent;
    gateway->max_flying = min_i64(MAX_FLYING, loop_descriptors() / 4);
    gateway->core =
        core_new(&(struct core_setup){&gateway_driver, gateway, gateway->config,
                                      gateway->max_flying, (uint64_t)clock_steady_us()});
    gateway->sender =
        sender_new(base, gateway->config, gateway->max_flying + gateway->max_flying / 4);
    char *notify_url = destinations_read_url(config, error);
    const bool is_open = notify_url && acquire(gateway, db_path, notify_url, error);
    free(notify_url);
    if (!is_open) {
        gateway_free(gateway);
        return NULL;
    }
    gateway->alerts = alerts_new(gateway->core, gateway->reader);
    gateway->late_spaces = late_spaces_new(gateway->core, gateway->reader, gateway->journal,
                                           &gateway->notices, gateway->lookout);
    ticks_start(gateway);
    /* A command that follows at once must find this run in the record, and intake needs its room.
     */
    ticks_sample(gateway, gateway_now(gateway).ms);
    journal_flush(gateway->journal, &(struct error){""});
    loop_wait(gateway->wake, 0);
    return gateway;
}

const char *gateway_url(const struct gateway *gateway)
{
    return server_url(gateway->server);
}

bool gateway_reload(struct gateway *gateway, const struct config *config, struct error *error)
{
    struct config *copy = config_copy(config);
    struct webhooks *webhooks = webhooks_load(copy, error);
    char *notify_url = webhooks ? destinations_read_url(copy, error) : NULL;
    if (!notify_url || !server_configure(gateway->server, config, error)) {
        free(notify_url);
        webhooks_free(webhooks);
        config_free(copy);
        return false;
    }
    webhooks_free(gateway->webhooks);
    gateway->webhooks = webhooks;
    struct config *old = gateway->config;
    gateway->config = copy;
    if (gateway_needs_restart(gateway))
        log_line(LOG_LEVEL_WARNING, "a changed listen address needs a restart");
    if (strcmp(copy->gateway.key_file, gateway->first_config->gateway.key_file) != 0)
        log_line(LOG_LEVEL_WARNING, "a changed gateway.key_file needs a restart");
    core_configure(gateway->core, gateway->config);
    sender_configure(gateway->sender, gateway->config);
    notifying_configure(gateway, notify_url);
    free(notify_url);
    config_free(old);
    journal_add_settings(gateway->journal, copy, gateway_now(gateway).ms);
    gateway_advance(gateway);
    return true;
}

void gateway_set_reloader(struct gateway *gateway, gateway_reloader *reloader, void *context)
{
    gateway->reloader = reloader;
    gateway->reloader_context = context;
}

static void enter_phase(struct gateway *gateway, enum phase phase, int64_t length_us)
{
    gateway->phase = phase;
    gateway->phase_ends_us = clock_steady_us() + length_us;
}

/*
 * Exits without cleaning up: the stalled writer thread cannot be ended, and uses memory that the
 * gateway would free. The database is left as after a crash.
 */
static void abandon_stalled_disk(const struct gateway *gateway)
{
    log_line(LOG_LEVEL_ERROR, "the end of this run is not recorded: the disk under %s has stalled",
             store_path(gateway->reader));
    _exit(EXIT_FAILURE);
}

static void carry_on_stopping(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gateway *gateway = context;
    const bool overdue = clock_steady_us() >= gateway->phase_ends_us;
    if (overdue)
        sender_abort(gateway->sender, "The gateway stopped before the reply came");
    if (storage_is_lost(gateway->storage) && overdue)
        abandon_stalled_disk(gateway);
    /* The last attempts may have ended in deaths. */
    if (gateway->phase == PHASE_FINISHING && !overdue && !core_is_busy(gateway->core))
        notifying_tell_all(gateway);
    const bool is_notifying = destinations_are_busy(gateway->destinations);
    if (core_is_busy(gateway->core) || (is_notifying && !overdue))
        return;

    if (gateway->phase == PHASE_FINISHING) {
        enter_phase(gateway, PHASE_CLOSING, CLOSING_US);
        ticks_sample(gateway, gateway_now(gateway).ms);
        gateway_advance(gateway);
    } else if (storage_is_idle(gateway->storage) &&
               (overdue || server_is_flushed(gateway->server))) {
        /* A break would skip the callbacks that TLS streams have deferred, and so leak them. */
        event_base_loopexit(gateway->base, NULL);
    }
}

void gateway_stop(struct gateway *gateway)
{
    if (gateway->phase != PHASE_SERVING) {
        gateway->phase_ends_us = 0;
        return;
    }
    enter_phase(gateway, PHASE_FINISHING, FINISHING_US);
    notifying_tell_all(gateway);
    destinations_hurry(gateway->destinations);
    core_stop(gateway->core);
    gateway_advance(gateway);
    event_del(gateway->poll);
    event_assign(gateway->poll, gateway->base, -1, EV_PERSIST, carry_on_stopping, gateway);
    loop_wait(gateway->poll, STOP_POLL_US);
}

bool gateway_disk_is_alive(const struct gateway *gateway)
{
    storage_want_probe(gateway->storage);
    return !storage_is_stalled(gateway->storage);
}

bool gateway_close(struct gateway *gateway, struct error *error)
{
    notices_sum_up(&gateway->notices, NEVER);
    /* Or a long scrub would be told as a hang. */
    destinations_free(gateway->destinations);
    gateway->destinations = NULL;
    const struct journal_status *status = journal_status(gateway->journal);
    const char *fault = storage_fault(gateway->storage);
    bool recorded = false;
    if (fault) {
        error_set(error, "stopped, because the database has a fault that no retry can mend: %s",
                  fault);
    } else if (status->health != JOURNAL_WORKING) {
        error_set(error, "the end of this run is not recorded: %s", status->failure.message);
    } else {
        disk_forget_withdrawn(store_path(gateway->writer));
        recorded = outbox_scrub(gateway->writer, error);
    }
    gateway_free(gateway);
    return recorded;
}
