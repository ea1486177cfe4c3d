#include "cli/queue_list.h"

#include "base/timestamp.h"
#include "cli/output.h"
#include "model/call_history.h"
#include "model/call_text.h"
#include "model/held_senders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TABLE_ROWS = 10000,
    CELL_TEXT_BYTES = 100,
};

struct queue_listing {
    struct model *model;
    const struct config *config;
    struct queue_format format;
    int64_t now_ms;
    int64_t count;
    struct table table;
    struct call_groups groups;
};

static struct queue_listing listing_begin(struct model *model, struct queue_format format)
{
    const int64_t now_ms = model_present(model).now_ms;
    return (struct queue_listing){.model = model,
                                  .config = model_config_at(model, now_ms),
                                  .format = format,
                                  .now_ms = now_ms};
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static const char *label_of(const struct queue_listing *listing, const struct stored_call *call)
{
    const struct target target = call_target(call);
    return model_label(listing->model, listing->config, &target);
}

/* "spaces/AAAA (ops-alerts)" */
static struct sentence title_of(const struct queue_listing *listing, const struct stored_call *call)
{
    const char *label = label_of(listing, call);
    return label ? sentence_of("%s (%s)", call_target(call).name, label)
                 : sentence_of("%s", call_target(call).name);
}

static char *text_line_of(const struct queue_listing *listing, int64_t call_id, size_t max_bytes)
{
    char *text = call_text_read(model_store(listing->model), call_id);
    char *line = call_text_line(text, max_bytes);
    free(text);
    return line;
}

static struct phrase state_of(const struct queued_call *queued)
{
    const char *urgent = queued->call.details.urgent ? ", urgent" : "";
    if (queued->call.outcome == OUTCOME_DEAD)
        return phrase_of("dead (%s)%s", end_reason_name(queued->end_reason), urgent);
    return phrase_of("%s%s%s", outcome_name(queued->call.outcome), urgent,
                     queued->call.merged_into ? ", merged" : "");
}

static bool add_row(void *context, const struct queued_call *queued)
{
    struct queue_listing *listing = context;
    struct table *table = &listing->table;
    const struct stored_call *call = &queued->call;
    if (!listing->count) {
        table->alignment = listing->format.text ? "rlrrllllll" : "rlrrlllll";
        table_titles(table, (const char *const[]){"ID", "STATE", "AGE", "TRIES", "PROJECT", "SPACE",
                                                  "METHOD", "SENDER", "LAST ERROR", "TEXT"});
    }
    if (++listing->count > MAX_TABLE_ROWS)
        return true;
    table_cell(table, "%" PRId64, call->id);
    table_cell(table, "%s", state_of(queued).text);
    table_cell(table, "%s", duration_brief(listing->now_ms - call->accepted_ms).text);
    table_cell(table, "%d", (int)queued->progress.tries);
    table_cell(table, "%s", target_at(TARGET_PROJECT, &call->facts.place).name);
    table_cell(table, "%s", call->facts.place.space[0] ? title_of(listing, call).text : "");
    table_cell(table, "%s", call->facts.method);
    table_cell(table, "%s", call->details.sender.text);
    table_cell(table, "%s", queued->last_error);
    if (listing->format.text) {
        char *line = text_line_of(listing, call->id, CELL_TEXT_BYTES);
        table_cell(table, "%s", line);
        free(line);
    }
    return true;
}

/* JSON's own escapes make line breaks inert. */
static json_t *json_of_text(const struct queue_listing *listing, int64_t call_id)
{
    char *text = call_text_read(model_store(listing->model), call_id);
    json_t *value = *text ? json_string(text) : json_null();
    value = value ? value : output_json_text(text); /* it is not UTF-8 */
    free(text);
    return value;
}

/* What a list and a story both say of a call. */
static json_t *json_of_call(const struct queue_listing *listing, const struct stored_call *call,
                            const char *last_error)
{
    const struct place *place = &call->facts.place;
    json_t *object = json_pack(
        "{s:I, s:s, s:s, s:s?, s:o, s:s, s:o, s:b, s:o, s:o, s:o}", "id", (json_int_t)call->id,
        "state", outcome_name(call->outcome), "project", target_at(TARGET_PROJECT, place).name,
        "space", place->space[0] ? target_at(TARGET_SPACE, place).name : NULL, "label",
        output_json_text(label_of(listing, call)), "method", call->facts.method, "sender",
        output_json_text(unless_empty(call->details.sender.text)), "urgent", call->details.urgent,
        "accepted", output_json_time(call->accepted_ms), "merged_into",
        call->merged_into ? json_integer(call->merged_into) : json_null(), "last_error",
        output_json_text(unless_empty(last_error)));
    if (listing->format.text)
        json_object_set_new(object, "text", json_of_text(listing, call->id));
    return object;
}

/* One at a time, since there may be a million. */
static void print_element(struct queue_listing *listing, json_t *object)
{
    fputs(listing->count++ ? ",\n " : "\n ", stdout);
    json_dumpf(object, stdout, JSON_REAL_PRECISION(12) | JSON_ENSURE_ASCII);
    json_decref(object);
}

static bool print_object(void *context, const struct queued_call *queued)
{
    struct queue_listing *listing = context;
    const struct stored_call *call = &queued->call;
    json_t *object = json_of_call(listing, call, queued->last_error);
    json_object_update_new(
        object,
        json_pack("{s:s?, s:f, s:i}", "cause",
                  call->outcome == OUTCOME_DEAD ? end_reason_name(queued->end_reason) : NULL,
                  "age_s", (double)(listing->now_ms - call->accepted_ms) / MS_PER_S, "tries",
                  (int)queued->progress.tries));
    print_element(listing, object);
    return true;
}

static bool add_to_group(void *context, const struct queued_call *queued)
{
    struct queue_listing *listing = context;
    const struct stored_call *call = &queued->call;
    const bool by_text = listing->format.grouping == GROUP_BY_TEXT;
    char *line = by_text ? text_line_of(listing, call->id, GROUPED_TEXT_BYTES) : NULL;
    char *name = line ? call_text_likeness(line) : mem_text(call->details.sender.text);
    call_groups_add(&listing->groups,
                    &(struct call_group){name, 1, call->outcome == OUTCOME_DEAD,
                                         call->details.urgent, call->id, call->accepted_ms, 0});
    free(name);
    free(line);
    return true;
}

static void print_group_object(struct queue_listing *listing, const struct call_group *group)
{
    print_element(
        listing,
        json_pack("{s:o, s:I, s:I, s:I, s:I, s:I, s:o}", grouping_name(listing->format.grouping),
                  output_json_text(unless_empty(group->name)), "calls", (json_int_t)group->calls,
                  "waiting", (json_int_t)(group->calls - group->dead), "dead",
                  (json_int_t)group->dead, "urgent", (json_int_t)group->urgent, "first_id",
                  (json_int_t)group->first_id, "oldest", output_json_time(group->oldest_ms)));
}

static void add_group_row(struct queue_listing *listing, const struct call_group *group)
{
    struct table *table = &listing->table;
    const bool by_text = listing->format.grouping == GROUP_BY_TEXT;
    if (!listing->count) {
        table->alignment = "rrrrrl";
        table_titles(table, (const char *const[]){"CALLS", "DEAD", "URGENT", "OLDEST", "FIRST ID",
                                                  by_text ? "TEXT" : "SENDER"});
    }
    if (++listing->count > MAX_TABLE_ROWS)
        return;
    table_cell(table, "%" PRId64, group->calls);
    table_cell(table, "%" PRId64, group->dead);
    table_cell(table, "%" PRId64, group->urgent);
    table_cell(table, "%s", duration_brief(listing->now_ms - group->oldest_ms).text);
    table_cell(table, "%" PRId64, group->first_id);
    table_cell(table, "%s", group->name[0] ? group->name : by_text ? "(no text)" : "(unknown)");
}

static void list_groups(struct queue_listing *listing, const struct selection *selection)
{
    struct call_groups *groups = &listing->groups;
    outbox_each(model_store(listing->model), selection, add_to_group, listing);
    call_groups_sort(groups);
    for (size_t i = 0; i < groups->list.count; i++)
        (listing->format.json ? print_group_object : add_group_row)(listing, groups->list.items[i]);
    call_groups_clear(groups);
}

static void finish_table(struct queue_listing *listing)
{
    if (!listing->count) {
        output_line("No calls to list in %s.", store_path(model_store(listing->model)));
        return;
    }
    table_print(&listing->table);
    if (listing->count > MAX_TABLE_ROWS)
        output_line("and %" PRId64 " more; name a target, or use --json",
                    listing->count - MAX_TABLE_ROWS);
    else
        output_line("%s",
                    count_of(listing->count, listing->format.grouping ? "group" : "call").text);
}

void queue_print_list(struct model *model, const struct selection *selection,
                      struct queue_format format)
{
    struct queue_listing listing = listing_begin(model, format);
    if (format.json)
        putchar('[');
    if (format.grouping)
        list_groups(&listing, selection);
    else
        outbox_each(model_store(model), selection, format.json ? print_object : add_row, &listing);
    if (format.json)
        puts(listing.count ? "\n]" : "]");
    else
        finish_table(&listing);
}

static bool print_sampled(void *context, const struct queued_call *queued)
{
    const struct queue_listing *listing = context;
    const struct stored_call *call = &queued->call;
    char *text = listing->format.text ? text_line_of(listing, call->id, CELL_TEXT_BYTES) : NULL;
    char *line = text_inert(
        sentence_of("%7" PRId64 "  %s  %s old  to %s%s%s%s%s", call->id, state_of(queued).text,
                    duration_brief(listing->now_ms - call->accepted_ms).text,
                    title_of(listing, call).text, call->details.sender.text[0] ? "  from " : "",
                    call->details.sender.text, text ? "  " : "", text ? text : "")
            .text);
    fprintf(stderr, "%s\n", line);
    free(line);
    free(text);
    return true;
}

void queue_print_sample(struct model *model, const struct order_plan *plan, bool with_text)
{
    struct queue_listing listing = listing_begin(model, (struct queue_format){.text = with_text});
    int64_t ids[ORDER_SAMPLE_SIZE];
    struct selection sample = selection_of_all();
    sample.ids = ids;
    sample.id_count = order_plan_sample(plan, ids);
    outbox_each(model_store(model), &sample, print_sampled, &listing);
    if (plan->ids.list.count > sample.id_count)
        fprintf(stderr, "    and %zu more\n", plan->ids.list.count - sample.id_count);
}

static json_t *json_of_attempt(const struct call_step *step)
{
    const struct stored_attempt *attempt = &step->attempt;
    return json_pack(
        "{s:I, s:i, s:o, s:o, s:o, s:o, s:s?}", "call", (json_int_t)step->attempt_of, "number",
        (int)attempt->number, "sent", output_json_time(attempt->sent_ms), "status",
        attempt->status < 0 ? json_null() : json_integer(attempt->status), "latency_ms",
        attempt->latency_ms < 0 ? json_null() : json_integer(attempt->latency_ms), "result",
        output_json_text(step->result.text), "cause", cause_name(attempt->cause));
}

static void print_story_json(const struct queue_listing *listing,
                             const struct call_history *history)
{
    json_t *attempts = json_array();
    for (size_t i = 0; i < history->steps.count; i++)
        if (history->steps.items[i].attempt_of)
            json_array_append_new(attempts, json_of_attempt(&history->steps.items[i]));
    json_t *object = json_of_call(listing, &history->call, history->last_error.text);
    json_object_update_new(object, json_pack("{s:b, s:o, s:o, s:o}", "muted",
                                             history->call.failure == END_MUTED, "ended",
                                             output_json_time(history->call.ended_ms), "name",
                                             output_json_text(unless_empty(history->name.text)),
                                             "attempts", attempts));
    output_json(object);
}

static void print_fact(const char *name, const char *value)
{
    if (*value)
        output_line("  %-11s%s", name, value);
}

/* Which sender's control holds the waiting call, or the call that it waits behind; or empty. */
static struct sentence wait_story(struct model *model, const struct stored_call *call)
{
    struct sentence story = {""};
    struct snapshot snapshot = {0};
    if (snapshot_skim(model, AT_LIVE, &snapshot, &(struct error){""})) {
        const struct target target = call_target(call);
        const struct row row = snapshot_row_of(model, &snapshot, &target);
        const struct control *own = sender_restraint(
            &snapshot, &call->facts.place, call->details.sender.text, call->details.urgent);
        if (own)
            story = sentence_of("for %s", restraint_title(model, &snapshot, own).text);
        struct held_senders senders = held_senders_find(model, &snapshot, &row);
        for (size_t i = 0; i < senders.blocked.count; i++)
            if (senders.blocked.items[i].id == call->id)
                story = blocked_call_story(model, &snapshot, &senders.blocked.items[i]);
        held_senders_release(&senders);
    }
    snapshot_release(&snapshot);
    return story;
}

static void print_story(const struct queue_listing *listing, const struct call_history *history)
{
    const struct stored_call *call = &history->call;
    output_line("Call %" PRId64 ": %s%s", call->id, outcome_name(history->outcome),
                call->details.urgent         ? ", urgent"
                : call->failure == END_MUTED ? ", muted"
                                             : "");
    print_fact("to", title_of(listing, call).text);
    print_fact("project", target_at(TARGET_PROJECT, &call->facts.place).name);
    print_fact("sender", call->details.sender.text);
    print_fact("method", call->facts.method);
    if (history->outcome == OUTCOME_WAITING)
        print_fact("waits", wait_story(listing->model, call).text);
    print_fact("merged", history->merged.text);
    print_fact("replaced", history->replaced.text);
    print_fact("message", history->name.text);
    print_fact("last error", history->last_error.text);
    if (listing->format.text) {
        char *line = text_line_of(listing, call->id, MAX_MESSAGE_BYTES);
        print_fact("text", line);
        free(line);
    }
    putchar('\n');
    for (size_t i = 0; i < history->steps.count; i++) {
        const struct call_step *step = &history->steps.items[i];
        output_line("  %s.%03d  %s", timestamp_local(step->at_ms, "%F %T").text,
                    (int)(step->at_ms % MS_PER_S), step->what.text);
    }
}

bool queue_print_story(struct model *model, int64_t call_id, struct queue_format format)
{
    const struct queue_listing listing = listing_begin(model, format);
    struct call_history history = {0};
    call_history_read(model, call_id, NEVER - 1, &history);
    if (history.found)
        (format.json ? print_story_json : print_story)(&listing, &history);
    free(history.steps.items);
    return history.found;
}
