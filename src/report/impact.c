#include "report/impact.h"

#include "store/tally.h"
#include "store/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_SENDERS = 10,
};

struct sender_share {
    int64_t id;
    int64_t accepted, calls[OUTCOME_COUNT];
    int64_t max_wait_ms;
};

/* The calls that came to the places that were hit. */
struct hit_calls {
    struct map hit;     /* by subject id; empty for all */
    int64_t project_id; /* the only one whose calls count, or 0 */
    int64_t recorded_ms;
    ARRAY(int64_t) waits_ms;
    struct map senders; /* by id */
};

static void write_impacts(const struct report_page *page, const struct impacts *impacts)
{
    const bool by_space = impacts == &page->incident->spaces;
    struct block *table = document_add_table(
        page->document, (const char *[]){by_space ? "space" : "project", "429s", "failed attempts",
                                         "dead calls", "delivered", "longest wait", "failed calls",
                                         "late calls", "waited for the gateway", NULL});
    for (size_t i = 0; i < impacts->list.count && i < PAGE_MAX_ROWS; i++) {
        const struct impact *impact = &impacts->list.items[i];
        const struct compared *row =
            by_space ? map_get_text(&page->unchanged.comparison.by_name, impact->target.name)
                     : NULL;
        const struct figures *figures = row ? &row->sides[SIDE_RECORDED] : NULL;
        page_write_target(page, table, &impact->target);
        block_count(table, impact->http_429);
        block_count(table, impact->faults);
        block_count(table, impact->dead);
        block_text(
            table,
            figures ? phrase_of("%" PRId64 " of %" PRId64, figures->delivered, figures->calls).text
                    : "unknown");
        block_text(table, figures && !page->unchanged.from_logs
                              ? duration_brief(figures->max_wait_ms).text
                              : "unknown");
        block_count(table, impact->failed);
        block_count(table, impact->late);
        block_count(table, impact->waited);
    }
    if (impacts->list.count > PAGE_MAX_ROWS)
        block_more_rows(table, impacts->list.count - PAGE_MAX_ROWS);
}

static void add_call(void *context, const struct traffic_call *call)
{
    struct hit_calls *calls = context;
    if (calls->project_id && call->project_id != calls->project_id)
        return;
    if (map_count(&calls->hit) && !map_get(&calls->hit, &call->space_id, sizeof call->space_id) &&
        !map_get(&calls->hit, &call->project_id, sizeof call->project_id))
        return;
    const int64_t ended_ms = call->ended_ms == NEVER ? calls->recorded_ms : call->ended_ms;
    const int64_t wait_ms = max_i64(ended_ms - call->accepted_ms, 0);
    *ARRAY_PUSH(&calls->waits_ms) = wait_ms;

    struct sender_share *sender = map_get(&calls->senders, &call->sender_id, sizeof(int64_t));
    if (!sender) {
        sender = mem_zeroed(sizeof *sender);
        sender->id = call->sender_id;
        map_put(&calls->senders, &sender->id, sizeof sender->id, sender);
    }
    sender->accepted++;
    sender->calls[call->outcome]++;
    sender->max_wait_ms = max_i64(sender->max_wait_ms, wait_ms);
}

static int compare_rising(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static struct phrase percentile(const struct hit_calls *calls, size_t percent)
{
    return duration_brief(calls->waits_ms.items[(calls->waits_ms.count * percent + 99) / 100 - 1]);
}

static int64_t late_after_ms_at(const struct report_page *page, int64_t at_ms)
{
    return model_late_after_ms(page->model, model_config_at(page->model, at_ms));
}

/* Each wait is judged by the setting of its time, which a reload may have changed. */
static struct phrase late_title(const struct report_page *page)
{
    const int64_t first_ms = late_after_ms_at(page, page->incident->start_ms);
    const int64_t last_ms = late_after_ms_at(page, page->incident->end_ms);
    return first_ms == last_ms ? phrase_of("late (over %s)", duration_exact(last_ms).text)
                               : phrase_of("late (over %s, then %s)", duration_exact(first_ms).text,
                                           duration_exact(last_ms).text);
}

static void write_waits(const struct report_page *page, struct hit_calls *calls)
{
    if (!calls->waits_ms.count)
        return;
    qsort(calls->waits_ms.items, calls->waits_ms.count, sizeof(int64_t), compare_rising);
    block_say(page_add(page, BLOCK_PARAGRAPH),
              "Waits of the %s%s:", count_of((int64_t)calls->waits_ms.count, "call").text,
              page->hit == page_places_hit(page->incident) ? " to the places that were hit" : "");
    const struct phrase late = late_title(page);
    struct block *table = document_add_table(
        page->document, (const char *[]){"median", "95th percentile", "longest", late.text, NULL});
    block_text(table, percentile(calls, 50).text);
    block_text(table, percentile(calls, 95).text);
    block_text(table, percentile(calls, 100).text);
    block_count(table, page->incident->total.late);
}

static void write_unless_zero(const struct report_page *page, const char *what, int64_t count)
{
    if (count)
        block_say(page_add(page, BLOCK_ITEM), "%s: %" PRId64, what, count);
}

/* What became of calls in the report's time. */
struct losses {
    int64_t failed, dropped, muted, still_waiting;
};

static void add_losses(const struct report_page *page, const struct target *target,
                       struct losses *losses)
{
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, target, NULL);
    struct tally before, after;
    tally_at(store, &subject, page->span.from_ms - 1, &before);
    tally_at(store, &subject, page->span.to_ms, &after);
    losses->failed += after.calls[OUTCOME_FAILED] - before.calls[OUTCOME_FAILED];
    losses->dropped += after.calls[OUTCOME_DROPPED] - before.calls[OUTCOME_DROPPED];
    losses->muted += after.muted - before.muted;
    losses->still_waiting += after.calls[OUTCOME_WAITING];
}

static void write_losses(const struct report_page *page)
{
    /* An incident is not charged with other spaces' losses. No tally has a project's part of a
     * space. */
    const bool by_space = !page->incidents && page->hit == &page->incident->spaces &&
                          target_kind(&page->target) != TARGET_PROJECT;
    const struct figures recorded = page_figures(page, by_space, &page->unchanged, SIDE_RECORDED);
    page_write_figures_scope(page, by_space);
    block_say(page_add(page, BLOCK_ITEM), "Delivered: %" PRId64 " of %s", recorded.delivered,
              count_of(recorded.calls, "call").text);
    if (page->unchanged.from_logs) {
        write_unless_zero(page, "Failed", recorded.calls - recorded.delivered);
        block_say(page_add(page, BLOCK_PARAGRAPH),
                  "A log does not show delays, or whether a sender tried a failed call again.");
        return;
    }
    struct losses losses = {0};
    for (size_t i = 0; i < (by_space ? page->hit->list.count : 1); i++)
        add_losses(page, by_space ? &page->hit->list.items[i].target : &page->target, &losses);
    block_say(page_add(page, BLOCK_ITEM), "Longest wait: %s",
              duration_brief(recorded.max_wait_ms).text);
    block_say(page_add(page, BLOCK_ITEM), "Time for the worst queue to drain: %s",
              duration_brief(recorded.drain_ms).text);
    write_unless_zero(page, "Relayed calls that failed", losses.failed);
    write_unless_zero(page,
                      *page->incident->id.text ? "Queued calls that died in the incident"
                                               : "Queued calls that died in the range",
                      page->incident->total.dead);
    if (losses.dropped)
        block_say(page_add(page, BLOCK_ITEM), "Dropped: %" PRId64 "%s", losses.dropped,
                  losses.muted ? phrase_of(", of which %" PRId64 " were muted", losses.muted).text
                               : "");
    write_unless_zero(page, "Still waiting at the end", losses.still_waiting);
}

static int64_t lost(const struct sender_share *sender)
{
    return sender->calls[OUTCOME_FAILED] + sender->calls[OUTCOME_DEAD];
}

static int compare_senders(const void *left, const void *right)
{
    const struct sender_share *a = left, *b = right;
    const int64_t more = lost(a) != lost(b)           ? lost(b) - lost(a)
                         : a->accepted != b->accepted ? b->accepted - a->accepted
                                                      : a->id - b->id;
    return (more > 0) - (more < 0);
}

static void write_sender(const struct report_page *page, struct block *table,
                         const struct sender_share *sender)
{
    char *name = sender->id ? traffic_sender_name(model_store(page->model), sender->id) : NULL;
    block_text(table, name && *name ? name : "not recorded");
    block_count(table, sender->accepted);
    block_count(table, sender->calls[OUTCOME_DELIVERED]);
    block_count(table, lost(sender));
    block_count(table, sender->calls[OUTCOME_DROPPED]);
    block_text(table, duration_brief(sender->max_wait_ms).text);
    free(name);
}

static void write_senders(const struct report_page *page, const struct hit_calls *calls)
{
    ARRAY(struct sender_share) senders = {0};
    const struct sender_share *sender;
    MAP_EACH (sender, &calls->senders)
        *ARRAY_PUSH(&senders) = *sender;
    if (!senders.count)
        return;
    qsort(senders.items, senders.count, sizeof *sender, compare_senders);
    page_add_heading(page, "Senders");
    struct block *table = document_add_table(
        page->document, (const char *[]){"sender", "calls", "delivered", "failed or dead",
                                         "dropped", "longest wait", NULL});
    for (size_t i = 0; i < senders.count && i < MAX_SENDERS; i++)
        write_sender(page, table, &senders.items[i]);
    if (senders.count > MAX_SENDERS)
        block_more_rows(table, senders.count - MAX_SENDERS);
    free(senders.items);
}

static void write_waits_and_senders(const struct report_page *page)
{
    struct hit_calls calls = {.recorded_ms = model_present(page->model).at_ms};
    if (target_kind(&page->target) == TARGET_PROJECT)
        calls.project_id = subject_find(model_store(page->model), &page->target, NULL).id;
    for (size_t i = 0; i < page->hit->list.count; i++) {
        struct impact *impact = &page->hit->list.items[i];
        if (impact->subject_id)
            map_put(&calls.hit, &impact->subject_id, sizeof impact->subject_id, impact);
    }
    traffic_each_call(model_store(page->model), page->span.from_ms, page->span.to_ms, add_call,
                      &calls);
    write_waits(page, &calls);
    write_senders(page, &calls);
    map_clear(&calls.hit, NULL);
    map_clear(&calls.senders, free);
    free(calls.waits_ms.items);
}

void report_write_impact(const struct report_page *page)
{
    const struct incident *incident = page->incident;
    if (page_places_hit(incident)->list.count)
        page_add_heading(page, "Spaces and projects hit");
    if (incident->spaces.list.count)
        write_impacts(page, &incident->spaces);
    if (incident->projects.list.count)
        write_impacts(page, &incident->projects);
    page_add_heading(page, "Delays and losses");
    write_losses(page);
    if (!page->unchanged.from_logs)
        write_waits_and_senders(page);
}
