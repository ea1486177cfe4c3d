#include "report/backlog.h"

#include "model/lateness.h"
#include "store/tally.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A quota that was used this fully was what held the calls. */
    FULL_QUOTA_PERCENT = 75,
    HOLDS_SAMPLED = 32,
};

/* Late calls, and what held them. */
struct holder {
    enum hold_kind kind;
    struct sentence name;
    int64_t calls;
};

struct holders {
    ARRAY(struct holder) list; /* the most calls first */
    int64_t late;
};

struct hold_census {
    const struct target *target, *scope;
    struct controls controls;
    int64_t late;
    int64_t *held; /* for each control, the late calls of its own sender that it held */
};

/* Steps back from one oldest call to the next, until no call was waiting. */
static int64_t queue_began_ms(struct store *store, const struct target *target, int64_t at_ms)
{
    const struct subject subject = subject_find(store, target, NULL);
    for (;;) {
        struct tally tally;
        tally_at(store, &subject, at_ms - 1, &tally);
        const int64_t oldest_ms = tally.lane_status.oldest_ms;
        if (!tally.calls[OUTCOME_WAITING] || !oldest_ms || oldest_ms >= at_ms)
            return at_ms;
        at_ms = oldest_ms;
    }
}

int64_t backlog_began_ms(const struct report_page *page, const struct incident *incident)
{
    int64_t began_ms = incident->waited_from_ms;
    for (size_t i = 0; i < incident->spaces.list.count; i++) {
        const struct impact *space = &incident->spaces.list.items[i];
        if (space->late && incident->waited_from_ms < incident->start_ms)
            began_ms = min_i64(began_ms, queue_began_ms(model_store(page->model), &space->target,
                                                        incident->waited_from_ms));
    }
    return began_ms;
}

/* The one hit worst in the end may have had no backlog yet when the incident began. */
static const struct target *longest_queue(struct store *store, const struct incident *incident)
{
    const struct impacts *hit = page_places_hit(incident);
    const struct target *longest = &incident->total.target;
    int64_t most = 0;
    for (size_t i = 0; i < hit->list.count; i++) {
        const struct subject subject = subject_find(store, &hit->list.items[i].target, NULL);
        struct tally tally;
        tally_at(store, &subject, incident->start_ms, &tally);
        if (tally.calls[OUTCOME_WAITING] > most) {
            most = tally.calls[OUTCOME_WAITING];
            longest = &hit->list.items[i].target;
        }
    }
    return longest;
}

static struct holder holder_of(const struct hold *hold)
{
    struct holder holder = {.kind = hold->kind};
    hold_describe(hold, holder.name.text, sizeof holder.name.text);
    return holder;
}

static bool holds_its_sender(const struct control *control, const struct call_wait *wait,
                             int64_t at_ms)
{
    return control->sender.text[0] && control->from_ms <= at_ms &&
           at_ms < control_end_ms(control) &&
           (control->action == CONTROL_THROTTLE ||
            (control->action == CONTROL_PAUSE && !(control->except_urgent && wait->urgent))) &&
           control_covers(control, &wait->place, wait->sender.text);
}

static void count_late_call(void *context, const struct call_wait *wait, int64_t late_ms)
{
    struct hold_census *census = context;
    if (!target_covers(census->target, &wait->place) || !target_covers(census->scope, &wait->place))
        return;
    census->late++;
    for (size_t i = 0; i < census->controls.list.count; i++) {
        if (holds_its_sender(&census->controls.list.items[i], wait, late_ms)) {
            census->held[i]++;
            return;
        }
    }
}

/*
 * What held the calls that no control on their own sender held. The record has only the oldest
 * call's hold, so while that is one sender's, the use of the quotas or a later hold must tell.
 */
static struct holder common_hold(const struct report_page *page, const struct incident *incident,
                                 const struct subject *subject)
{
    struct store *store = model_store(page->model);
    struct tally before, late;
    tally_at(store, subject, incident->waited_from_ms - 1, &before);
    tally_at(store, subject, incident->start_ms, &late);
    if (late.lane_status.hold.kind != HOLD_NONE && !late.lane_status.hold.of_sender)
        return holder_of(&late.lane_status.hold);

    const struct config *then = model_config_at(page->model, incident->start_ms);
    const double waited_s = (double)(incident->start_ms - incident->waited_from_ms) / MS_PER_S;
    QUOTA_EACH (quota, late.charged) {
        const double allowed =
            waited_s * rate_per_s(limits_get(then->limits, &subject->target, quota));
        const int64_t used = late.charges[quota] - before.charges[quota];
        if (used && (double)used * 100 >= allowed * FULL_QUOTA_PERCENT)
            return holder_of(&(struct hold){HOLD_QUOTA, quota, subject->target, false});
    }
    for (int64_t i = 1; i < HOLDS_SAMPLED; i++) {
        tally_at(store, subject,
                 incident->start_ms + (incident->end_ms - incident->start_ms) * i / HOLDS_SAMPLED,
                 &late);
        const struct hold *hold = &late.lane_status.hold;
        const bool is_ruled_out =
            hold->kind == HOLD_QUOTA && target_equals(&hold->owner, &subject->target);
        if (hold->kind != HOLD_NONE && !hold->of_sender && !is_ruled_out)
            return holder_of(hold);
    }
    return holder_of(&(struct hold){HOLD_NONE, QUOTA_NONE, subject->target, false});
}

static int compare_most_calls_first(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    return (a->calls < b->calls) - (a->calls > b->calls);
}

static struct holders find_holders(const struct report_page *page, const struct incident *incident,
                                   const struct subject *subject)
{
    struct hold_census census = {.target = &subject->target, .scope = &page->target};
    controls_read(model_store(page->model), incident->start_ms, incident->end_ms, &census.controls);
    census.held = mem_zeroed((census.controls.list.count + 1) * sizeof *census.held);
    lateness_scan(page->model, incident->start_ms, incident->end_ms, count_late_call, &census);

    struct holders holders = {.late = census.late};
    *ARRAY_PUSH(&holders.list) = common_hold(page, incident, subject);
    holders.list.items[0].calls = census.late;
    for (size_t i = 0; i < census.controls.list.count; i++) {
        const struct control *control = &census.controls.list.items[i];
        holders.list.items[0].calls -= census.held[i];
        if (census.held[i])
            *ARRAY_PUSH(&holders.list) = (struct holder){
                control->action == CONTROL_PAUSE ? HOLD_PAUSE : HOLD_THROTTLE,
                sentence_of("a %s on %s in %s", control_action_name(control->action),
                            control->sender.text, control->target.name),
                census.held[i]};
    }
    qsort(holders.list.items, holders.list.count, sizeof(struct holder), compare_most_calls_first);
    free(census.held);
    free(census.controls.list.items);
    return holders;
}

enum hold_kind backlog_main_hold(const struct report_page *page, const struct incident *incident)
{
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, longest_queue(store, incident), NULL);
    const struct holders holders = find_holders(page, incident, &subject);
    const enum hold_kind kind = holders.list.items[0].kind;
    free(holders.list.items);
    return kind;
}

static void write_holders(const struct report_page *page, const struct incident *incident,
                          const struct subject *subject)
{
    const struct holders holders = find_holders(page, incident, subject);
    for (size_t i = 0; i < holders.list.count && i < PAGE_MAX_ROWS && holders.list.items[i].calls;
         i++) {
        const struct holder *holder = &holders.list.items[i];
        block_text(block_say(page_add(page, BLOCK_ITEM), "%" PRId64 " of its %s %s held by ",
                             holder->calls, count_of(holders.late, "late call").text,
                             holder->calls == 1 ? "was" : "were"),
                   sentence_of("%s.", holder->name.text).text);
    }
    free(holders.list.items);
}

void report_write_backlog(const struct report_page *page, const struct incident *incident)
{
    struct store *store = model_store(page->model);
    const struct target *target = longest_queue(store, incident);
    const struct subject subject = subject_find(store, target, NULL);
    const int64_t began_ms = backlog_began_ms(page, incident);
    struct tally before, late;
    tally_at(store, &subject, began_ms - 1, &before);
    tally_at(store, &subject, incident->start_ms, &late);
    struct block *item = page_add(page, BLOCK_ITEM);
    page_write_target(page, item, target);
    block_say(item, " had %s waiting at %s.", count_of(late.calls[OUTCOME_WAITING], "call").text,
              report_time(incident->start_ms).text);
    block_say(item,
              " Since the backlog began at %s, %" PRId64 " came and %" PRId64 " were delivered.",
              report_time(began_ms).text, tally_accepted(&late) - tally_accepted(&before),
              late.calls[OUTCOME_DELIVERED] - before.calls[OUTCOME_DELIVERED]);
    write_holders(page, incident, &subject);
}
