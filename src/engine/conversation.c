/* A write never passes an earlier write of its thread or message, whichever lanes hold the two. */
#include "base/clock.h"
#include "engine/state.h"

#include <stdlib.h>

static uint64_t key_of(const struct engine_call *call, enum conversation kind)
{
    return (uint64_t)kind << 32 | call->conversations[kind];
}

static struct call_list *find(const struct space *space, const struct engine_call *call,
                              enum conversation kind)
{
    const uint64_t key = key_of(call, kind);
    return call->conversations[kind] ? map_get(&space->conversations, &key, sizeof key) : NULL;
}

static void join(struct space *space, struct engine_call *call, enum conversation kind)
{
    struct call_list *calls = find(space, call, kind);
    if (!calls) {
        const uint64_t key = key_of(call, kind);
        calls = mem_zeroed(sizeof *calls);
        map_put(&space->conversations, &key, sizeof key, calls);
    }
    struct link *link = call->in_conversations[kind] = mem_zeroed(sizeof *link);
    link->call = call;
    call_list_insert(calls, link);
}

void conversation_leave(struct engine *engine, struct engine_call *call, enum conversation kind,
                        int64_t now_us)
{
    struct link *link = call->in_conversations[kind];
    if (!link)
        return;
    struct call_list *calls = link->list;
    const bool was_first = calls->first == link;
    call_list_remove(link);
    free(link);
    call->in_conversations[kind] = NULL;
    if (!calls->first) {
        const uint64_t key = key_of(call, kind);
        map_remove(&call->lane->space->conversations, &key, sizeof key);
        free(calls);
    } else if (was_first) {
        lane_reconsider(engine, calls->first->call, now_us);
    }
}

static void move_ahead(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    call->hurried = true;
    if (call->in_flight)
        return;
    lane_extract(call);
    lane_insert(call->lane, call, now_us);
    lane_reconsider(engine, call, now_us);
}

/* An operator who holds one sender does not mean to hold another sender's page. */
static void escort(struct engine *engine, const struct engine_call *call, const struct lane *by,
                   int64_t now_us)
{
    struct lane *lane = call->lane;
    if (lane == by || call->id <= lane->escorted_id)
        return;
    lane->escorted_id = call->id;
    lane->escort = by->key.sender;
    lane->gates_version = 0;
    lane_requeue(engine, lane, now_us);
}

void conversations_hurry(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    const struct lane *by = call->lane;
    ARRAY(struct engine_call *) pending = {0};
    *ARRAY_PUSH(&pending) = call;
    while (pending.count) {
        call = pending.items[--pending.count];
        escort(engine, call, by, now_us);
        if (call->hurried)
            continue;
        move_ahead(engine, call, now_us);
        if (call->carrier)
            *ARRAY_PUSH(&pending) = call->carrier;
        for (size_t kind = 0; kind < CONVERSATION_COUNT; kind++) {
            const struct link *link = call->in_conversations[kind];
            if (link && link_before(link))
                *ARRAY_PUSH(&pending) = link_before(link)->call;
        }
    }
    free(pending.items);
}

void conversations_admit(struct engine *engine, struct lane *lane, struct engine_call *call,
                         int64_t now_us)
{
    const struct call_list *on_message =
        lane->key.ordered ? find(lane->space, call, CONVERSATION_MESSAGE) : NULL;
    if (on_message && on_message->first->call->lane->key.aside)
        lane = lanes_aside(engine, lane);
    lane_insert(lane, call, now_us);

    bool hurries = call->urgent;
    for (enum conversation kind = 0; lane->key.ordered && kind < CONVERSATION_COUNT; kind++) {
        if (!call->conversations[kind] || (kind == CONVERSATION_THREAD && lane->key.aside))
            continue;
        join(lane->space, call, kind);
        /* A dead call that is retried can come before calls that are already hurried. */
        const struct engine_call *later = linked_call(call->in_conversations[kind]->next);
        hurries |= later && later->hurried;
    }
    if (hurries)
        conversations_hurry(engine, call, now_us);
    else
        lane_reconsider(engine, call, now_us);
}

void conversation_release_thread(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    call->left_thread |= call->in_conversations[CONVERSATION_THREAD] != NULL;
    conversation_leave(engine, call, CONVERSATION_THREAD, now_us);
}

static void move_aside(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    struct lane *lane = call->lane;
    lane_extract(call);
    lane_insert(lanes_aside(engine, lane), call, now_us);
    lane_requeue(engine, lane, now_us);
    lane_requeue(engine, call->lane, now_us);
}

/* Later calls on the same message would be pointless without the call, so they follow it. */
void conversations_move_aside(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    call->http_500 = (uint8_t)max_i64(call->http_500, SUSPECT_AFTER_500S);
    call->retries = (int32_t)max_i64(call->retries, min_i64(call->tries, SUSPECT_AFTER_500S));
    move_aside(engine, call, now_us);
    const struct link *link = call->in_conversations[CONVERSATION_MESSAGE];
    while (link && (link = link->next)) {
        if (!link->call->in_flight) {
            conversation_release_thread(engine, link->call, now_us);
            move_aside(engine, link->call, now_us);
        }
    }
}

void engine_set_aside(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    conversation_release_thread(engine, call, now_us);
    if (!call->lane->key.aside)
        conversations_move_aside(engine, call, now_us);
}
