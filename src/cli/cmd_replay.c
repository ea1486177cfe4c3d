#include "base/timestamp.h"
#include "cli/log_import.h"
#include "console/console.h"
#include "model/incident.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_speed(const char *text, double *speed, struct error *error)
{
    char *unit;
    *speed = strtod(text, &unit);
    return ((!*unit || strcmp(unit, "x") == 0) && *speed >= PLAYBACK_MIN_SPEED &&
            *speed <= PLAYBACK_MAX_SPEED) ||
           FAIL(error, "--speed: '%s' is not a number from %g to %g", text, PLAYBACK_MIN_SPEED,
                PLAYBACK_MAX_SPEED);
}

/* An incident's id has no dot or slash, so a name with one is a file even if it is missing. */
static bool names_file(const char *operand)
{
    return strpbrk(operand, "./") || access(operand, F_OK) == 0;
}

static bool check_source(const struct invocation *invocation, const char *file, bool is_log,
                         struct error *error)
{
    if (file && invocation_flag(invocation, "db"))
        return FAIL(error, "replay shows either a file or --db; give only one");
    if (is_log)
        return true;
    static const struct flag log_flags[] = {LOG_FLAGS};
    for (size_t i = 0; i < COUNT_OF(log_flags); i++)
        if (invocation_flag(invocation, log_flags[i].name))
            return FAIL(error, "--%s is for a log, and no log is given", log_flags[i].name);
    return invocation->operands.count <= 1 ||
           FAIL(error, "replay takes one incident, one file, or any number of logs");
}

static enum exit_status open_history(const struct invocation *invocation, const char *file,
                                     struct store **store, struct error *error)
{
    const bool is_log = file && !store_file_is_sqlite(file);
    if (!check_source(invocation, file, is_log, error))
        return EXIT_USAGE;
    if (is_log)
        return log_import(invocation, STORE_TEMPORARY, store, error);
    *store = store_open(file ? file : invocation->db_path, STORE_READ, error);
    return *store ? EXIT_DONE : EXIT_FAILED;
}

static bool find_incident(struct model *model, const char *id, const struct present *present,
                          int64_t *at_ms, struct error *error)
{
    struct incidents incidents = {0};
    const struct incident *incident =
        incidents_refresh(model, &incidents, error) ? incidents_find(&incidents, id, error) : NULL;
    if (incident)
        *at_ms = incident_span(incident, present).from_ms;
    incidents_release(&incidents);
    return incident != NULL;
}

static bool find_start(struct model *model, const char *id, const char *at, int64_t *at_ms,
                       struct error *error)
{
    store_begin_read(model_store(model));
    const struct present present = model_present(model);
    const int64_t from_ms = *at_ms = present.record.history_from_ms;
    return store_end(model_store(model), error) &&
           (!id || find_incident(model, id, &present, at_ms, error)) &&
           (!at || timestamp_parse(at, present.now_ms, at_ms, error)) &&
           ((*at_ms >= from_ms && *at_ms <= present.now_ms) ||
            FAIL(error, "--at: %s is outside the history, which runs from %s to %s",
                 timestamp_utc(*at_ms).text, timestamp_utc(from_ms).text,
                 timestamp_utc(present.now_ms).text));
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const char *at = invocation_flag(invocation, "at");
    const char *speed = invocation_flag(invocation, "speed");
    struct console_options options = {.replay = true, .read_only = true};
    if ((speed && !read_speed(speed, &options.speed, error)) ||
        (at && !timestamp_parse(at, clock_wall_ms(), &options.at_ms, error)))
        return EXIT_USAGE;
    if (!console_check_terminal(error))
        return EXIT_FAILED;

    const char *operand = invocation->operands.count ? invocation->operands.items[0] : NULL;
    const char *file = operand && names_file(operand) ? operand : NULL;
    struct store *store;
    const enum exit_status opened = open_history(invocation, file, &store, error);
    if (opened != EXIT_DONE)
        return opened;
    struct model *model = model_new(store, invocation->config);
    const bool shown = find_start(model, file ? NULL : operand, at, &options.at_ms, error) &&
                       console_run(model, &options, error);
    model_free(model);
    store_close(store);
    return shown ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_replay = {
    .name = "replay",
    .operands = "[INCIDENT|FILE|LOG...]",
    .summary = "Show the past in the console: an incident, an export, a simulated run or logs",
    .max_operands = SIZE_MAX,
    .flags =
        (const struct flag[]){
            {.name = "at", .value = "TIME", .help = "start here, such as 14:05 or -10m"},
            {.name = "speed", .value = "N", .help = "play at once, at 0.25 to 600 times real time"},
            LOG_FLAGS,
            {0},
        },
    .run = run,
};
