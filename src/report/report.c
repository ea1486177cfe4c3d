#include "report/report.h"

#include "model/control_effect.h"
#include "model/order_plan.h"
#include "report/advice.h"
#include "report/cause.h"
#include "report/chart.h"
#include "report/impact.h"

#include <stdlib.h>

/* Something that an operator did. It points into a control or an order. */
struct report_action {
    int64_t at_ms;
    size_t number; /* keeps those of one instant in order */
    const char *by;
    struct phrase verb;
    const struct target *target;
    struct phrase terms;
    const char *reason;
    const struct order *order; /* or NULL */
    const char *sender;        /* of a control */
};

struct report_actions {
    ARRAY(struct report_action) list;
};

static void add_action(struct report_actions *actions, struct report_action action)
{
    action.number = actions->list.count;
    *ARRAY_PUSH(&actions->list) = action;
}

static void add_control(struct report_actions *actions, const struct control *control,
                        struct span span)
{
    static const struct phrase verbs[CONTROL_ACTION_COUNT][2] = {
        [CONTROL_PAUSE] = {{"paused"}, {"resumed"}},
        [CONTROL_THROTTLE] = {{"throttled"}, {"resumed"}},
        [CONTROL_MUTE] = {{"muted"}, {"unmuted"}},
        [CONTROL_MERGE] = {{"turned on merging for"}, {"turned off merging for"}},
    };
    const bool timed = control->until_ms != NEVER;
    const struct phrase terms =
        phrase_of("%s%s%s%s%s", control_exception(control), *control->rate.text ? " to " : "",
                  control->rate.text, timed ? " for " : "",
                  timed ? duration_exact(control->until_ms - control->from_ms).text : "");
    if (control->lifted_ms < control->from_ms)
        return; /* planned, and called off */
    add_action(actions, (struct report_action){control->from_ms, 0, control->by.text,
                                               verbs[control->action][0], &control->target, terms,
                                               control->reason, NULL, control->sender.text});
    if (*control->lifted_by.text && control->lifted_ms <= span.to_ms)
        add_action(actions, (struct report_action){control->lifted_ms,
                                                   0,
                                                   control->lifted_by.text,
                                                   verbs[control->action][1],
                                                   &control->target,
                                                   {""},
                                                   control->lift_reason,
                                                   NULL,
                                                   control->sender.text});
}

static void add_order(struct report_actions *actions, const struct order *order)
{
    add_action(actions,
               (struct report_action){.at_ms = order->at_ms,
                                      .by = order->by.text,
                                      .verb = phrase_of("%s", order_past_tense(order->action)),
                                      .target = &order->selection.target,
                                      .reason = order->reason,
                                      .order = order});
}

static int compare_earliest_first(const void *left, const void *right)
{
    const struct report_action *a = left, *b = right;
    const int64_t later =
        a->at_ms != b->at_ms ? a->at_ms - b->at_ms : (int64_t)a->number - (int64_t)b->number;
    return (later > 0) - (later < 0);
}

static void write_action(const struct report_page *page, const struct report_action *action)
{
    fprintf(page->out, "- %s: ", page_date_and_time(action->at_ms).text);
    page_write_text(page, action->by);
    fprintf(page->out, " %s ", action->verb.text);
    if (action->order || *action->sender) {
        page_write_text(page, action->order ? order_subject(action->order).text : action->sender);
        fputs(" in ", page->out);
    }
    page_write_target(page, action->target);
    page_write_text(page, action->terms.text);
    fputs(*action->reason ? ": " : "", page->out);
    page_write_text(page, action->reason);
    fputc('\n', page->out);
}

static void write_actions(const struct report_page *page)
{
    struct store *store = model_store(page->model);
    struct controls controls = {0};
    struct orders orders = {0};
    struct report_actions actions = {0};
    controls_read(store, page->span.from_ms, page->span.to_ms, &controls);
    orders_read(store, page->span.from_ms, page->span.to_ms, false, &orders);
    for (size_t i = 0; i < controls.list.count; i++)
        add_control(&actions, &controls.list.items[i], page->span);
    for (size_t i = 0; i < orders.list.count; i++)
        add_order(&actions, &orders.list.items[i]);

    page_write_heading(page, "Operators' actions");
    if (actions.list.count)
        qsort(actions.list.items, actions.list.count, sizeof(struct report_action),
              compare_earliest_first);
    else
        fputs(page->unchanged.from_logs ? "A log does not show any.\n"
                                        : "Nobody set a control or changed the queue.\n",
              page->out);
    for (size_t i = 0; i < actions.list.count; i++)
        write_action(page, &actions.list.items[i]);
    free(actions.list.items);
    free(controls.list.items);
    free(orders.list.items);
}

static void write_incident_opening(const struct report_page *page)
{
    const struct incident *incident = page->incident;
    FILE *out = page->out;
    fprintf(out, "# Google Chat incident %s\n", incident->id.text);
    page_write_heading(page, "What happened");
    page_write_text(page, incident->summary);
    fprintf(out, ".\n\n- Start: %s UTC\n", page_date_and_time(incident->start_ms).text);
    fprintf(out, "- %s: %s UTC\n", incident->ongoing ? "Still going at" : "End",
            page_date_and_time(incident->end_ms).text);
    if (incident->peak_per_min)
        fprintf(out, "- Peak: %s in the minute from %s\n",
                count_of(incident->peak_per_min,
                         incident->cause == CAUSE_BACKLOG ? "late call" : "failure")
                    .text,
                page_time(incident->peak_ms).text);
}

static void write_range_opening(const struct report_page *page)
{
    const struct incidents *incidents = page->incidents;
    FILE *out = page->out;
    fprintf(out, "# Google Chat from %s to %s UTC\n", page_date_and_time(page->span.from_ms).text,
            page_date_and_time(page->span.to_ms).text);
    page_write_heading(page, "What happened");
    size_t count = 0;
    for (size_t i = 0; i < incidents->list.count; i++) {
        const struct incident *incident = &incidents->list.items[i];
        if (!page_covers(page, incident) || ++count > PAGE_MAX_ROWS)
            continue;
        fprintf(out, "- Incident %s, `%s`: ", incident->id.text, cause_name(incident->cause));
        page_write_text(page, incident->summary);
        fputs(".\n", out);
    }
    if (count > PAGE_MAX_ROWS) {
        fprintf(out, "- And %zu more", count - PAGE_MAX_ROWS);
        page_write_prose(page, ", which `chatquota incidents` lists.\n");
    }
    if (!count)
        fputs("There was no incident.\n", out);
}

/* Needs a transaction. */
static bool write_page(struct report_page page, struct error *error)
{
    const struct incident *incident = page.incident;
    struct impact total = incident->total;
    const struct impacts all = {{&total, 1, 1}};
    const struct controls none = {0};
    page.then =
        model_config_at(page.model, page.incidents ? page.span.from_ms : incident->start_ms);
    page.hit = page_places_hit(incident)->list.count ? page_places_hit(incident) : &all;
    struct timeline timeline = {0};
    timeline_read(model_store(page.model), page.span, &timeline);
    page.question = (struct whatif_question){page.span, &timeline, &none, NULL};
    bool written = whatif_run(page.model, &page.question, &page.unchanged, error);
    if (written) {
        if (page.incidents)
            write_range_opening(&page);
        else
            write_incident_opening(&page);
        fputc('\n', page.out);
        report_write_chart(&page);
        report_write_cause(&page);
        report_write_impact(&page);
        write_actions(&page);
        written = report_write_advice(&page, error);
    }
    whatif_release(&page.unchanged);
    timeline_release(&timeline);
    return written;
}

bool report_incident(struct model *model, const struct incident *incident, const char *db_path,
                     FILE *out, struct error *error)
{
    store_begin_read(model_store(model));
    const struct present present = model_present(model);
    const bool written = write_page((struct report_page){.out = out,
                                                         .model = model,
                                                         .incident = incident,
                                                         .db_path = db_path,
                                                         .span = incident_span(incident, &present)},
                                    error);
    return store_end(model_store(model), error) && written;
}

bool report_range(struct model *model, struct span span, const char *db_path, FILE *out,
                  struct error *error)
{
    store_begin_read(model_store(model));
    struct incidents incidents = {0};
    struct incident failures = incident_of_span(model, span);
    const bool written = incidents_refresh(model, &incidents, error) &&
                         write_page((struct report_page){.out = out,
                                                         .model = model,
                                                         .incident = &failures,
                                                         .incidents = &incidents,
                                                         .db_path = db_path,
                                                         .span = span},
                                    error);
    incident_release(&failures);
    incidents_release(&incidents);
    return store_end(model_store(model), error) && written;
}
