#include "base/log.h"
#include "base/timestamp.h"
#include "cli/log_import.h"
#include "cli/output.h"
#include "model/incident.h"

static bool print_database(struct model *model, struct error *error)
{
    struct store *store = model_store(model);
    struct incidents incidents = {0};
    store_begin_read(store);
    const struct record record = record_read(store);
    const bool read = incidents_refresh(model, &incidents, error);
    if (read)
        output_line("%s has %s from %s to %s, with %s", store_path(store),
                    count_of(record.last_call_id, "call").text,
                    timestamp_local(record.history_from_ms, "%F %T").text,
                    timestamp_local(record.history_to_ms, "%F %T").text,
                    count_of((int64_t)incidents.list.count, "incident").text);
    incidents_release(&incidents);
    return store_end(store, error) && read;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    struct store *store;
    const enum exit_status status = log_import(invocation, invocation->db_path, &store, error);
    if (status != EXIT_DONE)
        return status;
    if (!invocation_flag(invocation, "db"))
        log_line(LOG_LEVEL_WARNING, "with no --db, this went where 'serve' keeps its record; move "
                                    "it before a gateway starts");
    struct model *model = model_new(store, invocation->config);
    const bool printed = print_database(model, error);
    model_free(model);
    store_close(store);
    return printed ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_import = {
    .name = "import",
    .operands = "LOG...",
    .summary = "Read CSV, JSON or text logs into the database that --db names",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags = (const struct flag[]){LOG_FLAGS, {0}},
    .run = run,
};
