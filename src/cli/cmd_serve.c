#include "base/log.h"
#include "base/loop.h"
#include "base/systemd.h"
#include "cli/invocation.h"
#include "gateway/gateway.h"

#include <signal.h>

enum {
    FEEDS_PER_WATCHDOG_PERIOD = 4,
};

struct serving {
    const struct invocation *invocation;
    struct gateway *gateway;
    bool is_stopping;
};

static bool reload(void *context, struct error *error)
{
    const struct serving *serving = context;
    if (serving->is_stopping)
        return FAIL(error, "it is stopping");
    systemd_notify("RELOADING=1");
    struct config *config = config_new();
    const bool taken = invocation_apply_settings(serving->invocation, config, error) &&
                       config_check_gateway(config, error) &&
                       gateway_reload(serving->gateway, config, error);
    if (taken)
        log_line(LOG_LEVEL_INFO, "reloaded the settings");
    else
        log_line(LOG_LEVEL_ERROR, "keeping the old settings: %s", error->message);
    config_free(config);
    systemd_notify("READY=1");
    return taken;
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct serving *serving = context;
    if (number != SIGHUP) {
        serving->is_stopping = true;
        systemd_notify("STOPPING=1");
        gateway_hand_over(serving->gateway);
    } else {
        reload(serving, &(struct error){""});
    }
}

/* The loop is alive, or this would not run. */
static void feed_watchdog(evutil_socket_t fd, short what, void *gateway)
{
    (void)fd, (void)what;
    if (gateway_disk_is_alive(gateway))
        systemd_notify("WATCHDOG=1");
}

static void run_loop(struct event_base *base, struct gateway *gateway)
{
    struct event *watchdog = mem_checked(event_new(base, -1, EV_PERSIST, feed_watchdog, gateway));
    const int64_t watchdog_us = systemd_watchdog_us();
    if (watchdog_us)
        loop_wait(watchdog, watchdog_us / FEEDS_PER_WATCHDOG_PERIOD);
    systemd_notify("READY=1");
    event_base_dispatch(base);
    event_free(watchdog);
}

static bool serve(struct event_base *base, const struct invocation *invocation, struct error *error)
{
    /* A signal that comes while the gateway starts waits until it has. */
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    struct serving serving = {.invocation = invocation};
    struct event *watches[COUNT_OF(numbers)];
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaddset(&signals, numbers[i]);
        watches[i] = mem_checked(evsignal_new(base, numbers[i], on_signal, &serving));
        event_add(watches[i], NULL);
    }
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    serving.gateway = gateway_open(base, invocation->config, invocation->db_path, false, error);
    if (serving.gateway) {
        gateway_set_reloader(serving.gateway, reload, &serving);
        const char *tls_url = gateway_tls_url(serving.gateway);
        log_line(LOG_LEVEL_INFO, "listening on %s%s%s, sending to %s, recording in %s",
                 gateway_url(serving.gateway), *tls_url ? " and " : "", tls_url,
                 invocation->config->gateway.upstream, invocation->db_path);
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
        run_loop(base, serving.gateway);
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        event_free(watches[i]);
    return serving.gateway && gateway_close(serving.gateway, error);
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    if (!gateway_check(invocation->config, error))
        return EXIT_USAGE;
    struct event_base *base = loop_new(error);
    if (!base)
        return EXIT_FAILED;
    const bool served = serve(base, invocation, error);
    event_base_free(base);
    if (served)
        log_line(LOG_LEVEL_INFO, "stopped");
    return served ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_serve = {
    .name = "serve",
    .operands = "",
    .summary = "Run the gateway",
    .flags =
        (const struct flag[]){
            {"listen", "HOST:PORT", "where apps connect", 0, "gateway.listen"},
            {"upstream", "URL", "where every call is sent", 0, "gateway.upstream"},
            {0},
        },
    .run = run,
};
