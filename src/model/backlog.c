#include "model/backlog.h"

#include "store/outbox.h"

#include <inttypes.h>

enum {
    MAX_OF_EACH_KIND = 500,
    /* With a filter. It keeps a frame quick behind a backlog of a million. */
    MAX_SEARCHED = 20000,
};

struct backlog_search {
    struct model *model;
    const struct snapshot *snapshot;
    const char *filter;
    struct backlog *backlog;
    int64_t unseen, room, searches_left;
};

static bool call_matches(const struct backlog_search *listing, const struct stored_call *call,
                         enum outcome outcome)
{
    const struct target space = call_target(call);
    const struct target project = target_at(TARGET_PROJECT, &call->facts.place);
    return target_matches(listing->model, listing->snapshot, &space, listing->filter) ||
           strcasestr(project.name, listing->filter) ||
           strcasestr(call->facts.method, listing->filter) ||
           strcasecmp(outcome_name(outcome), listing->filter) == 0;
}

static bool list_call(void *context, const struct stored_call *call, const struct death *death)
{
    struct backlog_search *listing = context;
    if (call_matches(listing, call, death ? OUTCOME_DEAD : OUTCOME_WAITING)) {
        *ARRAY_PUSH(&listing->backlog->list) =
            (struct listed_call){*call, death, death ? *death : (struct death){0}};
        listing->room--;
    }
    const bool full = listing->room == 0 || --listing->searches_left == 0;
    listing->backlog->partial |= --listing->unseen > 0 && full;
    return listing->unseen > 0 && !full;
}

static bool list_waiting_call(void *context, const struct stored_call *call)
{
    return list_call(context, call, NULL);
}

/* A filter that names spaces need look no further back than the oldest call of those. */
static int64_t search_start_ms(const struct backlog_search *listing)
{
    const struct snapshot *snapshot = listing->snapshot;
    int64_t oldest_ms = NEVER;
    for (size_t i = 0; listing->filter[0] && i < snapshot->spaces.list.count; i++) {
        const struct row *row = &snapshot->spaces.list.items[i];
        if (row->calls[OUTCOME_WAITING] &&
            target_matches(listing->model, snapshot, &row->subject.target, listing->filter))
            oldest_ms = min_i64(oldest_ms, row->lane_status.oldest_ms);
    }
    const bool must_narrow = snapshot->totals.calls[OUTCOME_WAITING] > MAX_SEARCHED;
    listing->backlog->partial |= must_narrow;
    return (must_narrow && oldest_ms < NEVER ? oldest_ms : snapshot->totals.lane_status.oldest_ms) -
           MS_PER_S;
}

void backlog_read(struct model *model, const struct snapshot *snapshot, const char *filter,
                  struct backlog *backlog)
{
    const int64_t at_ms = snapshot->at_ms, *calls = snapshot->totals.calls;
    const struct backlog_search fresh = {model, snapshot,         filter,      backlog,
                                         0,     MAX_OF_EACH_KIND, MAX_SEARCHED};
    backlog->list.count = 0;
    backlog->partial = false;

    struct backlog_search dead = fresh, waiting = fresh;
    dead.unseen = calls[OUTCOME_DEAD];
    waiting.unseen = calls[OUTCOME_WAITING];
    if (dead.unseen)
        deaths_up_to(model_store(model), at_ms, at_ms, list_call, &dead);
    if (waiting.unseen)
        calls_waiting_at(model_store(model), search_start_ms(&waiting), at_ms, list_waiting_call,
                         &waiting);
}
