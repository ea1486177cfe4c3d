#include "base/timestamp.h"
#include "cli/output.h"
#include "cli/with_model.h"
#include "model/events.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *text_or_null(const char *text)
{
    return output_json_text(*text ? text : NULL);
}

static void print_json(const struct events *events)
{
    json_t *list = json_array();
    for (size_t i = events->list.count; i-- > 0;) {
        const struct event *event = &events->list.items[i];
        json_array_append_new(
            list, json_pack("{so ss so so so}", "at", output_json_time(event->at_ms), "kind",
                            event_kind_name(event->kind), "target",
                            text_or_null(event->target.name), "by", text_or_null(event->by.text),
                            "text", output_json_text(event->what.text)));
    }
    output_json(list);
}

static void print_table(const struct model *model, const struct snapshot *snapshot,
                        const struct events *events)
{
    struct table table = {.alignment = "llll"};
    table_titles(&table, (const char *[]){"TIME", "EVENT", "TARGET", "WHAT"});
    for (size_t i = events->list.count; i-- > 0;) {
        const struct event *event = &events->list.items[i];
        table_cell(&table, "%s", timestamp_local(event->at_ms, "%F %T").text);
        table_cell(&table, "%s", event_kind_name(event->kind));
        table_cell(&table, "%s", snapshot_title(model, snapshot, &event->target));
        table_cell(&table, "%s", event->what.text);
    }
    table_print(&table);
}

static bool read_bound(const struct invocation *invocation, struct model *model, const char *flag,
                       int64_t *at_ms, struct error *error)
{
    const char *text = invocation_flag(invocation, flag);
    return !text || model_parse_time(model, text, at_ms, error) ||
           FAIL(error, "--%s: %s", flag, error->message);
}

static bool read_query(const struct invocation *invocation, struct model *model,
                       struct event_query *query, struct error *error)
{
    *query = (struct event_query){.filter = "", .to_ms = NEVER, .thorough = true};
    const char *named = invocation->operands.count ? invocation->operands.items[0] : "all";
    bool seen;
    return model_parse_target(model, named, &query->target, &seen, error) &&
           read_bound(invocation, model, "from", &query->from_ms, error) &&
           read_bound(invocation, model, "to", &query->to_ms, error) &&
           (query->from_ms <= query->to_ms || FAIL(error, "--from is later than --to; swap them"));
}

static enum exit_status list(const struct invocation *invocation, struct model *model,
                             struct error *error)
{
    struct event_query query;
    if (!read_query(invocation, model, &query, error))
        return EXIT_USAGE;
    struct snapshot snapshot = {0};
    struct events events = {0};
    bool read = snapshot_skim(model, AT_LIVE, &snapshot, error);
    if (read) {
        query.to_ms = min_i64(query.to_ms, snapshot.present.now_ms);
        store_begin_read(model_store(model));
        events_read(model, &snapshot, &query, &events);
        read = store_end(model_store(model), error);
    }
    if (read && invocation_flag(invocation, "json"))
        print_json(&events);
    else if (read && events.list.count)
        print_table(model, &snapshot, &events);
    else if (read)
        output_line("No events.");
    if (events.partial)
        fputs("chatquota: every action is listed, but only the latest events of other kinds; --to "
              "reaches older ones\n",
              stderr);
    free(events.list.items);
    snapshot_release(&snapshot);
    return read ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_READ, list, error);
}

const struct command command_events = {
    .name = "events",
    .operands = "[TARGET]",
    .summary = "List what happened, and who did what",
    .max_operands = 1,
    .flags = (const struct flag[]){{.name = "from", .value = "TIME", .help = "start here"},
                                   {.name = "to", .value = "TIME", .help = "end here"},
                                   {.name = "json", .help = "print JSON"},
                                   {0}},
    .run = run,
};
