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
    struct map hit; /* by subject id; empty for all */
    int64_t recorded_ms;
    ARRAY(int64_t) waits_ms;
    struct map senders; /* by id */
};

static void write_delivery(const struct report_page *page, const struct target *space)
{
    const struct compared *row = map_get_text(&page->unchanged.comparison.by_name, space->name);
    const struct figures figures = row ? row->sides[SIDE_RECORDED] : (struct figures){0};
    fprintf(page->out, " %" PRId64 " of %" PRId64 " | %s |", figures.delivered, figures.calls,
            row && !page->unchanged.from_logs ? duration_brief(figures.max_wait_ms).text
                                              : "unknown");
}

static void write_impacts(const struct report_page *page, const struct impacts *impacts)
{
    const bool by_space = impacts == &page->incident->spaces;
    FILE *out = page->out;
    fprintf(out, "| %s | 429s | failed attempts | dead calls |%s failed calls | late calls |\n",
            by_space ? "space" : "project", by_space ? " delivered | longest wait |" : "");
    fprintf(out, "|---|--:|--:|--:|%s--:|--:|\n", by_space ? "--:|--:|" : "");
    for (size_t i = 0; i < impacts->list.count && i < PAGE_MAX_ROWS; i++) {
        const struct impact *impact = &impacts->list.items[i];
        fputs("| ", out);
        page_write_target(page, &impact->target);
        fprintf(out, " | %" PRId64 " | %" PRId64 " | %" PRId64 " |", impact->http_429,
                impact->faults, impact->dead);
        if (by_space)
            write_delivery(page, &impact->target);
        fprintf(out, " %" PRId64 " | %" PRId64 " |\n", impact->failed, impact->late);
    }
    if (impacts->list.count > PAGE_MAX_ROWS)
        fprintf(out, "| and %zu more | | | |\n", impacts->list.count - PAGE_MAX_ROWS);
}

static void add_call(void *context, const struct traffic_call *call)
{
    struct hit_calls *calls = context;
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

static void write_waits(const struct report_page *page, struct hit_calls *calls)
{
    if (!calls->waits_ms.count)
        return;
    qsort(calls->waits_ms.items, calls->waits_ms.count, sizeof(int64_t), compare_rising);
    fprintf(page->out, "\nWaits of the %s%s:\n\n",
            count_of((int64_t)calls->waits_ms.count, "call").text,
            map_count(&calls->hit) ? " to the places that were hit" : "");
    fprintf(page->out,
            "| median | 95th percentile | longest | late (over %s) |\n|--:|--:|--:|--:|\n",
            duration_exact(model_late_after_ms(page->model, page->then)).text);
    fprintf(page->out, "| %s | %s | %s | %" PRId64 " |\n", percentile(calls, 50).text,
            percentile(calls, 95).text, percentile(calls, 100).text, page->incident->total.late);
}

static void write_losses(const struct report_page *page)
{
    const struct figures *recorded = &page->unchanged.comparison.totals[SIDE_RECORDED];
    FILE *out = page->out;
    fprintf(out, "These figures are for all spaces, from %s to %s.\n\n",
            page_time(page->span.from_ms).text, page_time(page->span.to_ms).text);
    fprintf(out, "- Delivered: %" PRId64 " of %s\n", recorded->delivered,
            count_of(recorded->calls, "call").text);
    if (page->unchanged.from_logs) {
        fprintf(out, "- Failed: %" PRId64 "\n\n", recorded->calls - recorded->delivered);
        fputs("A log does not show delays, or whether a sender tried a failed call again.\n", out);
        return;
    }
    struct store *store = model_store(page->model);
    const struct subject all = subject_find(store, &page->incident->total.target, NULL);
    struct tally before, after;
    tally_at(store, &all, page->span.from_ms - 1, &before);
    tally_at(store, &all, page->span.to_ms, &after);
    fprintf(out, "- Longest wait: %s\n", duration_brief(recorded->max_wait_ms).text);
    fprintf(out, "- Time for the worst queue to drain: %s\n",
            duration_brief(recorded->drain_ms).text);
    fprintf(out, "- Relayed calls that failed: %" PRId64 "\n",
            after.calls[OUTCOME_FAILED] - before.calls[OUTCOME_FAILED]);
    fprintf(out, "- Queued calls that died in the %s: %" PRId64 "\n",
            *page->incident->id.text ? "incident" : "range", page->incident->total.dead);
    const int64_t muted = after.muted - before.muted;
    fprintf(out, "- Dropped: %" PRId64 "%s\n",
            after.calls[OUTCOME_DROPPED] - before.calls[OUTCOME_DROPPED],
            muted ? phrase_of(", of which %" PRId64 " were muted", muted).text : "");
    fprintf(out, "- Still waiting at the end: %" PRId64 "\n", after.calls[OUTCOME_WAITING]);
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

static void write_sender(const struct report_page *page, const struct sender_share *sender)
{
    char *name = sender->id ? traffic_sender_name(model_store(page->model), sender->id) : NULL;
    fputs("| ", page->out);
    page_write_text(page, name && *name ? name : "not recorded");
    fprintf(page->out, " | %" PRId64 " | %" PRId64 " | %" PRId64 " | %" PRId64 " | %s |\n",
            sender->accepted, sender->calls[OUTCOME_DELIVERED], lost(sender),
            sender->calls[OUTCOME_DROPPED], duration_brief(sender->max_wait_ms).text);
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
    page_write_heading(page, "Senders");
    fputs("| sender | calls | delivered | failed or dead | dropped | longest wait |\n"
          "|---|--:|--:|--:|--:|--:|\n",
          page->out);
    for (size_t i = 0; i < senders.count && i < MAX_SENDERS; i++)
        write_sender(page, &senders.items[i]);
    if (senders.count > MAX_SENDERS)
        fprintf(page->out, "| and %zu more | | | |\n", senders.count - MAX_SENDERS);
    free(senders.items);
}

static void write_waits_and_senders(const struct report_page *page)
{
    struct hit_calls calls = {.recorded_ms = model_present(page->model).at_ms};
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
    if (incident->projects.list.count) {
        page_write_heading(page, "Spaces and projects hit");
        if (incident->spaces.list.count) {
            write_impacts(page, &incident->spaces);
            fputc('\n', page->out);
        }
        write_impacts(page, &incident->projects);
    }
    page_write_heading(page, "Delays and losses");
    write_losses(page);
    if (!page->unchanged.from_logs)
        write_waits_and_senders(page);
}
