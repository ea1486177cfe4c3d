/* Looking over the lanes: their status, what has expired, and what can be freed. */
#include "base/clock.h"
#include "engine/state.h"

#include <math.h>

/* Kept this long after its last call, a busy lane is not made anew for each. */
#define LANE_MEMORY_US ((int64_t)2 * US_PER_S)

enum {
    MAX_BLOCKERS_FOLLOWED = 8,
};

static const struct engine_call *oldest_in(const struct lane *lane)
{
    const struct engine_call *oldest = NULL;
    for (enum lane_list list = 0; list < LIST_COUNT; list++) {
        const struct engine_call *first = lane_first(lane, list);
        if (first && (!oldest || first->id < oldest->id))
            oldest = first;
    }
    return oldest;
}

/* Past the look-ahead, a call that goes with the urgent call stands in for it. */
static int64_t oldest_urgent_ms(const struct lane *lane)
{
    const struct engine_call *flying = lane_first(lane, LIST_FLYING);
    const struct link *link = lane->lists[LIST_HURRIED].first;
    if (!link || (flying && flying->urgent))
        return flying->accepted_ms;
    for (int32_t looked = 0; !link->call->urgent && link->next && looked < MAX_LOOK_AHEAD; looked++)
        link = link->next;
    return link->call->accepted_ms;
}

/* A lane that waits for another lane's call is held by whatever holds that lane. */
static const struct lane *held_lane(const struct lane *lane)
{
    for (int32_t i = 0; i < MAX_BLOCKERS_FOLLOWED && !lane->head && lane_waiting(lane); i++) {
        const struct engine_call *blocker = call_blocker(oldest_in(lane));
        if (!blocker)
            break;
        lane = blocker->lane;
    }
    return lane;
}

static struct hold lane_hold(const struct lane *lane, int64_t now_us, int64_t *opens_us)
{
    lane = held_lane(lane);
    struct hold hold = lane->hold;
    *opens_us = now_us;
    if (lane->stopped_at) {
        const struct opening opening = gate_opening(lane->stopped_at, lane, now_us);
        *opens_us = opening.at_us;
        /* Waiting for a reply says less than what stopped the lane before. */
        if (opening.kind != HOLD_NONE && (opening.at_us < NEVER || opening.kind > hold.kind))
            hold.kind = opening.kind;
    } else if (hold.kind == HOLD_PAUSE) {
        hold.kind = HOLD_NONE;
    }
    return hold;
}

int64_t engine_blocker_id(const struct engine_call *call)
{
    const struct engine_call *blocker =
        call->lane->head ? NULL : call_blocker(oldest_in(call->lane));
    return blocker ? blocker->id : 0;
}

struct hold engine_hold(const struct engine_call *call, int64_t now_us, int64_t *wait_us)
{
    const struct lane *lane = call->lane;
    int64_t opens_us;
    struct hold hold = lane_hold(lane, now_us, &opens_us);
    if (hold.kind == HOLD_NONE)
        hold.owner =
            target_at(lane->key.place.space[0] ? TARGET_SPACE : TARGET_PROJECT, &lane->key.place);
    *wait_us = opens_us < NEVER ? opens_us - now_us : hold.kind == HOLD_PAUSE ? NEVER : US_PER_S;
    return hold;
}

static struct lane_status status_of(const struct lane *lane, int64_t now_us, int64_t now_ms)
{
    struct lane_status lane_status = {0};
    const struct engine_call *oldest = oldest_in(lane);
    if (oldest) {
        int64_t opens_us;
        lane_status.oldest_ms = oldest->accepted_ms;
        lane_status.urgent_waiting = lane->urgent_count;
        lane_status.oldest_urgent_ms = lane->urgent_count ? oldest_urgent_ms(lane) : 0;
        lane_status.hold = lane_hold(lane, now_us, &opens_us);
    }

    for (size_t i = 0; i < lane->gates.list.count; i++) {
        struct gate *gate = lane->gates.list.items[i];
        struct backoff_state *backoff = &gate->backoff;
        if (backoff->number && (backoff->until_us > now_us || backoff->probe)) {
            /* Converted once, since the two clocks round differently at each survey. */
            if (!backoff->until_ms)
                backoff->until_ms = now_ms + (backoff->until_us - now_us) / US_PER_MS;
            if (backoff->until_ms > lane_status.backoff_until_ms) {
                lane_status.backoff_until_ms = backoff->until_ms;
                lane_status.backoff_number = backoff->number;
            }
        }
        const double learned_per_s = gate_learned_per_s(gate, now_us);
        if (learned_per_s > 0)
            lane_status.learned_per_hour = llround(learned_per_s * 3600);
    }
    return lane_status;
}

void engine_survey_busy(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                        void *context)
{
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes) {
        if (lane_is_busy(lane)) {
            const struct lane_status lane_status = status_of(lane, now_us, now_ms);
            visit(context, &lane->key.place, lane->key.sender.text, &lane_status);
        }
    }
}

void engine_survey(struct engine *engine, int64_t now_us, int64_t now_ms, lane_visitor *visit,
                   void *context)
{
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes) {
        const struct lane_status lane_status = status_of(lane, now_us, now_ms);
        if (lane_is_busy(lane) || lane_status.backoff_number || lane_status.learned_per_hour) {
            visit(context, &lane->key.place, lane->key.sender.text, &lane_status);
        } else if (lane->served_us + LANE_MEMORY_US <= now_us) {
            lanes_forget(engine, lane);
        }
    }
    struct gate *gate;
    MAP_EACH (gate, &engine->gates) {
        if (gate_is_idle(gate, now_us)) {
            map_remove(&engine->gates, &gate->key, sizeof gate->key);
            gate_free(gate);
        }
    }
}

const char *engine_sender(const struct engine_call *call)
{
    return call->lane->key.sender.text;
}

struct overdue_survey {
    int64_t now_us, queued_by_us;
    void (*visit)(void *context, const struct overdue_call *call);
    void *context;
};

/* Visits the new calls one by one, and the rest of the lane's together. */
static void survey_overdue_in(const struct overdue_survey *survey, const struct lane *lane)
{
    int64_t opens_us, looked = 0, unseen = lane->urgent_count, known = 0;
    struct overdue_call overdue = {&lane->key.place, lane->key.sender.text,
                                   lane_hold(lane, survey->now_us, &opens_us), .count = 1,
                                   .is_new = true};
    static const enum lane_list lists[] = {LIST_FLYING, LIST_HURRIED};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct link *link = lane->lists[lists[i]].first;
             link && unseen && looked < MAX_LOOK_AHEAD; link = link->next, looked++) {
            struct engine_call *call = link->call;
            unseen -= call->urgent;
            if (!call->urgent || call->queued_us > survey->queued_by_us)
                continue;
            overdue.id = call->id;
            known += call->was_overdue;
            if (!call->was_overdue)
                survey->visit(survey->context, &overdue);
            call->was_overdue = true;
        }
    }
    overdue.count = known + (overdue.id ? unseen : 0);
    overdue.is_new = false;
    if (overdue.count)
        survey->visit(survey->context, &overdue);
}

void engine_survey_overdue(struct engine *engine, int64_t now_us, int64_t wait_us,
                           void (*visit)(void *context, const struct overdue_call *call),
                           void *context)
{
    const struct overdue_survey survey = {now_us, now_us - wait_us, visit, context};
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes)
        if (lane->urgent_count)
            survey_overdue_in(&survey, lane);
}

void engine_each_waiting(struct engine *engine, waiting_visitor *visit, void *context)
{
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes)
        for (enum lane_list list = 0; list < LIST_FLYING; list++)
            for (const struct link *link = lane->lists[list].first; link; link = link->next)
                if (!visit(context, link->call))
                    return;
}

struct expiry {
    const struct engine *engine;
    int64_t now_us, allowed_us;
    waiting_visitor *visit;
    void *context;
};

static bool is_past_due(const struct expiry *expiry, const struct lane *lane, int64_t queued_us)
{
    const int64_t over_us = expiry->now_us - queued_us - expiry->allowed_us;
    return over_us >= 0 &&
           over_us >= controls_paused_us(expiry->engine, lane, queued_us, expiry->now_us);
}

/* Gives false if the visitor stopped the walk. */
static bool expire_in(const struct expiry *expiry, struct lane *lane)
{
    int64_t earliest_us = NEVER;
    for (enum lane_list list = 0; list < LIST_FLYING; list++) {
        for (const struct link *link = lane->lists[list].first; link; link = link->next) {
            struct engine_call *call = link->call;
            earliest_us = min_i64(earliest_us, call->queued_us);
            if (!is_past_due(expiry, lane, call->queued_us)) {
                if (!call->renewed)
                    break; /* the calls behind it are younger still */
            } else if (call->queued && !expiry->visit(expiry->context, call)) {
                return false;
            }
        }
    }
    lane->earliest_queued_us = earliest_us;
    return true;
}

void engine_each_expired(struct engine *engine, int64_t now_us,
                         int64_t (*allowed_us)(void *context, const struct place *place),
                         waiting_visitor *visit, void *context)
{
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes) {
        if (!lane_waiting(lane))
            continue;
        const struct expiry expiry = {engine, now_us, allowed_us(context, &lane->key.place), visit,
                                      context};
        if (is_past_due(&expiry, lane, lane->earliest_queued_us) && !expire_in(&expiry, lane))
            return;
    }
}
