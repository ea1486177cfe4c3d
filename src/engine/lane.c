/* The calls of a lane, and which of them goes next. */
#include "base/clock.h"
#include "engine/state.h"

void lane_insert(struct lane *lane, struct engine_call *call, int64_t now_us)
{
    if (call->lane != lane)
        turn_note_arrival(lane, now_us);
    call->in_lane.call = call;
    call_list_insert(&lane->lists[list_of(call)], &call->in_lane);
    lane->urgent_count += call->urgent;
    call->lane = lane;
    call->in_flight = false;
    lane->earliest_queued_us = min_i64(lane->earliest_queued_us, call->queued_us);
}

void lane_extract(struct engine_call *call)
{
    call_list_remove(&call->in_lane);
    call->lane->urgent_count -= call->urgent;
}

struct engine_call *call_blocker(const struct engine_call *call)
{
    if (call->carrier)
        return call->carrier;
    for (size_t kind = 0; kind < CONVERSATION_COUNT; kind++) {
        const struct link *link = call->in_conversations[kind];
        if (link && link_before(link))
            return link->list->first->call;
    }
    return NULL;
}

/* Calls that are set aside take turns, so that no call waits out another's retries. */
static struct engine_call *least_retried(const struct link *link)
{
    struct engine_call *least = NULL;
    for (int32_t looked = 0; link && looked < MAX_LOOK_AHEAD; link = link->next, looked++)
        if (!call_blocker(link->call) && (!least || link->call->retries < least->retries))
            least = link->call;
    return least;
}

/* The first of the list, unless that keeps drawing 500s and another may try in its place. */
static struct engine_call *candidate(const struct lane *lane, enum lane_list list)
{
    if (lane->key.aside)
        return least_retried(lane->lists[list].first);
    struct engine_call *first = lane_first(lane, list);
    if (first && lane->trial_due && engine_is_suspect(first)) {
        const struct link *link = &first->in_lane;
        for (int32_t looked = 0; link && looked < MAX_LOOK_AHEAD; link = link->next, looked++) {
            if (engine_is_suspect(link->call))
                continue;
            const struct engine_call *blocker = call_blocker(link->call);
            if (!blocker)
                return link->call;
            /* Only a call that would follow a suspect aside may be passed too. */
            if (!engine_is_suspect(blocker) || !link->call->in_conversations[CONVERSATION_MESSAGE])
                break;
        }
    }
    return first && !call_blocker(first) ? first : NULL;
}

/* Every wait is for an earlier call, and a hurried call's for a hurried call, so none is circular.
 */
static struct engine_call *choose_head(const struct engine *engine, const struct lane *lane)
{
    const struct engine_call *first_hurried = lane_first(lane, LIST_HURRIED);
    struct engine_call *hurried = candidate(lane, LIST_HURRIED);
    struct engine_call *normal = candidate(lane, LIST_NORMAL);
    if (normal && first_hurried && normal->id > first_hurried->id)
        normal = NULL;
    if (!hurried || !normal)
        return hurried ? hurried : normal;
    /* A slot that is kept for a held call would hold the urgent calls too. */
    return lane->urgent_run < MAX_FAVOURED_RUN || controls_exempt(engine, hurried) ? hurried
                                                                                   : normal;
}

void lane_requeue(struct engine *engine, struct lane *lane, int64_t now_us)
{
    turn_leave_line(engine, lane, now_us);
    lane->head = choose_head(engine, lane);
    if (!lane->head)
        lane->hold.kind = HOLD_NONE;
    else if (!(lane->key.ordered && lane->lists[LIST_FLYING].count))
        turn_enter_ready(engine, lane);
}

void lane_reconsider(struct engine *engine, const struct engine_call *call, int64_t now_us)
{
    struct lane *lane = call->lane;
    const struct engine_call *first = lane_first(lane, list_of(call));
    if (!first || call->id <= first->id || call == lane->head || lane->trial_due || lane->key.aside)
        lane_requeue(engine, lane, now_us);
}
