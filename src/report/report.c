#include "report/report.h"

#include "base/timestamp.h"
#include "report/markdown.h"
#include "report/report_parts.h"
#include "store/orders.h"
#include "store/tally.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_ROWS = 20,
};

struct phrase report_time(int64_t at_ms)
{
    return phrase_of("%.8s", strchr(timestamp_utc(at_ms).text, 'T') + 1);
}

static struct phrase date_and_time(int64_t at_ms)
{
    return phrase_of("%.10s %s", timestamp_utc(at_ms).text, report_time(at_ms).text);
}

void report_write_target(const struct report *report, const struct target *target)
{
    const char *label = model_label(report->model, report->then, target);
    if (label) {
        markdown_write_text(report->out, label);
        fputs(" (", report->out);
    }
    markdown_write_text(report->out, target->name);
    fputs(label ? ")" : "", report->out);
}

static void write_heading(const struct report *report, const char *title)
{
    fprintf(report->out, "\n## %s\n\n", title);
}

static void write_what_happened(const struct report *report)
{
    const struct incident *incident = report->incident;
    FILE *out = report->out;
    markdown_write_text(out, incident->summary);
    fprintf(out, ".\n\n- Start: %s UTC\n", date_and_time(incident->start_ms).text);
    fprintf(out, "- %s: %s UTC\n", incident->ongoing ? "Still going at" : "End",
            date_and_time(incident->end_ms).text);
    fprintf(out, "- Peak: %s in the minute from %s\n\n",
            count_of(incident->peak_per_min, "failure").text, report_time(incident->peak_ms).text);
    report_write_chart(report);
}

static void write_delivery(const struct report *report, const struct target *space)
{
    const struct compared *row = map_get_text(&report->unchanged.comparison.by_name, space->name);
    const struct figures figures = row ? row->sides[SIDE_RECORDED] : (struct figures){0};
    fprintf(report->out, " %" PRId64 " of %" PRId64 " | %s |", figures.delivered, figures.calls,
            row && !report->unchanged.from_logs ? duration_brief(figures.max_wait_ms).text
                                                : "unknown");
}

static void write_impacts(const struct report *report, const struct impacts *impacts)
{
    const bool by_space = impacts == &report->incident->spaces;
    const char *kind = by_space ? "space" : "project";
    FILE *out = report->out;
    fprintf(out, "| %s | 429s | other failures | dead calls |%s\n|---|--:|--:|--:|%s\n", kind,
            by_space ? " delivered | longest wait |" : "", by_space ? "--:|--:|" : "");
    for (size_t i = 0; i < impacts->list.count && i < MAX_ROWS; i++) {
        const struct impact *impact = &impacts->list.items[i];
        fputs("| ", out);
        report_write_target(report, &impact->target);
        fprintf(out, " | %" PRId64 " | %" PRId64 " | %" PRId64 " |", impact->http_429,
                impact->faults, impact->dead);
        if (by_space)
            write_delivery(report, &impact->target);
        fputc('\n', out);
    }
    if (impacts->list.count > MAX_ROWS)
        fprintf(out, "| and %zu more | | | |\n", impacts->list.count - MAX_ROWS);
}

static void write_delays_and_losses(const struct report *report)
{
    const struct whatif *whatif = &report->unchanged;
    const struct figures *recorded = &whatif->comparison.totals[SIDE_RECORDED];
    FILE *out = report->out;
    fprintf(out,
            "These figures are for all spaces, from %s to %s.\n\n- Delivered: %" PRId64 " of %s\n",
            report_time(report->span.from_ms).text, report_time(report->span.to_ms).text,
            recorded->delivered, count_of(recorded->calls, "call").text);
    if (whatif->from_logs) {
        fprintf(out,
                "- Failed: %" PRId64
                "\n\nA log does not show delays, or whether a sender tried a failed call again.\n",
                recorded->calls - recorded->delivered);
        return;
    }
    fprintf(out, "- Longest wait: %s\n- Time for the worst queue to drain: %s\n",
            duration_brief(recorded->max_wait_ms).text, duration_brief(recorded->drain_ms).text);

    struct store *store = model_store(report->model);
    const struct subject all = subject_find(store, &report->incident->total.target, NULL);
    struct tally before, after;
    tally_at(store, &all, report->span.from_ms - 1, &before);
    tally_at(store, &all, report->span.to_ms, &after);
    fprintf(
        out,
        "- Relayed calls that failed: %" PRId64 "\n- Queued calls that died in the incident: "
        "%" PRId64 "\n- Dropped: %" PRId64 "\n- Still waiting at the end: %" PRId64 "\n",
        after.calls[OUTCOME_FAILED] - before.calls[OUTCOME_FAILED], report->incident->total.dead,
        after.calls[OUTCOME_DROPPED] - before.calls[OUTCOME_DROPPED], after.calls[OUTCOME_WAITING]);
}

static void write_action(const struct report *report, int64_t at_ms, const char *who,
                         const char *verb, const struct target *target)
{
    fprintf(report->out, "- %s: ", date_and_time(at_ms).text);
    markdown_write_text(report->out, who);
    fprintf(report->out, " %s ", verb);
    report_write_target(report, target);
}

static void end_with_reason(FILE *out, const char *reason)
{
    fputs(*reason ? ": " : "", out);
    markdown_write_text(out, reason);
    fputc('\n', out);
}

static void write_control(const struct report *report, const struct control *control)
{
    const bool pause = control->action == CONTROL_PAUSE;
    write_action(report, control->from_ms, control->by.text, pause ? "paused" : "throttled",
                 &control->target);
    if (!pause)
        fprintf(report->out, " to %s", control->rate.text);
    if (control->until_ms != NEVER)
        fprintf(report->out, " for %s", duration_exact(control->until_ms - control->from_ms).text);
    end_with_reason(report->out, control->reason);
    if (*control->lifted_by.text) {
        fputs("  ", report->out);
        write_action(report, control->lifted_ms, control->lifted_by.text, "resumed",
                     &control->target);
        end_with_reason(report->out, control->lift_reason);
    }
}

static void write_actions(const struct report *report)
{
    struct store *store = model_store(report->model);
    struct controls controls = {0};
    struct orders orders = {0};
    controls_read(store, report->span.from_ms, report->span.to_ms, &controls);
    orders_read(store, report->span.from_ms, report->span.to_ms, false, &orders);
    for (size_t i = 0; i < controls.list.count; i++)
        write_control(report, &controls.list.items[i]);
    for (size_t i = 0; i < orders.list.count; i++) {
        const struct order *order = &orders.list.items[i];
        const struct phrase what =
            phrase_of("%s %s of", order->action == ORDER_RETRY ? "retried" : "dropped",
                      count_of(order->calls, "call").text);
        write_action(report, order->at_ms, order->by.text, what.text, &order->selection.target);
        fputc('\n', report->out);
    }
    if (!controls.list.count && !orders.list.count)
        fputs(report->unchanged.from_logs
                  ? "A log does not show any.\n"
                  : "Nobody paused, throttled, retried or dropped anything.\n",
              report->out);
    free(controls.list.items);
    free(orders.list.items);
}

static bool write_sections(const struct report *report, struct error *error)
{
    const struct incident *incident = report->incident;
    fprintf(report->out, "# Google Chat incident %s\n", incident->id.text);
    write_heading(report, "What happened");
    write_what_happened(report);
    write_heading(report, "Cause");
    report_write_cause(report);
    write_heading(report, "Spaces and projects hit");
    if (incident->spaces.list.count) {
        write_impacts(report, &incident->spaces);
        fputc('\n', report->out);
    }
    write_impacts(report, &incident->projects);
    write_heading(report, "Delays and losses");
    write_delays_and_losses(report);
    write_heading(report, "Operators' actions");
    write_actions(report);
    write_heading(report, "What the what-if suggests");
    return report_write_advice(report, error);
}

bool report_write(struct model *model, const struct incident *incident, FILE *out,
                  struct error *error)
{
    store_begin_read(model_store(model));
    const struct present present = model_present(model);
    struct report report = {
        .out = out,
        .model = model,
        .incident = incident,
        .span = incident_span(incident, &present),
        .then = model_config_at(model, incident->start_ms),
    };
    const struct controls none = {0};
    const struct whatif_question question = {report.span, report.then, report.then, &none, NULL};
    const bool written =
        whatif_run(model, &question, &report.unchanged, error) && write_sections(&report, error);
    whatif_release(&report.unchanged);
    return store_end(model_store(model), error) && written;
}
