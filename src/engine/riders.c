/* Which waiting calls may ride with an attempt and keep every promise of order. */
#include "base/clock.h"
#include "engine/state.h"

enum {
    MAX_LANES_GATHERED = 256,
    /* Senders share a message only with others whose backlogs are of a like size, give or take
     * this. */
    LIKE_BACKLOG_CALLS = 8,
};

void engine_set_carrier(struct engine *engine, struct engine_call *call,
                        struct engine_call *carrier, int64_t now_us)
{
    call->carrier = carrier;
    if (carrier && call->hurried)
        conversations_hurry(engine, carrier, now_us);
    lane_reconsider(engine, call, now_us);
}

static bool is_held_by_operator(const struct engine *engine, const struct lane *lane)
{
    return (lane->stopped_at && lane->stopped_at->hold.kind == HOLD_PAUSE) ||
           controls_restrain_sender(engine, lane);
}

/* The time from one of this lane's space's turns to the next. */
static int64_t slot_us(const struct lane *lane, int64_t now_us)
{
    int64_t longest_us = 0;
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        const struct gate *gate = lane->gates.list.items[i];
        const bool is_shared_by_spaces =
            !gate->key.place.space[0] && target_kind(&gate->hold.owner) != TARGET_SPACE;
        const int64_t turns = is_shared_by_spaces ? 1 + (int64_t)gate->waiting.count : 1;
        longest_us = max_i64(longest_us, turns * gate_pace_us(gate, now_us));
    }
    return longest_us;
}

/* How often the call's thread passes from one lane to another. Each change costs a turn. */
static int64_t changes_of_sender(const struct engine_call *call)
{
    int64_t changes = 0;
    const struct link *link = call->in_conversations[CONVERSATION_THREAD];
    for (int32_t looked = 0; link && link->next && looked < MAX_LOOK_AHEAD;
         link = link->next, looked++)
        changes += link->call->lane != link->next->call->lane;
    return changes;
}

struct space_load engine_space_load(const struct engine *engine, const struct engine_call *call,
                                    int64_t now_us)
{
    /* A sender that an operator holds back is no storm for the rest of its space. */
    if (controls_restrain_sender(engine, call->lane))
        return (struct space_load){.calls = lane_waiting(call->lane)};
    int64_t calls = 0, lanes = 0;
    const struct lane *lane = call->lane->space->lanes;
    for (int32_t looked = 0; lane && looked < MAX_LOOK_AHEAD; lane = lane->next, looked++) {
        if (lane->key.ordered && !lane->key.aside && !is_held_by_operator(engine, lane)) {
            calls += lane_waiting(lane);
            lanes += lane != call->lane && lane_waiting(lane);
        }
    }
    const int64_t each_us = slot_us(call->lane, now_us);
    return (struct space_load){calls, calls * each_us,
                               max_i64(lanes, changes_of_sender(call)) * each_us};
}

static bool may_share_with(const struct engine_call *carrier, const struct lane *other)
{
    const struct lane *own = carrier->lane;
    const int64_t fewer = min_i64(lane_waiting(own), lane_waiting(other));
    const int64_t more = max_i64(lane_waiting(own), lane_waiting(other));
    /* In a thread, a quiet sender's line has its place among the flood's anyway. */
    const bool would_bury =
        more > 2 * fewer + LIKE_BACKLOG_CALLS && !carrier->in_conversations[CONVERSATION_THREAD];
    return other->key.ordered && !other->key.aside && !other->lists[LIST_FLYING].count &&
           other->key.user == own->key.user && !would_bury &&
           strcmp(other->key.place.project, own->key.place.project) == 0;
}

/* Whether a rider would pass an earlier urgent call of its own sender. */
static bool passes_urgent(const struct engine_call *rider)
{
    const struct link *link = rider->lane->lists[LIST_HURRIED].first;
    return link && link->call->id < rider->id && !rider->hurried;
}

static bool passes_conversation(const struct engine_call *rider, const struct engine_call *carrier)
{
    for (size_t kind = 0; kind < CONVERSATION_COUNT; kind++) {
        const struct link *link = rider->in_conversations[kind];
        const struct engine_call *earlier = link ? linked_call(link_before(link)) : NULL;
        if (earlier && earlier != carrier && earlier->carrier != carrier)
            return true;
    }
    return false;
}

static enum fellowship judge_rider(const struct rider_search *search,
                                   const struct engine_call *call)
{
    const struct engine_call *carrier = search->carrier;
    /* These are the suspects that the carrier is on trial for. */
    if (call->id < carrier->id && call->lane == carrier->lane)
        return FELLOW_PASSED;
    const enum fellowship verdict = search->judge(search->context, call);
    if (verdict == FELLOW_PASSED)
        return call->hurried ? FELLOW_BARS : FELLOW_PASSED;
    return call->id < carrier->id || call->carrier || passes_urgent(call) ||
                   passes_conversation(call, carrier)
               ? FELLOW_BARS
               : verdict;
}

/* Fills `cursors` with the first call of each lane that may give riders, and gives how many. */
static size_t find_sources(const struct engine *engine, const struct rider_search *search,
                           struct link **cursors)
{
    const struct engine_call *carrier = search->carrier;
    const enum lane_list list = list_of(carrier);
    size_t count = 0;
    if (carrier->lane->lists[list].first)
        cursors[count++] = carrier->lane->lists[list].first;
    const struct lane *lane =
        search->across_senders && !controls_restrain_sender(engine, carrier->lane)
            ? carrier->lane->space->lanes
            : NULL;
    for (int32_t looked = 0; lane && looked < MAX_LOOK_AHEAD && count < MAX_LANES_GATHERED;
         lane = lane->next, looked++)
        if (lane->lists[list].first && may_share_with(carrier, lane) &&
            !controls_restrain_sender(engine, lane))
            cursors[count++] = lane->lists[list].first;
    return count;
}

size_t engine_find_riders(const struct engine *engine, const struct rider_search *search,
                          struct engine_call **riders, size_t max_count)
{
    struct link *cursors[MAX_LANES_GATHERED];
    size_t sources = find_sources(engine, search, cursors), count = 0;
    for (int32_t looked = 1; sources && looked < MAX_LOOK_AHEAD && count < max_count; looked++) {
        struct link **earliest = cursors;
        for (size_t i = 1; i < sources; i++)
            if (cursors[i]->call->id < (*earliest)->call->id)
                earliest = &cursors[i];
        struct engine_call *call = (*earliest)->call;
        const enum fellowship verdict = judge_rider(search, call);
        if (verdict == FELLOW_RIDES) {
            call->carrier = search->carrier; /* for passes_conversation, until the end */
            riders[count++] = call;
        }
        if (verdict == FELLOW_BARS || !(*earliest = (*earliest)->next))
            *earliest = cursors[--sources];
    }
    for (size_t i = 0; i < count; i++)
        riders[i]->carrier = NULL;
    return count;
}

struct engine_call *engine_next_on_message(const struct engine_call *call)
{
    const struct link *link = call->in_conversations[CONVERSATION_MESSAGE];
    struct engine_call *next = link ? linked_call(link->next) : NULL;
    if (!next || next->lane != call->lane)
        return NULL;
    /* The edits that `next` has replaced so far are all on the same message. */
    const struct link *hurried = next->lane->lists[LIST_HURRIED].first;
    while (hurried && hurried->call->id < next->id &&
           hurried->call->conversations[CONVERSATION_MESSAGE] ==
               next->conversations[CONVERSATION_MESSAGE])
        hurried = hurried->next;
    return hurried && hurried->call->id < next->id ? NULL : next;
}

bool engine_was_overtaken(const struct engine_call *call)
{
    return call->id < call->lane->last_urgent_id || call->left_thread;
}
