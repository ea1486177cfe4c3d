#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/output.h"
#include "cli/with_model.h"
#include "model/usage.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

struct usage_listing {
    struct model *model;
    const struct config *config; /* the newest, for labels */
    struct usage_report report;
    struct target target;
};

static const char *const field_names[] = {
    "target",       "quota",   "limit_per_min",         "attempts",
    "peak_per_min", "peak_at", "peak_offered_per_min",  "minutes_over_80",
    "http_429",     "label",   "previous_peak_per_min", "previous_attempts",
};

static bool is_listed(const struct usage_listing *listing, const struct usage_line *line)
{
    return target_kind(&listing->target) == TARGET_ALL ||
           target_equals(&listing->target, &line->target);
}

static json_t *line_json(const struct usage_listing *listing, const struct usage_line *line)
{
    const struct usage_figures *figures = &line->figures;
    const bool has_before = listing->report.has_before;
    json_t *const values[COUNT_OF(field_names)] = {
        output_json_text(line->target.name),
        json_string(quota_info(line->quota)->name),
        json_integer(figures->limit_per_min),
        json_integer(figures->attempts),
        json_integer(figures->peak),
        output_json_time(figures->peak ? figures->peak_ms : NEVER),
        json_integer(figures->peak_offered),
        json_integer(figures->minutes_over_80),
        json_integer(figures->http_429),
        output_json_text(model_label(listing->model, listing->config, &line->target)),
        has_before ? json_integer(line->before.peak) : json_null(),
        has_before ? json_integer(line->before.attempts) : json_null(),
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        json_object_set_new(object, field_names[i], values[i]);
    return object;
}

static json_t *lines_json(const struct usage_listing *listing)
{
    json_t *list = json_array();
    for (size_t i = 0; i < listing->report.lines.count; i++)
        if (is_listed(listing, listing->report.lines.items[i]))
            json_array_append_new(list, line_json(listing, listing->report.lines.items[i]));
    return list;
}

/* An apostrophe keeps a spreadsheet from taking a label as a formula, a number or a date. */
static void print_cell(const json_t *value, bool is_label)
{
    if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!json_is_string(value))
        return;
    const char *text = json_string_value(value);
    char *cell = mem_format("%s%s", is_label && !isalpha((unsigned char)*text) ? "'" : "", text);
    csv_fwrite(stdout, cell, strlen(cell));
    free(cell);
}

static void print_csv(json_t *list)
{
    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        printf("%s%c", field_names[i], i + 1 < COUNT_OF(field_names) ? ',' : '\n');
    size_t index;
    const json_t *line;
    json_array_foreach (list, index, line) {
        for (size_t i = 0; i < COUNT_OF(field_names); i++) {
            print_cell(json_object_get(line, field_names[i]), strcmp(field_names[i], "label") == 0);
            putchar(i + 1 < COUNT_OF(field_names) ? ',' : '\n');
        }
    }
    json_decref(list);
}

static void add_cells(struct table *table, const struct usage_listing *listing,
                      const struct usage_line *line)
{
    const struct usage_figures *figures = &line->figures;
    const char *label = model_label(listing->model, listing->config, &line->target);
    if (label)
        table_cell(table, "%s (%s)", label, line->target.name);
    else
        table_cell(table, "%s", line->target.name);
    table_cell(table, "%s", quota_info(line->quota)->name);
    table_cell(table, "%" PRId64, figures->limit_per_min);
    table_cell(table, "%" PRId64, figures->peak);
    table_cell(table, "%.0f%%", usage_share(figures) * 100);
    table_cell(table, "%s", figures->peak ? timestamp_local(figures->peak_ms, "%F %R").text : "-");
    table_cell(table, "%" PRId64, figures->peak_offered);
    table_cell(table, "%" PRId64, figures->minutes_over_80);
    table_cell(table, "%" PRId64, figures->http_429);
    table_cell(table, "%s", usage_change(&listing->report, line).text);
}

static void print_table(const struct usage_listing *listing)
{
    const struct usage_report *report = &listing->report;
    const char *none = target_kind(&listing->target) == TARGET_PROJECT
                           ? "No use of this project's quotas"
                           : "No use of any quota";
    struct table table = {.alignment = "llrrrlrrrr"};
    for (size_t i = 0; i < report->lines.count; i++) {
        if (!is_listed(listing, report->lines.items[i]))
            continue;
        if (!table.cells.count)
            table_titles(&table,
                         (const char *[]){"TARGET", "QUOTA", "LIMIT", "PEAK", "USED", "PEAK AT",
                                          "OFFERED", "OVER 80%", "429s", "CHANGE"});
        add_cells(&table, listing, report->lines.items[i]);
    }
    output_line("%s from %s to %s", table.cells.count ? "Use per minute," : none,
                timestamp_local(report->from_ms, "%F %R").text,
                timestamp_local(report->to_ms, "%F %R").text);
    if (!table.cells.count && strcmp(listing->target.name, "projects/webhooks") == 0)
        output_line("Webhooks use only the quotas of their spaces. Name a space, or leave out the "
                    "target to see them all.");
    table_print(&table);
}

static bool read_period(const struct invocation *invocation, struct model *model, int64_t *from_ms,
                        int64_t *to_ms, struct error *error)
{
    const char *from = invocation_flag(invocation, "from"), *to = invocation_flag(invocation, "to");
    if (from && !model_parse_time(model, from, from_ms, error))
        return FAIL(error, "--from: %s", error->message);
    if (to && !model_parse_time(model, to, to_ms, error))
        return FAIL(error, "--to: %s", error->message);
    return *from_ms < *to_ms || FAIL(error, "--from must be before --to");
}

static enum exit_status list(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    struct usage_listing listing = {.model = model};
    const bool as_json = invocation_flag(invocation, "json"),
               as_csv = invocation_flag(invocation, "csv");
    const char *named = invocation->operands.count ? invocation->operands.items[0] : "all";
    int64_t from_ms = 0, to_ms = NEVER;
    bool seen;
    if (as_json && as_csv) {
        error_set(error, "give --json or --csv, not both");
        return EXIT_USAGE;
    }
    if (!model_parse_target(model, named, &listing.target, &seen, error) ||
        !read_period(invocation, model, &from_ms, &to_ms, error))
        return EXIT_USAGE;

    store_begin_read(model_store(model));
    usage_report_read(model, from_ms, to_ms, &listing.report);
    listing.config = model_config_at(model, NEVER);
    const bool read = store_end(model_store(model), error);
    if (read && !seen)
        log_line(LOG_LEVEL_WARNING, "the record has no call to %s", listing.target.name);
    if (read && listing.report.widened)
        log_line(LOG_LEVEL_WARNING,
                 "usage older than history.keep is kept by the hour, so this is from %s to %s",
                 timestamp_local(listing.report.from_ms, "%F %R").text,
                 timestamp_local(listing.report.to_ms, "%F %R").text);
    if (read && as_json)
        output_json(lines_json(&listing));
    else if (read && as_csv)
        print_csv(lines_json(&listing));
    else if (read)
        print_table(&listing);
    usage_report_release(&listing.report);
    return read ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_READ, list, error);
}

const struct command command_usage = {
    .name = "usage",
    .operands = "[TARGET]",
    .summary = "Show how close each space and project came to its quotas",
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            {.name = "from", .value = "TIME", .help = "start here, such as 2026-03-01 or -30d"},
            {.name = "to", .value = "TIME", .help = "end just before this"},
            {.name = "json", .help = "print JSON"},
            {.name = "csv", .help = "print CSV"},
            {0},
        },
    .run = run,
};
