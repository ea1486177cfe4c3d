#include "cli/choice.h"
#include "cli/output.h"
#include "cli/saved_file.h"
#include "cli/with_model.h"
#include "model/snapshot.h"
#include "store/export.h"

/* How far back the rates and quota gauges of a snapshot look. */
static bool find_lookback(struct model *model, int64_t at_ms, int64_t *lookback_ms,
                          struct error *error)
{
    struct snapshot snapshot = {0};
    const bool taken = snapshot_take(model, at_ms, &snapshot, error);
    for (size_t i = 0; i < snapshot.quota_uses.count; i++)
        *lookback_ms = max_i64(*lookback_ms, snapshot.quota_uses.items[i].limit.window_ms);
    snapshot_release(&snapshot);
    return taken;
}

static bool write_file(struct model *model, struct span span, const char *path, struct error *error)
{
    struct store *source = model_store(model);
    int64_t lookback_ms = MS_PER_MINUTE;
    if (!find_lookback(model, span.from_ms, &lookback_ms, error) ||
        !find_lookback(model, span.to_ms, &lookback_ms, error))
        return false;
    struct store *file = saved_file_begin(path, ORIGIN_EXPORT, source, error);
    if (!file)
        return false;
    store_begin_read(source);
    export_span(source, file, span.from_ms, span.to_ms, lookback_ms);
    return saved_file_end(file, path, store_end(source, error), error);
}

static enum exit_status save(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    const char *path = invocation_flag(invocation, "output");
    struct choice choice;
    enum exit_status status = choice_read(invocation, model, &choice, error);
    /* Past a running gateway's last sample, the file would show it as down. */
    choice.span = (struct span){min_i64(choice.span.from_ms, choice.recorded_ms),
                                min_i64(choice.span.to_ms, choice.recorded_ms)};
    if (status == EXIT_DONE && !write_file(model, choice.span, path, error))
        status = EXIT_FAILED;
    if (status == EXIT_DONE)
        output_line(
            "Wrote %s to %s, with no secrets or message text. To see it: chatquota replay %s",
            choice_times(&choice).text, path, path);
    choice_release(&choice);
    return status;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const char *path = invocation_flag(invocation, "output");
    if (path && *path)
        return with_model(invocation, STORE_READ, save, error);
    error_set(error, "export needs a file to write; add -o FILE");
    return EXIT_USAGE;
}

const struct command command_export = {
    .name = "export",
    .operands = "[INCIDENT]",
    .summary = "Save an incident or a range as one file, with no secrets or message text",
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            RANGE_FLAGS,
            {.name = "output", .value = "FILE", .help = "the file to write", .letter = 'o'},
            {0},
        },
    .run = run,
};
