/*
 * Lanes take turns at each gate: urgent calls first, then quiet senders, then the lane that was
 * served longest ago. Neither favour can starve the other lanes.
 */
#include "base/clock.h"
#include "call/sender.h"
#include "engine/state.h"

/* A lane that was idle counts as served this long ago, so that new backlogs starve no old backlog.
 */
#define HEAD_START_US ((int64_t)2 * US_PER_S)
/* More than any two turns differ by, so that rank decides first. */
#define RANK_STEP_US ((int64_t)1 << 58)

static int64_t turn_key(const struct lane *lane)
{
    const int64_t tier = lane->head->hurried ? 1 : lane->outranks_urgent ? 2 : 0;
    const int64_t turn_us =
        lane->head->hurried ? max_i64(lane->served_us, lane->head->queued_us) : lane->turn_us;
    return turn_us - (tier * STANDING_COUNT + lane->standing) * RANK_STEP_US;
}

void gate_reschedule(struct engine *engine, struct gate *gate, int64_t now_us)
{
    const int64_t opens_us = gate->waiting.count ? gate_opening(gate, NULL, now_us).at_us : NEVER;
    if (opens_us < NEVER)
        heap_set(&engine->waking, &gate->wake, opens_us);
    else
        heap_remove(&engine->waking, &gate->wake);
}

void turn_enter_ready(struct engine *engine, struct lane *lane)
{
    heap_set(&engine->ready, &lane->turn, turn_key(lane));
}

void turn_leave_line(struct engine *engine, struct lane *lane, int64_t now_us)
{
    struct gate *gate = lane->stopped_at;
    heap_remove(gate ? &gate->waiting : &engine->ready, &lane->turn);
    lane->stopped_at = NULL;
    if (!gate)
        return;
    heap_remove(&gate->backlogs, &lane->backlog_turn);
    if (!gate->waiting.count)
        gate_reschedule(engine, gate, now_us);
}

static void rank_at(struct gate *gate, struct lane *lane)
{
    heap_set(&gate->waiting, &lane->turn, turn_key(lane));
    if (lane->standing != STANDING_QUIET)
        heap_set(&gate->backlogs, &lane->backlog_turn, turn_key(lane));
}

void turn_stop_at(struct engine *engine, struct lane *lane, struct gate *gate, int64_t now_us)
{
    turn_leave_line(engine, lane, now_us);
    lane->stopped_at = gate;
    rank_at(gate, lane);
    gate_reschedule(engine, gate, now_us);
}

void turn_note_arrival(struct lane *lane, int64_t now_us)
{
    if (!lane_is_busy(lane)) {
        lane->standing = STANDING_QUIET;
        lane->turn_us = max_i64(lane->served_us, now_us - HEAD_START_US);
    } else if (lane->standing == STANDING_QUIET && lane_waiting(lane) >= MAX_QUIET_CALLS) {
        lane->standing = STANDING_BACKLOG;
        if (lane->stopped_at)
            rank_at(lane->stopped_at, lane);
    }
}

/* Adds `weight` to a run of favours, which 0 ends. Gives whether the run is long enough. */
static bool extend_run(int32_t *run, int32_t weight)
{
    *run = weight ? (int32_t)min_i64(*run + weight, MAX_FAVOURED_RUN) : 0;
    return *run == MAX_FAVOURED_RUN;
}

/* A quiet lane is favoured only if a backlog has waited longer for its turn. */
static void count_quiet(struct gate *gate, const struct lane *served)
{
    struct heap_node *first = heap_first(&gate->backlogs);
    struct lane *backlog = first ? OWNER_OF(first, struct lane, backlog_turn) : NULL;
    const bool is_favoured =
        served->standing == STANDING_QUIET && backlog && backlog->turn_us < served->turn_us;
    /* A sender that posts again as soon as each call ends would otherwise take most slots. */
    const bool came_right_back = served->turn_us == served->served_us;
    if (!is_favoured) {
        gate->quiet_run = 0;
    } else if (extend_run(&gate->quiet_run, came_right_back ? MAX_FAVOURED_RUN : 1)) {
        backlog->standing = STANDING_OWED;
        rank_at(gate, backlog);
    }
}

static void owe_a_normal_call(struct gate *gate, enum standing lowest)
{
    struct lane *owed = NULL;
    for (size_t i = 1; i <= gate->waiting.count; i++) {
        struct lane *lane = OWNER_OF(gate->waiting.nodes[i], struct lane, turn);
        if (!lane->head->hurried && lane->standing >= lowest &&
            (!owed || lane->turn.key < owed->turn.key))
            owed = lane;
    }
    if (owed) {
        owed->outranks_urgent = true;
        rank_at(gate, owed);
    }
}

void turn_take(struct engine *engine, struct lane *lane, int64_t now_us)
{
    const bool hurried = lane->head->hurried;
    turn_leave_line(engine, lane, now_us);
    for (size_t i = 0; i < lane->gates.list.count; i++) {
        struct gate *gate = lane->gates.list.items[i];
        count_quiet(gate, lane);
        if (extend_run(&gate->urgent_run, hurried))
            owe_a_normal_call(gate, STANDING_BACKLOG);
        else if (hurried && lane->lists[LIST_HURRIED].count > MAX_QUIET_CALLS)
            owe_a_normal_call(gate, STANDING_QUIET); /* a flood of pages is a flood too */
    }
    extend_run(&lane->urgent_run, hurried && lane->lists[LIST_NORMAL].count);
    lane->standing = STANDING_BACKLOG;
    lane->outranks_urgent = false;
    lane->passed_over = 0;
    /* Distinct even within one instant, so that turns have no ties. */
    engine->last_served_us = max_i64(now_us, engine->last_served_us + 1);
    lane->turn_us = lane->served_us = engine->last_served_us;
}
