#include "base/timestamp.h"
#include "cli/output.h"
#include "cli/with_model.h"
#include "model/incident.h"

static json_t *names_json(const struct impacts *impacts)
{
    json_t *names = json_array();
    for (size_t i = 0; i < impacts->list.count; i++)
        json_array_append_new(names, output_json_text(impacts->list.items[i].target.name));
    return names;
}

static void print_json(const struct incidents *incidents)
{
    json_t *list = json_array();
    for (size_t i = 0; i < incidents->list.count; i++) {
        const struct incident *incident = &incidents->list.items[i];
        json_array_append_new(
            list,
            json_pack("{ss so so sb so so sI sI sI sI sI sI sI ss so}", "id", incident->id.text,
                      "start", output_json_time(incident->start_ms), "end",
                      output_json_time(incident->end_ms), "ongoing", incident->ongoing, "spaces",
                      names_json(&incident->spaces), "projects", names_json(&incident->projects),
                      "http_429", (json_int_t)incident->total.http_429, "faults",
                      (json_int_t)incident->total.faults, "dead", (json_int_t)incident->total.dead,
                      "failed", (json_int_t)incident->total.failed, "late",
                      (json_int_t)incident->total.late, "waited",
                      (json_int_t)incident->total.waited, "peak_per_min",
                      (json_int_t)incident->peak_per_min, "cause", cause_name(incident->cause),
                      "summary", output_json_text(incident->summary)));
    }
    output_json(list);
}

static void print_table(const struct incidents *incidents)
{
    struct table table = {.alignment = "llll"};
    table_titles(&table, (const char *[]){"INCIDENT", "START", "CAUSE", "SUMMARY"});
    for (size_t i = 0; i < incidents->list.count; i++) {
        const struct incident *incident = &incidents->list.items[i];
        table_cell(&table, "%s", incident->id.text);
        table_cell(&table, "%s", timestamp_local(incident->start_ms, "%F %T").text);
        table_cell(&table, "%s", cause_name(incident->cause));
        table_cell(&table, "%s%s", incident->summary, incident->ongoing ? " (ongoing)" : "");
    }
    table_print(&table);
}

static enum exit_status list(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    struct incidents incidents = {0};
    const char *named = invocation->operands.count ? invocation->operands.items[0] : "all";
    bool seen;
    if (!model_parse_target(model, named, &incidents.target, &seen, error))
        return EXIT_USAGE;
    if (!incidents_refresh(model, &incidents, error))
        return EXIT_FAILED;
    if (invocation_flag(invocation, "json"))
        print_json(&incidents);
    else if (incidents.list.count)
        print_table(&incidents);
    else if (target_kind(&incidents.target) != TARGET_ALL)
        output_line("No incidents in %s%s.", incidents.target.name,
                    seen ? "" : ": the record has no call to it");
    else
        output_line("No incidents: the history has no 429, outage or downtime, and no late, failed "
                    "or dead call.");
    incidents_release(&incidents);
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_READ, list, error);
}

const struct command command_incidents = {
    .name = "incidents",
    .operands = "[TARGET]",
    .summary = "List the times when calls were late, rate-limited or lost",
    .max_operands = 1,
    .flags = (const struct flag[]){{.name = "json", .help = "print JSON"}, {0}},
    .run = run,
};
