/* Starting, reloading and stopping. */
#include "base/log.h"
#include "base/loop.h"
#include "gateway/http/certificate.h"
#include "gateway/scrapes.h"
#include "gateway/state.h"
#include "model/pacing.h"

#include <stdlib.h>

enum {
    MAX_FLYING = 1024,
    FINISHING_US = 5 * US_PER_S,
    CLOSING_US = 1 * US_PER_S,
    STOP_POLL_US = 5 * US_PER_MS,
};

static bool forget_call(void *gateway, struct engine_call *call)
{
    call_withdraw(gateway, call_of(call));
    return true;
}

static void gateway_free(struct gateway *gateway)
{
    scrapes_free(gateway->scrapes);
    journal_free(gateway->journal);
    server_free(gateway->server);
    sender_free(gateway->sender);
    engine_each_waiting(gateway->engine, forget_call, gateway);
    engine_free(gateway->engine);
    struct event *const timers[] = {gateway->wake, gateway->tick, gateway->poll};
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        if (timers[i])
            event_free(timers[i]);
    store_close(gateway->reader);
    store_close(gateway->writer);
    admission_release(&gateway->admission);
    meters_release(&gateway->meters);
    config_free(gateway->config);
    free(gateway);
}

/* The ports come first, so that a gateway that cannot listen makes no database. */
static bool acquire(struct gateway *gateway, const char *db_path, struct error *error)
{
    struct event_base *base = gateway->base;
    return (gateway->server = server_new(base, gateway->config, intake_handle, gateway, error)) &&
           (gateway->writer = store_create(db_path, ORIGIN_GATEWAY, error)) &&
           (gateway->reader = store_open(db_path, STORE_READ, error)) &&
           (gateway->scrapes = scrapes_new(base, db_path, &gateway->meters, error)) &&
           recovery_begin_run(gateway, error) &&
           (gateway->journal = journal_new(base, gateway->writer, gateway, error));
}

bool gateway_check(const struct config *config, struct error *error)
{
    if (!config_check_gateway(config, error))
        return false;
    if (!config->gateway.tls_cert[0])
        return true;
    SSL_CTX *tls = certificate_load(config, error);
    SSL_CTX_free(tls);
    return tls != NULL;
}

static void note_tried(void *gateway, struct entry *entry, bool stored)
{
    (void)gateway, (void)stored;
    *(bool *)entry->subject = true;
}

/* A command that follows at once must find this run in the record. */
static void record_first_sample(struct gateway *gateway)
{
    bool tried = false;
    struct entry *sample = ticks_sample(gateway, gateway_now(gateway).ms);
    sample->then = note_tried;
    sample->subject = &tried;
    while (!tried)
        event_base_loop(gateway->base, EVLOOP_ONCE);
}

struct gateway *gateway_open(struct event_base *base, const struct config *config,
                             const char *db_path, bool silent, struct error *error)
{
    struct gateway *gateway = mem_zeroed(sizeof *gateway);
    gateway->base = base;
    gateway->config = config_copy(config);
    gateway->notices.silent = silent;
    gateway->max_flying = min_i64(MAX_FLYING, loop_descriptors() / 4);
    const struct engine_settings settings = pacing_settings(gateway->config);
    gateway->engine = engine_new(&settings, (uint64_t)clock_steady_us());
    gateway->sender = sender_new(base, gateway->config, gateway->max_flying);
    if (!acquire(gateway, db_path, error)) {
        gateway_free(gateway);
        return NULL;
    }
    ticks_start(gateway);
    calls_expire(gateway);
    operators_obey(gateway, true);
    record_first_sample(gateway);
    return gateway;
}

const char *gateway_url(const struct gateway *gateway)
{
    return server_url(gateway->server);
}

static bool has_other_address(const struct config *config, const struct config *other)
{
    const struct config_entry *entry;
    CONFIG_EACH (entry, config) {
        const struct config_entry *twin = map_get_text(&other->spelled, entry->name);
        if (strcmp(strrchr(entry->name, '.'), ".listen") == 0 &&
            (!twin || strcmp(twin->value, entry->value) != 0))
            return true;
    }
    return false;
}

bool gateway_reload(struct gateway *gateway, const struct config *config, struct error *error)
{
    if (!server_configure(gateway->server, config, error))
        return false;
    struct config *old = gateway->config;
    if (has_other_address(config, old) || has_other_address(old, config))
        log_line(LOG_LEVEL_WARNING, "a changed listen address needs a restart");

    const struct instant now = gateway_now(gateway);
    gateway->config = config_copy(config);
    const struct engine_settings settings = pacing_settings(gateway->config);
    engine_configure(gateway->engine, &settings, now.us);
    sender_configure(gateway->sender, gateway->config);
    config_free(old);
    journal_add(gateway->journal, ENTRY_SETTINGS, now.ms, URGENCY_NONE)->settings =
        config_copy(config);
    dispatch(gateway);
    return true;
}

static void enter_phase(struct gateway *gateway, enum phase phase, int64_t length_us)
{
    gateway->phase = phase;
    gateway->phase_ends_us = clock_steady_us() + length_us;
}

static void carry_on_stopping(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gateway *gateway = context;
    const bool overdue = clock_steady_us() >= gateway->phase_ends_us;
    if (overdue)
        sender_abort(gateway->sender, "The gateway stopped before the reply came");
    if (gateway->flying.count || gateway->held.count)
        return;
    if (gateway->phase == PHASE_FINISHING) {
        enter_phase(gateway, PHASE_CLOSING, CLOSING_US);
        event_del(gateway->tick);
        ticks_sample(gateway, gateway_now(gateway).ms);
    } else if (journal_is_idle(gateway->journal) &&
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
    calls_turn_away(gateway);
    event_del(gateway->poll);
    event_assign(gateway->poll, gateway->base, -1, EV_PERSIST, carry_on_stopping, gateway);
    loop_wait(gateway->poll, STOP_POLL_US);
}

bool gateway_close(struct gateway *gateway, struct error *error)
{
    notices_sum_up(&gateway->notices, NEVER);
    const char *failure = journal_failure(gateway->journal);
    const bool recorded = failure ? FAIL(error, "the end of this run is not recorded: %s", failure)
                                  : outbox_scrub(gateway->writer, error);
    gateway_free(gateway);
    return recorded;
}
