/* Which gates a lane's calls must pass, under the settings and controls in force. */
#include "base/clock.h"
#include "engine/state.h"

#include <stdlib.h>

enum {
    /* A longer window is spread out, so that a backlog cannot spend it early and stall the rest. */
    SHORT_WINDOW_US = 2 * US_PER_S,
    MIN_BURST = 10,
    BURSTS_PER_WINDOW = 50,
    /* In a long window with few slots, each attempt is recorded before it leaves. */
    FEW_SLOTS = 1000,
    /* With more slots, this part of them is left unused for one window after a crash. */
    DOUBTED_PART = 20,
};

struct routing {
    struct engine *engine;
    struct lane *lane;
    struct gate_list gates;
};

static struct gate *add_gate(struct routing *routing, const struct gate_key *key,
                             const struct hold *hold)
{
    struct gate *gate = map_get(&routing->engine->gates, key, sizeof *key);
    if (!gate) {
        gate = gate_new(key);
        map_put(&routing->engine->gates, key, sizeof *key, gate);
    }
    gate->hold = *hold;
    gate->users++;
    *ARRAY_PUSH(&routing->gates.list) = gate;
    return gate;
}

static bool is_recorded_first(const struct window *window)
{
    return window->length_us > SHORT_WINDOW_US && window->limit <= FEW_SLOTS;
}

static void add_quota_gate(struct routing *routing, const struct gate_key *key,
                           const struct hold *hold, struct rate rate)
{
    struct gate *gate = add_gate(routing, key, hold);
    struct window *window = &gate->window;
    window->limit = rate.count;
    window->length_us = rate.window_ms * US_PER_MS;

    /* The caps on creating spaces hold up nothing else, so spreading them would only add delay. */
    const bool is_short = window->length_us <= SHORT_WINDOW_US;
    const bool spread = !is_short && !(QUOTA_BIT(hold->quota) & QUOTAS_OF_SPACE_CREATION);
    gate->spacing_us = spread ? window->length_us / rate.count : 0;
    gate->burst_us = gate->spacing_us * (max_i64(MIN_BURST, rate.count / BURSTS_PER_WINDOW) - 1);
    if (!spread)
        gate->next_us = -NEVER;

    window->doubted = is_short                    ? rate.count
                      : is_recorded_first(window) ? 0
                                                  : rate.count / DOUBTED_PART;
    window->doubted_until_us = routing->engine->distrusted_us + window->length_us;
    if (!routing->engine->settings.adaptive)
        gate->learner.remembered_us = -NEVER;
}

static void add_quota(struct routing *routing, enum quota quota)
{
    const struct limits *limits = routing->engine->settings.limits;
    const struct lane_key *lane = &routing->lane->key;
    const enum quota_scope scope = quota_info(quota)->scope;
    const bool of_space = scope == SCOPE_SPACE;
    struct hold hold = {.kind = HOLD_QUOTA,
                        .quota = quota,
                        .owner = target_at(of_space ? TARGET_SPACE : TARGET_PROJECT, &lane->place)};
    struct rate shared = limits_get(limits, &hold.owner, quota);
    const bool shared_is_set = limits_get_own(limits, &hold.owner, quota, &shared);

    /* A space's quota set for a project, or the reverse, is a figure for that pair alone.
     * It can lift the pair above the default, but not above a figure set for the owner. */
    const struct target other = target_at(of_space ? TARGET_PROJECT : TARGET_SPACE, &lane->place);
    struct rate own;
    const bool has_own = limits_get_own(limits, &other, quota, &own);

    struct gate_key key = {.variant = quota, .user = scope == SCOPE_USER ? lane->user : 0};
    if (scope != SCOPE_USER)
        text_copy(of_space ? key.place.space : key.place.project, NAME_SIZE,
                  target_bare_name(&hold.owner));
    if (!has_own || shared_is_set || rate_per_s(own) <= rate_per_s(shared))
        add_quota_gate(routing, &key, &hold, shared);
    if (has_own) {
        key.place = lane->place;
        hold.owner = other;
        add_quota_gate(routing, &key, &hold, own);
    }
}

/* A lane that has no space quota has a gate of its own to back off, and so have suspects. */
static void add_own_gate(struct routing *routing)
{
    const struct lane_key *lane = &routing->lane->key;
    const struct gate_key key = {
        .place = lane->place,
        .user = lane->user,
        .variant = -1 - ((int64_t)lane->quotas * 4 +
                         (lane->aside || routing->lane->passage.is_suspect) * 2 + lane->ordered),
    };
    const enum target_kind kind = lane->place.space[0] ? TARGET_SPACE : TARGET_PROJECT;
    add_gate(routing, &key,
             &(struct hold){HOLD_BACKOFF, QUOTA_NONE, target_at(kind, &lane->place), false});
}

/* A window of no length counts only the attempts in flight. */
static void add_project_share(struct routing *routing)
{
    struct gate_key key = {.control_id = INT64_MIN};
    TEXT_COPY(key.place.project, routing->lane->key.place.project);
    const struct hold hold = {HOLD_NONE, QUOTA_NONE, target_at(TARGET_PROJECT, &key.place), false};
    add_gate(routing, &key, &hold)->window.limit = routing->engine->settings.max_project_attempts;
}

static void add_throttle(struct routing *routing, const struct engine_control *control)
{
    const struct throttle *throttle = &control->throttle;
    const struct hold hold = {HOLD_THROTTLE, QUOTA_NONE, control->target, control->sender.text[0]};
    if (throttle->percent == 0) {
        const struct gate_key key = {.control_id = control->id};
        add_gate(routing, &key, &hold)->spacing_us =
            throttle->rate.window_ms * US_PER_MS / throttle->rate.count;
        return;
    }
    for (size_t i = 0; i < routing->gates.list.count; i++) {
        const struct gate *quota = routing->gates.list.items[i];
        if (quota->hold.kind != HOLD_QUOTA)
            continue;
        struct gate_key key = quota->key;
        key.control_id = control->id;
        add_gate(routing, &key, &hold)->spacing_us =
            (int64_t)(US_PER_S / (gate_quota_per_s(quota) * throttle->percent / 100));
    }
}

static void add_control(void *routing, const struct engine_control *control)
{
    const struct hold pause = {HOLD_PAUSE, QUOTA_NONE, control->target, control->sender.text[0]};
    if (control->action == CONTROL_PAUSE)
        add_gate(routing, &(struct gate_key){.control_id = control->id}, &pause)->next_us =
            control->until_us;
    else if (control->action == CONTROL_THROTTLE)
        add_throttle(routing, control);
}

void lane_find_gates(struct engine *engine, struct lane *lane, struct passage passage,
                     int64_t now_us)
{
    if (lane->gates_version == engine->rules_version && lane->passage.quotas == passage.quotas &&
        lane->passage.privilege == passage.privilege &&
        lane->passage.is_suspect == passage.is_suspect)
        return;
    lane->gates_version = engine->rules_version;
    lane->passage = passage;
    lane->charged = limits_charged(engine->settings.limits, lane->key.place.space, passage.quotas);

    struct routing routing = {.engine = engine, .lane = lane};
    QUOTA_EACH (quota, lane->charged)
        add_quota(&routing, quota);
    if (!quotas_in_scope(lane->charged, SCOPE_SPACE) || lane->key.aside || passage.is_suspect)
        add_own_gate(&routing);
    if (engine->settings.max_project_attempts)
        add_project_share(&routing);
    controls_each(engine, lane, passage.privilege, add_control, &routing);

    gates_release(&lane->gates);
    lane->gates = routing.gates;
    for (size_t i = 0; i < lane->gates.list.count; i++)
        gate_reschedule(engine, lane->gates.list.items[i], now_us);
}

void gates_release(struct gate_list *gates)
{
    for (size_t i = 0; i < gates->list.count; i++)
        gates->list.items[i]->users--;
    free(gates->list.items);
    *gates = (struct gate_list){0};
}

struct gate *gates_find(const struct gate_list *gates, enum quota quota)
{
    for (size_t i = 0; i < gates->list.count; i++)
        if (!gates->list.items[i]->key.control_id && gates->list.items[i]->hold.quota == quota)
            return gates->list.items[i];
    return NULL;
}

static struct gate *first_in_scope(const struct gate_list *gates, enum quota_scope scope)
{
    for (size_t i = 0; i < gates->list.count; i++) {
        struct gate *gate = gates->list.items[i];
        if (gate->hold.kind == HOLD_QUOTA && quota_info(gate->hold.quota)->scope == scope)
            return gate;
    }
    return NULL;
}

struct gate *gates_to_back_off(const struct gate_list *gates, enum quota_scope named_scope)
{
    struct gate *gate = first_in_scope(gates, named_scope);
    if (!gate)
        gate = first_in_scope(gates, SCOPE_SPACE);
    return gate ? gate : gates_find(gates, QUOTA_NONE);
}

bool gates_need_record(const struct gate_list *gates)
{
    for (size_t i = 0; i < gates->list.count; i++)
        if (is_recorded_first(&gates->list.items[i]->window) ||
            gates->list.items[i]->spacing_us > SHORT_WINDOW_US)
            return true;
    return false;
}
