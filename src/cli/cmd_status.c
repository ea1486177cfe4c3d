#include "base/timestamp.h"
#include "cli/controlling.h"
#include "cli/output.h"
#include "cli/status_check.h"
#include "cli/status_json.h"
#include "cli/with_model.h"
#include "model/diagnosis.h"
#include "model/key_warning.h"
#include "model/notice_failures.h"
#include "model/quota_use.h"
#include "model/senders.h"
#include "model/timers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Naming a row's sender takes a pass over the waiting calls, so only the worst rows have that.
     */
    MAX_ROWS_WITH_SENDER = 20,
};

static void print_heading(const struct snapshot *snapshot, const struct row *totals,
                          const struct destination_states *destinations, const char *key_fault)
{
    const struct phrase at = timestamp_local(snapshot->at_ms, "%F %T %Z");
    const struct run *run = &snapshot->run;
    if (snapshot->running)
        output_line("%s: gateway up %s%s%s", at.text,
                    duration_brief(snapshot->at_ms - run->started_ms).text,
                    *run->url.text ? " at " : "", run->url.text);
    else if (snapshot->gap && run->started_ms)
        output_line("%s: gateway %s since %s", at.text, snapshot->silent ? "silent" : "down",
                    timestamp_local(run->seen_ms, "%F %T").text);
    else
        output_line("%s: %s", at.text, snapshot->gap ? "no gateway has run" : "past history");
    if (snapshot->silent)
        output_line(SILENT_GATEWAY);
    const struct disk_room room = snapshot->present.room;
    if (disk_is_nearly_full(room))
        output_line("Warning: the disk is nearly full, so queued calls are turned away. %s is "
                    "free, and gateway.disk_reserve keeps %s.",
                    size_brief(room.free_bytes).text, size_brief(room.reserve_bytes).text);
    const struct phrase warning = record_clock_warning(&snapshot->present.record);
    if (snapshot->present.running && warning.text[0])
        output_line("Warning: %s. Times here are by the gateway's own clock.", warning.text);
    if (key_fault)
        output_line("Warning: %s.", key_fault);
    for (enum destination each = 0; each < DESTINATION_COUNT; each++) {
        const struct sentence failure = notice_failure_story(destinations, each);
        if (*failure.text)
            output_line("Warning: %s.", failure.text);
    }

    printf("%" PRId64 " accepted:", totals->accepted);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        printf(" %" PRId64 " %s%c", totals->calls[outcome], outcome_name(outcome),
               outcome + 1 < OUTCOME_COUNT ? ',' : '\n');
    output_line("%s, %" PRId64 " rate-limited with 429", count_of(totals->attempts, "attempt").text,
                totals->http_429);
    if (totals->muted)
        output_line("%" PRId64 " of the dropped calls were muted", totals->muted);
    if (totals->lane_status.urgent_waiting)
        output_line("%s waiting", count_of(totals->lane_status.urgent_waiting, "urgent call").text);
}

/* A table of rows, and under it what the model finds about them. */
struct section {
    struct table figures, findings;
};

static void add_figures(struct table *table, const struct snapshot *snapshot, const struct row *row)
{
    const int64_t waiting = row->calls[OUTCOME_WAITING];
    table_cell(table, row->label ? "%s (%s)" : "%s", row->subject.target.name, row->label);
    if (row->state == STATE_BACKOFF)
        table_cell(table, "backoff %s #%d", duration_brief(row_backoff_left_ms(snapshot, row)).text,
                   (int)row->lane_status.backoff_number);
    else
        table_cell(table, "%s", row_state_word(snapshot, row));
    table_cell(table, "%" PRId64, row->offered_per_min);
    table_cell(table, "%" PRId64, row->attempts_per_min);
    table_cell(table, "%" PRId64, row->http_429_per_min);
    table_cell(table, "%" PRId64, row_lost_per_min(row));
    table_cell(table, "%" PRId64, waiting);
    table_cell(table, "%s", waiting ? duration_brief(row_oldest_age_ms(snapshot, row)).text : "-");
    table_cell(table, "%" PRId64, row->calls[OUTCOME_DELIVERED]);
    table_cell(table, "%" PRId64, row->http_429);

    const struct quota_use *fullest = quota_use_fullest(row->quotas, row->quota_count);
    if (fullest)
        table_cell(table, "%s %s", quota_info(fullest->quota)->name,
                   quota_use_figures(fullest).text);
    else
        table_cell(table, "-");
}

static void add_findings(struct table *table, struct model *model, const struct snapshot *snapshot,
                         const struct row *row)
{
    struct diagnosis diagnosis;
    diagnose(model, snapshot, row, &diagnosis);
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if (diagnosis.findings[finding].text[0])
            table_cell(table, "  %s: %s", row_title(row), diagnosis.findings[finding].text);
}

static void add_main_sender(struct table *table, struct model *model,
                            const struct snapshot *snapshot, struct census *census,
                            const struct row *row)
{
    const struct backlog_share share = senders_main_share(model, snapshot, census, row);
    if (share.sender.text[0])
        table_cell(table, "  %s: %d%% from %s", row_title(row), share.percent, share.sender.text);
}

static struct section section_of(struct model *model, const struct snapshot *snapshot,
                                 struct census *census, const struct rows *rows,
                                 const struct target *target, const char *title)
{
    struct section section = {{.alignment = "llrrrrrrrrl"}, {.alignment = "l"}};
    for (size_t i = 0, shown = 0; i < rows->list.count; i++) {
        if (!row_is_within(&rows->list.items[i], target))
            continue;
        if (!section.figures.cells.count)
            table_titles(&section.figures,
                         (const char *const[]){title, "STATE", "IN/m", "OUT/m", "429", "FAIL",
                                               "WAIT", "OLDEST", "DELIVERED", "ALL 429",
                                               "BUSIEST QUOTA"});
        add_figures(&section.figures, snapshot, &rows->list.items[i]);
        add_findings(&section.findings, model, snapshot, &rows->list.items[i]);
        if (shown++ < MAX_ROWS_WITH_SENDER)
            add_main_sender(&section.findings, model, snapshot, census, &rows->list.items[i]);
    }
    return section;
}

static void print_section(struct section *section)
{
    if (section->figures.cells.count)
        putchar('\n');
    table_print(&section->figures);
    table_print(&section->findings);
}

/* These two end the transaction before they print, since a pager can block for hours. */
static bool print_tables(struct model *model, const struct snapshot *snapshot,
                         const struct target *target, struct error *error)
{
    struct census census = {0};
    struct section projects =
        section_of(model, snapshot, &census, &snapshot->projects, target, "PROJECT");
    struct section spaces =
        section_of(model, snapshot, &census, &snapshot->spaces, target, "SPACE");
    census_clear(&census);
    const struct row totals = snapshot_row_of(model, snapshot, target);
    struct section controls = {.findings.alignment = "l"};
    controls_tabulate(model, snapshot->at_ms, target, &controls.figures);
    const struct destination_states destinations =
        notice_failures_read(model_store(model), snapshot);
    const char *key_fault = key_warning(model_store(model), snapshot);
    const bool read = store_end(model_store(model), error);
    print_heading(snapshot, &totals, &destinations, key_fault);
    print_section(&projects);
    print_section(&spaces);
    print_section(&controls);
    return read;
}

static bool print_json(struct model *model, const struct snapshot *snapshot,
                       const struct target *target, struct error *error)
{
    json_t *document = status_json(model, snapshot, target);
    const bool read = store_end(model_store(model), error);
    if (read)
        output_json(document);
    else
        json_decref(document);
    return read;
}

static void sort_rows(struct rows *rows)
{
    if (rows->list.count)
        qsort(rows->list.items, rows->list.count, sizeof(struct row), row_compare_worst_first);
}

static enum exit_status show(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    const char *at = invocation_flag(invocation, "at");
    int64_t at_ms = AT_LIVE;
    if (at && !model_parse_time(model, at, &at_ms, error))
        return EXIT_USAGE;
    struct target target;
    bool seen;
    if (!model_parse_target(model,
                            invocation->operands.count ? invocation->operands.items[0] : "all",
                            &target, &seen, error))
        return EXIT_USAGE;
    if (!seen)
        warn_of_unseen(&target);

    if (invocation_flag(invocation, "check"))
        return status_check(model, at_ms, &target, error);

    struct snapshot snapshot = {0};
    store_begin_read(model_store(model));
    bool shown = snapshot_take(model, at_ms, &snapshot, error);
    if (shown) {
        sort_rows(&snapshot.projects);
        sort_rows(&snapshot.spaces);
        shown = (invocation_flag(invocation, "json") ? print_json : print_tables)(model, &snapshot,
                                                                                  &target, error);
    } else {
        store_end(model_store(model), error);
    }
    snapshot_release(&snapshot);
    return shown ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const char *at = invocation_flag(invocation, "at");
    if (at && !timestamp_parse(at, clock_wall_ms(), &(int64_t){0}, error))
        return EXIT_USAGE;
    if (invocation_flag(invocation, "check") && invocation_flag(invocation, "json")) {
        error_set(error, "--check prints one line of text; leave out --json");
        return EXIT_USAGE;
    }
    return with_model(invocation, STORE_READ, show, error);
}

const struct command command_status = {
    .name = "status",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Print rates, waiting calls, 429s and controls, and what holds calls up",
    .flags =
        (const struct flag[]){
            {"json", NULL, "print JSON", 0, NULL},
            {"at", "TIME", "as of a past instant, such as 14:05 or -10m", 0, NULL},
            {"check", NULL, "print one line; exit 1 if down, or a call is late or dead", 0, NULL},
            {0},
        },
    .run = run,
};
