#include "base/log.h"
#include "cli/invocation.h"
#include "emulator/emulator.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>

#define DEFAULT_ADDRESS "127.0.0.1:8430"

static const struct flag flags[] = {
    {.name = "listen", .value = "HOST:PORT", .help = "where to listen; " DEFAULT_ADDRESS},
    {.name = "latency", .value = "MIN[-MAX]", .help = "delay each way, such as 20ms-60ms"},
    {.name = "work", .value = "MIN[-MAX]", .help = "time taken over a call once it is counted"},
    {.name = "window", .value = "KIND", .help = "sliding (the default), fixed or bucket"},
    {.name = "hidden-limit",
     .value = "[SPACE=]RATE",
     .help = "an unpublished limit on writes" REPEATABLE},
    {.name = "rival", .value = "[SPACE=]RATE", .help = "another app in the space" REPEATABLE},
    {.name = "lift-after",
     .value = "DURATION",
     .help = "when hidden limits, rivals and aimed faults end"},
    {.name = "fault",
     .value = "KIND=CALLS",
     .help = "503=5%, 403=spaces/AAAA or 401=token:TOKEN" REPEATABLE},
    {.name = "max-text", .value = "SIZE", .help = "reject a message with more text"},
    {.name = "max-cards", .value = "N", .help = "reject a message with more cards"},
    {.name = "ignore-request-id", .help = "carry out a repeated requestId again"},
    {.name = "seed", .value = "N", .help = "for latencies and faults"},
    {.name = "log", .value = "FILE", .help = "append a line of JSON for each arrival"},
    {0},
};

static const struct {
    const char *flag;
    bool (*read)(struct behaviour *behaviour, const char *text, struct error *error);
} readers[] = {
    {"latency", behaviour_set_latency},   {"work", behaviour_set_work},
    {"window", behaviour_set_window},     {"hidden-limit", behaviour_add_hidden_limit},
    {"rival", behaviour_add_rival},       {"fault", behaviour_set_fault},
    {"seed", behaviour_set_seed},         {"lift-after", behaviour_set_lift_after},
    {"max-text", behaviour_set_max_text}, {"max-cards", behaviour_set_max_cards},
};

static bool read_flags(const struct invocation *invocation, struct behaviour *behaviour,
                       struct address *address, struct error *error)
{
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        for (size_t row = 0; row < COUNT_OF(readers); row++)
            if (strcmp(readers[row].flag, given->flag->name) == 0 &&
                !readers[row].read(behaviour, given->value, error))
                return FAIL(error, "--%s: %s", given->flag->name, error->message);
    }
    const char *listen = invocation_flag(invocation, "listen");
    return address_parse(listen ? listen : DEFAULT_ADDRESS, address, error) ||
           FAIL(error, "--listen: %s", error->message);
}

static void on_signal(evutil_socket_t number, short events, void *loop)
{
    (void)number, (void)events;
    event_base_loopbreak(loop);
}

static void run_until_signalled(struct event_base *loop, const struct emulator *emulator)
{
    struct event *interrupt = evsignal_new(loop, SIGINT, on_signal, loop);
    struct event *terminate = evsignal_new(loop, SIGTERM, on_signal, loop);
    evsignal_add(interrupt, NULL);
    evsignal_add(terminate, NULL);
    signal(SIGPIPE, SIG_IGN);
    log_line(LOG_LEVEL_INFO, "emulator listening on http://%s",
             address_format(emulator_address(emulator)).text);
    event_base_dispatch(loop);
    event_free(interrupt);
    event_free(terminate);
}

static bool emulate(const struct address *address, const struct behaviour *behaviour, FILE *log,
                    struct error *error)
{
    /* The default clock is coarse, and would add milliseconds of jitter to every latency. */
    struct event_config *precise = event_config_new();
    if (behaviour->latency.max_ms + behaviour->work.max_ms > 0)
        event_config_set_flag(precise, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *loop = event_base_new_with_config(precise);
    event_config_free(precise);

    struct emulator *emulator = emulator_start(loop, address, behaviour, log, error);
    const bool started = emulator != NULL;
    if (started) {
        run_until_signalled(loop, emulator);
        emulator_stop(emulator);
    }
    event_base_free(loop);
    return started;
}

static bool emulate_into(const char *log_path, const struct address *address,
                         const struct behaviour *behaviour, struct error *error)
{
    if (!log_path)
        return emulate(address, behaviour, NULL, error);
    FILE *log = fopen(log_path, "ae");
    if (!log)
        return FAIL(error, "cannot write the log %s: %s", log_path, strerror(errno));
    const bool done = emulate(address, behaviour, log, error) &&
                      (!ferror(log) || FAIL(error, "%s is incomplete: a write failed", log_path));
    fclose(log);
    return done;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    struct behaviour behaviour = {
        .limits = invocation->config->limits,
        .ignores_request_id = invocation_flag(invocation, "ignore-request-id") != NULL,
    };
    struct address address;
    enum exit_status status = EXIT_USAGE;
    if (read_flags(invocation, &behaviour, &address, error))
        status = emulate_into(invocation_flag(invocation, "log"), &address, &behaviour, error)
                     ? EXIT_DONE
                     : EXIT_FAILED;
    behaviour_release(&behaviour);
    return status;
}

const struct command command_emulate = {
    .name = "emulate",
    .operands = "",
    .summary = "Run a local stand-in for the Chat API that enforces its quotas",
    .flags = flags,
    .run = run,
};
