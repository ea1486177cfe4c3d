#include "cli/whatif_output.h"

#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_ROWS = 15,
};

static bool knows_waits(const struct whatif *whatif, enum side side)
{
    return side == SIDE_SIMULATED || !whatif->from_logs;
}

static json_t *seconds_json(int64_t duration_ms, bool known)
{
    return known ? json_real((double)duration_ms / MS_PER_S) : json_null();
}

static json_t *sides_json(const struct whatif *whatif, const struct figures sides[SIDE_COUNT])
{
    json_t *both = json_object();
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct figures *figures = &sides[side];
        json_object_set_new(
            both, side == SIDE_RECORDED ? "recorded" : "simulated",
            json_pack("{sI sI sI so so}", "calls", (json_int_t)figures->calls, "delivered",
                      (json_int_t)figures->delivered, "http_429", (json_int_t)figures->http_429,
                      "max_wait_s", seconds_json(figures->max_wait_ms, knows_waits(whatif, side)),
                      "drain_s", seconds_json(figures->drain_ms, knows_waits(whatif, side))));
    }
    return both;
}

static json_t *lines_json(char *const *lines, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, output_json_text(lines[i]));
    return list;
}

void whatif_print_json(const struct choice *choice, const struct whatif *whatif)
{
    json_t *spaces = json_array();
    for (size_t i = 0; i < whatif->comparison.rows.count; i++) {
        const struct compared *row = whatif->comparison.rows.items[i];
        json_t *space = json_pack("{so}", "name", output_json_text(row->target.name));
        json_object_update_new(space, sides_json(whatif, row->sides));
        json_array_append_new(spaces, space);
    }
    json_t *document = sides_json(whatif, whatif->comparison.totals);
    json_object_update_new(
        document, json_pack("{so so so so so}", "from", output_json_time(choice->span.from_ms),
                            "to", output_json_time(choice->span.to_ms), "changes",
                            lines_json(whatif->changes.items, whatif->changes.count), "assumptions",
                            lines_json(whatif->assumptions.items, whatif->assumptions.count),
                            "spaces", spaces));
    output_json(document);
}

static void add_row(struct table *table, const struct whatif *whatif, const char *title,
                    const struct figures sides[SIDE_COUNT])
{
    const struct figures *was = &sides[SIDE_RECORDED], *would = &sides[SIDE_SIMULATED];
    const bool known = knows_waits(whatif, SIDE_RECORDED);
    table_cell(table, "%s", title);
    table_cell(table, "%" PRId64, was->calls);
    table_cell(table, "%" PRId64 " -> %" PRId64, was->delivered, would->delivered);
    table_cell(table, "%" PRId64 " -> %" PRId64, was->http_429, would->http_429);
    table_cell(table, "%s -> %s", known ? duration_brief(was->max_wait_ms).text : "?",
               duration_brief(would->max_wait_ms).text);
    table_cell(table, "%s -> %s", known ? duration_brief(was->drain_ms).text : "?",
               duration_brief(would->drain_ms).text);
}

void whatif_print(const struct choice *choice, const struct whatif *whatif,
                  const struct config *config)
{
    const struct comparison *comparison = &whatif->comparison;
    output_line("What-if for %s", choice_times(choice).text);
    if (!whatif->changes.count)
        output_line("  with %s; try others with --set, --throttle or --merge",
                    whatif->from_logs ? "chatquota as installed" : "the settings of the time");
    for (size_t i = 0; i < whatif->changes.count; i++)
        output_line("  with %s", whatif->changes.items[i]);

    puts(whatif->from_logs ? "\nrecorded -> simulated (? is what a log cannot tell)"
                           : "\nrecorded -> simulated");
    struct table table = {.alignment = "lrrrrr"};
    table_titles(&table, (const char *[]){"SPACE", "CALLS", "DELIVERED", "429s", "LONGEST WAIT",
                                          "TIME TO DRAIN"});
    add_row(&table, whatif, "all", comparison->totals);
    size_t shown = 0;
    int64_t unchanged = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct compared *row = comparison->rows.items[i];
        const char *label = config_label(config, &row->target);
        if (!figures_differ(&row->sides[SIDE_RECORDED], &row->sides[SIDE_SIMULATED]))
            unchanged++;
        else if (shown++ < MAX_ROWS)
            add_row(&table, whatif, label ? label : row->target.name, row->sides);
    }
    table_print(&table);
    if (shown > MAX_ROWS)
        output_line("and %zu more, which --json lists", shown - MAX_ROWS);
    if (unchanged)
        output_line("%s did not change", count_of(unchanged, "space").text);

    puts("\nThis is an estimate, and nothing was sent. It assumes:");
    for (size_t i = 0; i < whatif->assumptions.count; i++)
        output_line("- %s", whatif->assumptions.items[i]);
}
