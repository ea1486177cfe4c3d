/* Taking calls in, and choosing the next to go. */
#include "base/clock.h"
#include "engine/state.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MAX_SLOTS_CLAIMED = 10,
};

struct engine *engine_new(const struct engine_settings *settings, uint64_t seed)
{
    struct engine *engine = mem_zeroed(sizeof *engine);
    *engine = (struct engine){
        .settings = *settings,
        .random = {seed},
        .controls_change_us = NEVER,
        .rules_version = 1,
        .delivered_sent_us = -NEVER,
        .last_served_us = -NEVER,
        .distrusted_us = -NEVER,
    };
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes)
        gates_release(&lane->gates);
    map_clear(&engine->lanes, free);
    map_clear(&engine->spaces, free);
    map_clear(&engine->gates, gate_free);
    map_clear(&engine->place_controls, NULL);
    map_clear(&engine->sender_controls, NULL);
    heap_release(&engine->ready);
    heap_release(&engine->waking);
    free(engine->controls.items);
    free(engine);
}

/* Settings or controls have changed, so each lane finds its gates again. */
static void apply_rules(struct engine *engine, int64_t now_us)
{
    controls_refresh(engine, now_us);
    engine->rules_version++;
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes)
        lane_requeue(engine, lane, now_us);
}

void engine_set_controls(struct engine *engine, const struct engine_control *controls, size_t count,
                         int64_t now_us)
{
    controls_replace(engine, controls, count);
    apply_rules(engine, now_us);
}

void engine_configure(struct engine *engine, const struct engine_settings *settings, int64_t now_us)
{
    engine->settings = *settings;
    apply_rules(engine, now_us);
}

void engine_distrust_past(struct engine *engine, int64_t now_us)
{
    engine->distrusted_us = now_us;
}

void engine_add(struct engine *engine, struct engine_call *call, const struct call_facts *facts,
                const char *sender, int64_t now_us)
{
    call->quotas = facts->quotas;
    call->repeatable = facts->repeatable;
    call->queued = facts->queued;
    call->hurried = call->has_failed = false;
    call->lane = NULL;
    conversations_admit(engine, lanes_choose(engine, facts, sender), call, now_us);
}

void engine_remove(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    assert(!call->in_flight);
    lane_extract(call);
    lane_reconsider(engine, call, now_us);
    for (enum conversation kind = 0; kind < CONVERSATION_COUNT; kind++)
        conversation_leave(engine, call, kind, now_us);
}

void engine_promote(struct engine *engine, struct engine_call *call, int64_t now_us)
{
    call->lane->urgent_count += !call->urgent;
    call->urgent = true;
    conversations_hurry(engine, call, now_us);
}

const struct place *engine_place(const struct engine_call *call)
{
    return &call->lane->key.place;
}

/* The gate that opens last, or NULL if all are open. On a tie, the more telling reason. */
static struct gate *last_to_open(const struct lane *lane, int64_t now_us, struct opening *last)
{
    struct gate *found = NULL;
    *last = (struct opening){now_us, HOLD_NONE};
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        struct gate *gate = lane->gates.list.items[i];
        const struct opening opening = gate_opening(gate, lane, now_us);
        if (opening.at_us > last->at_us ||
            (opening.at_us == last->at_us && opening.kind > last->kind)) {
            *last = opening;
            found = gate;
        }
    }
    return found;
}

/* A gate at which another lane has waited longer, or NULL. */
static struct gate *not_its_turn_at(const struct lane *lane)
{
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        const struct heap_node *first = heap_first(&lane->gates.list.items[i]->waiting);
        if (first && first->key < lane->turn.key)
            return lane->gates.list.items[i];
    }
    return NULL;
}

/*
 * A lane that needs two busy gates could find one shut whenever the other opens, for ever. So the
 * open one waits for it: at first for one of its own slots, and longer each time that fails. Being
 * passed over once is normal: a lane passes its space's quota, then waits its turn at the
 * project's.
 */
static void claim_if_starving(struct engine *engine, struct lane *lane, struct gate *open,
                              struct opening other, int64_t now_us)
{
    const int64_t slots = min_i64(lane->passed_over++, MAX_SLOTS_CLAIMED);
    const int64_t patience_us = slots * gate_patience_us(open);
    const int64_t wait_us = other.at_us < NEVER ? other.at_us - now_us : slots * US_PER_S;
    if (!slots || other.kind > HOLD_THROTTLE || wait_us > patience_us)
        return;
    open->claimant = lane;
    open->claimed_until_us = now_us + wait_us + min_i64(patience_us, US_PER_S);
    gate_reschedule(engine, open, now_us);
}

static struct attempt *try_lane(struct engine *engine, struct lane *lane, int64_t now_us)
{
    struct gate *opened = lane->stopped_at;
    const struct engine_call *head = lane->head;
    lane_find_gates(engine, lane,
                    (struct passage){head->quotas, privilege_of(head), engine_is_suspect(head)},
                    now_us);
    struct opening opening;
    struct gate *shut = last_to_open(lane, now_us, &opening);
    if (!shut && (shut = not_its_turn_at(lane)))
        opening.kind = shut->hold.kind;
    if (!shut) {
        if (!opened)
            lane->hold.kind = HOLD_NONE;
        return attempt_start(engine, lane, now_us);
    }

    lane->hold = shut->hold;
    lane->hold.kind = opening.kind;
    turn_stop_at(engine, lane, shut, now_us);
    if (opened && opened != shut)
        claim_if_starving(engine, lane, opened, opening, now_us);
    return NULL;
}

/* The first lane in line at the gate that opened first, or NULL if no gate has opened. */
static struct heap_node *first_at_open_gate(struct engine *engine, int64_t now_us)
{
    for (struct heap_node *node; (node = heap_first(&engine->waking)) && node->key <= now_us;) {
        struct gate *gate = OWNER_OF(node, struct gate, wake);
        if (gate_opening(gate, NULL, now_us).at_us <= now_us)
            return heap_first(&gate->waiting);
        gate_reschedule(engine, gate, now_us);
    }
    return NULL;
}

static struct lane *next_in_line(struct engine *engine, int64_t now_us)
{
    struct heap_node *stopped = first_at_open_gate(engine, now_us);
    struct heap_node *untried = heap_first(&engine->ready);
    struct heap_node *first =
        stopped && (!untried || stopped->key < untried->key) ? stopped : untried;
    return first ? OWNER_OF(first, struct lane, turn) : NULL;
}

struct attempt *engine_next(struct engine *engine, int64_t now_us)
{
    if (engine->controls_change_us <= now_us)
        apply_rules(engine, now_us);
    struct attempt *attempt = NULL;
    for (struct lane *lane; !attempt && (lane = next_in_line(engine, now_us));)
        attempt = try_lane(engine, lane, now_us);
    return attempt;
}

int64_t engine_wake_us(const struct engine *engine)
{
    const struct heap_node *gate = heap_first(&engine->waking);
    if (engine->ready.count)
        return -NEVER;
    return min_i64(gate ? gate->key : NEVER, engine->controls_change_us);
}
