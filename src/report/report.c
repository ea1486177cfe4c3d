#include "report/report.h"

#include "report/actions.h"
#include "report/advice.h"
#include "report/backlog.h"
#include "report/cause.h"
#include "report/chart.h"
#include "report/impact.h"
#include "report/summary.h"
#include "store/tally.h"

static void write_title(const struct report_page *page)
{
    struct block *title = page_add(page, BLOCK_TITLE);
    if (page->incidents)
        block_say(title, "Google Chat from %s to %s UTC",
                  report_date_and_time(page->span.from_ms).text,
                  report_date_and_time(page->span.to_ms).text);
    else
        block_say(title, "Google Chat incident %s", page->incident->id.text);
    if (target_kind(&page->target) != TARGET_ALL)
        page_write_scope(page, block_say(title, " in "));
}

static void write_incident_opening(const struct report_page *page)
{
    const struct incident *incident = page->incident;
    block_text(page_add(page, BLOCK_PARAGRAPH), sentence_of("%s.", incident->summary).text);
    const int64_t began_ms = backlog_began_ms(page, incident);
    const bool waited_first = began_ms < incident->start_ms;
    if (waited_first)
        block_say(page_add(page, BLOCK_ITEM), "Backlog began: %s UTC",
                  report_date_and_time(began_ms).text);
    const char *start = incident->cause == CAUSE_BACKLOG ? "Calls became late" : "Start";
    block_say(page_add(page, BLOCK_ITEM), "%s: %s UTC", start,
              report_date_and_time(incident->start_ms).text);
    struct block *end = block_say(page_add(page, BLOCK_ITEM), "%s: %s UTC",
                                  incident->ongoing ? "Still going at" : "End",
                                  report_date_and_time(incident->end_ms).text);
    if (waited_first)
        block_say(end, ", %s later, and %s after the backlog began",
                  duration_brief(incident->end_ms - incident->start_ms).text,
                  duration_brief(incident->end_ms - began_ms).text);
    if (incident->peak_per_min)
        block_say(page_add(page, BLOCK_ITEM), "Peak: %s in the minute from %s",
                  count_of(incident->peak_per_min,
                           incident->cause == CAUSE_BACKLOG ? "late call" : "failure")
                      .text,
                  report_time(incident->peak_ms).text);
}

static void write_range_opening(const struct report_page *page)
{
    const struct incidents *incidents = page->incidents;
    size_t count = 0;
    for (size_t i = 0; i < incidents->list.count; i++) {
        const struct incident *incident = &incidents->list.items[i];
        if (!page_covers(page, incident) || ++count > PAGE_MAX_ROWS)
            continue;
        struct block *item =
            block_say(page_add(page, BLOCK_ITEM), "Incident %s, `%s`: ", incident->id.text,
                      cause_name(incident->cause));
        block_text(item, sentence_of("%s.", incident->summary).text);
    }
    if (count > PAGE_MAX_ROWS)
        page_write_prose(
            page, block_say(page_add(page, BLOCK_ITEM), "And %zu more", count - PAGE_MAX_ROWS),
            ", which `chatquota incidents` lists.");
    if (!count)
        block_say(page_add(page, BLOCK_PARAGRAPH), "There was no incident.");
}

static bool write_sections(const struct report_page *page, struct error *error)
{
    write_title(page);
    struct block *summary = page_add(page, BLOCK_SUMMARY);
    page_add_heading(page, "What happened");
    if (page->incidents)
        write_range_opening(page);
    else
        write_incident_opening(page);
    report_write_chart(page);
    report_write_cause(page);
    report_write_impact(page);
    report_write_actions(page);
    struct sentence remedy = {""};
    if (!report_write_advice(page, &remedy, error))
        return false;
    report_write_summary(page, remedy.text, summary);
    return true;
}

/* Needs a transaction. */
static bool write_page(struct report_page page, struct error *error)
{
    const struct incident *incident = page.incident;
    struct store *store = model_store(page.model);
    struct impact whole = {.target = page.target};
    if (target_kind(&page.target) != TARGET_ALL)
        whole.subject_id = subject_find(store, &page.target, NULL).id;
    const struct impacts only_target = {{&whole, 1, 1}};
    const struct controls none = {0};
    page.then =
        model_config_at(page.model, page.incidents ? page.span.from_ms : incident->start_ms);
    page.hit = page_places_hit(incident)->list.count ? page_places_hit(incident) : &only_target;
    struct timeline timeline = {0};
    timeline_read(store, page.span, &timeline);
    page.question = (struct whatif_question){page.span, &timeline, &none, NULL, &page.target};
    const bool written = whatif_run(page.model, &page.question, &page.unchanged, error) &&
                         write_sections(&page, error);
    whatif_release(&page.unchanged);
    timeline_release(&timeline);
    return written;
}

static bool write_range(struct report_page page, struct error *error)
{
    struct incidents incidents = {.target = page.target};
    struct incident failures = incident_of_span(page.model, page.span, &page.target);
    page.incident = &failures;
    page.incidents = &incidents;
    const bool written =
        incidents_refresh(page.model, &incidents, error) && write_page(page, error);
    incident_release(&failures);
    incidents_release(&incidents);
    return written;
}

bool report_describe(struct model *model, const struct report_request *request,
                     struct document *document, struct error *error)
{
    const struct report_page page = {.document = document,
                                     .model = model,
                                     .incident = request->incident,
                                     .db_path = request->db_path,
                                     .span = request->span,
                                     .target = request->target};
    store_begin_read(model_store(model));
    const bool written = request->incident ? write_page(page, error) : write_range(page, error);
    return store_end(model_store(model), error) && written;
}
