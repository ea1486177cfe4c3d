#include "model/held_senders.h"

#include "model/control_effect.h"
#include "store/waiting_turns.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Calls that are searched: for one row, and for all rows of a snapshot. */
    MIN_SEARCHED = 100,
    MAX_SEARCHED = 10000,
    SEARCHED_IN_ALL = 200000,
};

/* What the calls of one sender and place share. */
struct origin_restraints {
    struct phrase sender;
    const struct control *restraints[2]; /* of ordinary calls, and of urgent calls */
};

/* The first held call of a conversation. */
struct first_held {
    int64_t id;
    const struct control *control;
};

struct held_search {
    struct store *store;
    const struct snapshot *snapshot;
    struct held_senders found;
    struct map standings;  /* by origin */
    struct map first_held; /* by space and conversation */
    int64_t calls;
};

static bool restrains_sender(const struct control *control)
{
    return control->sender.text[0] &&
           (control->action == CONTROL_PAUSE || control->action == CONTROL_THROTTLE);
}

/* A percentage is taken as a share of a space's usual quota, which is one write a second. */
static double rough_per_s(const struct throttle *throttle)
{
    return throttle->percent > 0 ? throttle->percent / 100 : rate_per_s(throttle->rate);
}

static bool is_stricter(const struct control *a, const struct control *b)
{
    if (a->action != b->action)
        return a->action == CONTROL_PAUSE;
    return a->action == CONTROL_PAUSE ? a->until_ms > b->until_ms
                                      : rough_per_s(&a->throttle) < rough_per_s(&b->throttle);
}

const struct control *sender_restraint(const struct snapshot *snapshot, const struct place *place,
                                       const char *sender, bool urgent)
{
    const struct control *strictest = NULL;
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        if (restrains_sender(control) && !(urgent && control->except_urgent) &&
            control_covers(control, place, sender) &&
            (!strictest || is_stricter(control, strictest)) &&
            control == snapshot_sender_control(snapshot, control->action, &control->target,
                                               control->sender.text))
            strictest = control;
    }
    return strictest;
}

static const struct origin_restraints *standing_of(struct held_search *search,
                                                   const struct waiting_turn *turn)
{
    struct origin_restraints *standing =
        map_get(&search->standings, &turn->origin, sizeof turn->origin);
    if (standing)
        return standing;
    struct stored_call call = {0};
    call_find(search->store, turn->id, &call);
    standing = mem_zeroed(sizeof *standing);
    standing->sender = call.details.sender;
    for (size_t urgent = 0; urgent < COUNT_OF(standing->restraints); urgent++)
        standing->restraints[urgent] =
            sender_restraint(search->snapshot, &call.facts.place, standing->sender.text, urgent);
    map_put(&search->standings, &turn->origin, sizeof turn->origin, standing);
    return standing;
}

static void count_held(struct held_search *search, const struct control *control,
                       int64_t accepted_ms)
{
    struct held_senders *found = &search->found;
    size_t i = 0;
    while (i < found->held.count && found->held.items[i].control != control)
        i++;
    if (i == found->held.count)
        *ARRAY_PUSH(&found->held) = (struct held_calls){control, .oldest_ms = accepted_ms};
    found->held.items[i].calls++;
    found->held.items[i].came_lately += accepted_ms > search->snapshot->at_ms - HELD_LATELY_MS;
}

static void judge_call(void *context, const struct waiting_turn *turn)
{
    struct held_search *search = context;
    const struct origin_restraints *standing = standing_of(search, turn);
    const struct control *control = standing->restraints[turn->urgent];
    search->calls++;
    if (control)
        count_held(search, control, turn->accepted_ms);

    const struct first_held *ahead = NULL;
    for (size_t kind = 0; kind < COUNT_OF(turn->conversations); kind++) {
        if (!turn->conversations[kind])
            continue;
        const int64_t key[] = {turn->origin.space_id, (int64_t)kind, turn->conversations[kind]};
        const struct first_held *first = map_get(&search->first_held, key, sizeof key);
        if (first)
            ahead = first;
        else if (control)
            map_put(&search->first_held, key, sizeof key,
                    mem_copy(&(struct first_held){turn->id, control}, sizeof *first));
    }
    /* An urgent call takes the held calls along. */
    if (ahead && !control && !turn->urgent)
        *ARRAY_PUSH(&search->found.blocked) =
            (struct blocked_call){turn->id, ahead->id, standing->sender, ahead->control};
}

static bool may_hold_a_sender(const struct snapshot *snapshot, const struct row *row)
{
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        if (restrains_sender(control) && control_may_bear_on(control, &row->subject.target))
            return true;
    }
    return false;
}

struct held_senders held_senders_find(struct model *model, const struct snapshot *snapshot,
                                      const struct row *row)
{
    struct held_search search = {.store = model_store(model), .snapshot = snapshot};
    const int64_t waiting = row->calls[OUTCOME_WAITING];
    if (!waiting || !row->lane_status.oldest_ms || !may_hold_a_sender(snapshot, row))
        return search.found;
    const int64_t share = SEARCHED_IN_ALL / max_i64(snapshot->backlogged_spaces, 1);
    const struct waiting_search range = {row->lane_status.oldest_ms, snapshot->at_ms,
                                         min_i64(max_i64(share, MIN_SEARCHED), MAX_SEARCHED),
                                         waiting};
    waiting_turns_each(search.store, &row->subject, range, judge_call, &search);
    /* The calls beyond the search are taken to be like the calls in it. */
    for (size_t i = 0; i < search.found.held.count; i++)
        search.found.held.items[i].calls =
            search.found.held.items[i].calls * waiting / search.calls;
    map_clear(&search.standings, free);
    map_clear(&search.first_held, free);
    return search.found;
}

void held_senders_release(struct held_senders *senders)
{
    free(senders->held.items);
    free(senders->blocked.items);
}

struct sentence restraint_title(const struct model *model, const struct snapshot *snapshot,
                                const struct control *control)
{
    const char *place = snapshot_title(model, snapshot, &control->target);
    return sentence_of("the %s on %s", control_action_name(control->action),
                       sender_within(&control->sender, place).text);
}

struct sentence blocked_call_story(const struct model *model, const struct snapshot *snapshot,
                                   const struct blocked_call *call)
{
    return sentence_of("behind call %" PRId64 " of its conversation, held by %s", call->behind_id,
                       restraint_title(model, snapshot, call->control).text);
}
