#include "cli/queue_list.h"

#include "base/clock.h"
#include "cli/output.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_TABLE_ROWS = 10000,
};

struct queue_listing {
    int64_t now_ms;
    int64_t count;
    struct table table;
};

static bool add_row(void *context, const struct queued_call *queued)
{
    struct queue_listing *listing = context;
    struct table *table = &listing->table;
    const struct stored_call *call = &queued->call;
    if (!listing->count)
        table_titles(table, (const char *const[]){"ID", "STATE", "AGE", "TRIES", "PROJECT", "SPACE",
                                                  "METHOD", "LAST ERROR"});
    if (++listing->count > MAX_TABLE_ROWS)
        return true;
    table_cell(table, "%" PRId64, call->id);
    table_cell(table, call->outcome == OUTCOME_DEAD ? "%s (%s)" : "%s", outcome_name(call->outcome),
               end_reason_name(queued->end_reason));
    table_cell(table, "%s", duration_brief(listing->now_ms - call->accepted_ms).text);
    table_cell(table, "%d", (int)queued->progress.tries);
    table_cell(table, "%s", target_at(TARGET_PROJECT, &call->facts.place).name);
    table_cell(table, "%s", target_at(TARGET_SPACE, &call->facts.place).name);
    table_cell(table, "%s", call->facts.method);
    table_cell(table, "%s", queued->last_error);
    return true;
}

void queue_print_table(struct model *model, const struct selection *selection)
{
    struct queue_listing listing = {.now_ms = model_present(model).now_ms,
                                    .table.alignment = "rlrrllll"};
    outbox_each(model_store(model), selection, add_row, &listing);
    if (!listing.count) {
        output_line("No calls to list in %s.", store_path(model_store(model)));
        return;
    }
    table_print(&listing.table);
    if (listing.count > MAX_TABLE_ROWS)
        output_line("and %" PRId64 " more; name a target, or use --json",
                    listing.count - MAX_TABLE_ROWS);
    else
        output_line("%s", count_of(listing.count, "call").text);
}

/* One at a time, since there may be a million. */
static bool print_object(void *context, const struct queued_call *queued)
{
    struct queue_listing *listing = context;
    const struct stored_call *call = &queued->call;
    const struct place *place = &call->facts.place;
    json_t *object =
        json_pack("{s:I, s:s, s:s?, s:s, s:s?, s:s, s:o, s:f, s:i, s:o}", "id",
                  (json_int_t)call->id, "state", outcome_name(call->outcome), "cause",
                  call->outcome == OUTCOME_DEAD ? end_reason_name(queued->end_reason) : NULL,
                  "project", target_at(TARGET_PROJECT, place).name, "space",
                  place->space[0] ? target_at(TARGET_SPACE, place).name : NULL, "method",
                  call->facts.method, "accepted", output_json_time(call->accepted_ms), "age_s",
                  (double)(listing->now_ms - call->accepted_ms) / MS_PER_S, "tries",
                  (int)queued->progress.tries, "last_error",
                  output_json_text(*queued->last_error ? queued->last_error : NULL));
    fputs(listing->count++ ? ",\n " : "\n ", stdout);
    json_dumpf(object, stdout, JSON_REAL_PRECISION(12));
    json_decref(object);
    return true;
}

void queue_print_json(struct model *model, const struct selection *selection)
{
    struct queue_listing listing = {.now_ms = model_present(model).now_ms};
    putchar('[');
    outbox_each(model_store(model), selection, print_object, &listing);
    puts(listing.count ? "\n]" : "]");
}
