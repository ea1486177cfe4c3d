/* The calls of a lane, which of them goes next, and the lane's place in line. */
#include "base/clock.h"
#include "engine/state.h"

#include <stdlib.h>
#include <utlist.h>

/*
 * The lane that was served longest ago goes first, but a quiet one counts as served this long
 * ago: enough to pass most of a backlog, and too little for new lanes to starve old ones.
 */
#define HEAD_START_US ((int64_t)2 * US_PER_S)
/* More than any two turns differ by, so that rank decides first. */
#define RANK_STEP_US ((int64_t)1 << 58)

/* The place, and the fields from `user` on. */
static void pack(struct place_key *packed, const struct lane_key *key)
{
    place_key_set(packed, &key->place, &key->user, sizeof *key - offsetof(struct lane_key, user));
}

static struct lane *lane_with(struct engine *engine, const struct lane_key *key, bool make)
{
    struct place_key packed;
    pack(&packed, key);
    struct lane *lane = map_get(&engine->lanes, packed.bytes, packed.size);
    if (!lane && make) {
        lane = mem_zeroed(sizeof *lane);
        *lane = (struct lane){.key = *key, .served_us = -NEVER, .earliest_queued_us = NEVER};
        map_put(&engine->lanes, packed.bytes, packed.size, lane);
    }
    return lane;
}

struct lane *lane_for(struct engine *engine, const struct call_facts *facts)
{
    struct lane_key key = {.user = facts->user, .ordered = facts->writes && facts->place.space[0]};
    key.quotas = key.ordered ? 0 : facts->quotas;
    TEXT_COPY(key.place.project, facts->place.project);
    TEXT_COPY(key.place.space, facts->place.space);
    return lane_with(engine, &key, true);
}

struct lane *lane_twin(struct engine *engine, const struct lane *lane, bool aside, bool make)
{
    struct lane_key key = lane->key;
    key.aside = aside;
    return lane_with(engine, &key, make);
}

void lane_forget(struct engine *engine, const struct lane *lane)
{
    struct place_key packed;
    pack(&packed, &lane->key);
    map_remove(&engine->lanes, packed.bytes, packed.size);
}

static struct engine_call *nearer(struct engine_call *one, struct engine_call *other, int64_t id)
{
    return other && llabs(other->id - id) < llabs(one->id - id) ? other : one;
}

/*
 * The last call with an id up to this one, or NULL. New calls belong at the end and retries at the
 * front; an order's calls come by rising id, each near the one before.
 */
static struct engine_call *seek(const struct call_list *list, int64_t id)
{
    struct engine_call *first = list->first;
    if (!first || id < first->id)
        return NULL;
    struct engine_call *call = nearer(nearer(first, first->prev, id), list->latest, id);
    while (call->id > id)
        call = call->prev;
    while (call->next && call->next->id <= id)
        call = call->next;
    return call;
}

void lane_insert(struct lane *lane, struct engine_call *call)
{
    struct call_list *list = &lane->lists[call->urgent];
    struct engine_call *before = seek(list, call->id);
    DL_APPEND_ELEM(list->first, before, call);
    list->latest = call;
    call->lane = lane;
    lane->earliest_queued_us = min_i64(lane->earliest_queued_us, call->queued_us);
}

void lane_extract(struct lane *lane, struct engine_call *call)
{
    struct call_list *list = &lane->lists[call->urgent];
    if (list->latest == call)
        list->latest = call->next;
    DL_DELETE(list->first, call);
}

struct engine_call *lane_find(struct lane *lane, int64_t id)
{
    for (struct call_list *list = lane->lists; list < lane->lists + LIST_COUNT; list++) {
        struct engine_call *call = seek(list, id);
        if (call)
            list->latest = call;
        if (call && call->id == id)
            return call;
    }
    return NULL;
}

struct engine_call *engine_first_beside(const struct engine_call *call)
{
    return call->lane->lists[call->urgent].first;
}

struct engine_call *lane_first_on_message(const struct lane *lane, uint32_t message,
                                          int64_t before_id)
{
    struct engine_call *found = NULL;
    for (size_t i = 0; message && i < LIST_COUNT; i++) {
        struct engine_call *call = lane->lists[i].first;
        while (call && call->id < before_id && call->message != message)
            call = call->next;
        if (call && call->id < before_id) {
            found = call;
            before_id = call->id;
        }
    }
    return found;
}

/* The first of the list, unless that keeps drawing 500s and another may try in its place. */
static struct engine_call *candidate(const struct lane *lane, struct engine_call *first)
{
    if (!lane->trial_due || !engine_is_suspect(first))
        return first;
    struct engine_call *call = first;
    for (int32_t looked = 0; call && looked < MAX_LOOK_AHEAD; call = call->next, looked++)
        if (!engine_is_suspect(call) && !lane_first_on_message(lane, call->message, call->id))
            return call;
    return first;
}

static void choose_next(struct lane *lane)
{
    struct engine_call *normal = lane->lists[LIST_NORMAL].first;
    struct engine_call *urgent = lane->lists[LIST_URGENT].first;
    const bool takes_urgent = urgent && (!normal || lane->urgent_run < MAX_URGENT_RUN);
    lane->rank = takes_urgent ? RANK_URGENT : lane->rank == RANK_OWED ? RANK_OWED : RANK_NORMAL;
    lane->next = normal || urgent ? candidate(lane, takes_urgent ? urgent : normal) : NULL;
    if (normal && urgent) {
        struct engine_call *earlier =
            lane_first_on_message(lane, lane->next->message, lane->next->id);
        lane->next = earlier ? earlier : lane->next;
    }
}

static int64_t turn_key(const struct lane *lane)
{
    return lane->turn_us - lane->rank * RANK_STEP_US;
}

void gate_reschedule(struct engine *engine, struct gate *gate, int64_t now_us)
{
    const int64_t opens_us = gate->waiting.count ? gate_opening(gate, NULL, now_us).at_us : NEVER;
    if (opens_us < NEVER)
        heap_set(&engine->waking, &gate->wake, opens_us);
    else
        heap_remove(&engine->waking, &gate->wake);
}

void gate_count_urgent(struct gate *gate, bool urgent)
{
    gate->urgent_run = urgent ? gate->urgent_run + (gate->urgent_run < MAX_URGENT_RUN) : 0;
    if (gate->urgent_run < MAX_URGENT_RUN)
        return;
    struct lane *owed = NULL;
    for (size_t i = 1; i <= gate->waiting.count; i++) {
        struct lane *lane = OWNER_OF(gate->waiting.nodes[i], struct lane, turn);
        if (lane->rank != RANK_URGENT && (!owed || lane->turn.key < owed->turn.key))
            owed = lane;
    }
    if (owed) {
        owed->rank = RANK_OWED;
        heap_set(&gate->waiting, &owed->turn, turn_key(owed));
    }
}

void lane_leave_line(struct engine *engine, struct lane *lane, int64_t now_us)
{
    struct gate *gate = lane->stopped_at;
    heap_remove(gate ? &gate->waiting : &engine->ready, &lane->turn);
    lane->stopped_at = NULL;
    if (gate && !gate->waiting.count)
        gate_reschedule(engine, gate, now_us);
}

void lane_stop_at(struct engine *engine, struct lane *lane, struct gate *gate, int64_t now_us)
{
    lane_leave_line(engine, lane, now_us);
    lane->stopped_at = gate;
    heap_set(&gate->waiting, &lane->turn, turn_key(lane));
    gate_reschedule(engine, gate, now_us);
}

void lane_requeue(struct engine *engine, struct lane *lane, int64_t now_us)
{
    if (!lane->turn.position)
        lane->turn_us = max_i64(lane->served_us, now_us - HEAD_START_US);
    lane_leave_line(engine, lane, now_us);
    choose_next(lane);
    if (!lane->next)
        lane->hold.kind = HOLD_NONE;
    else if (!(lane->key.ordered && lane->flying))
        heap_set(&engine->ready, &lane->turn, turn_key(lane));
}

/* Later calls on the same message go with them, and so keep their order. */
void lane_set_aside(struct engine *engine, struct lane *lane, const struct engine_call *passer,
                    int64_t now_us)
{
    struct lane *aside = lane_twin(engine, lane, true, true);
    struct engine_call *call, *follower;
    while ((call = lane->lists[passer->urgent].first) && engine_is_suspect(call)) {
        call->retries = (int32_t)max_i64(call->retries, min_i64(call->tries, SUSPECT_AFTER_500S));
        lane_extract(lane, call);
        lane_insert(aside, call);
        for (size_t i = 0; call->message && i < LIST_COUNT; i++) {
            struct engine_call *next;
            DL_FOREACH_SAFE (lane->lists[i].first, follower, next) {
                if (follower->message == call->message) {
                    lane_extract(lane, follower);
                    lane_insert(aside, follower);
                }
            }
        }
    }
    lane_requeue(engine, aside, now_us);
}
