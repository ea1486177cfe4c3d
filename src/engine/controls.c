/* Which controls are in force, and for how long a lane has been paused. */
#include "base/clock.h"
#include "engine/state.h"

#include <ctype.h>
#include <stdlib.h>

/* Of the controls in force that have the same key, the one that began last overrides the others. */
struct control_key {
    char text[2 + TARGET_SIZE + sizeof(struct phrase)];
};

static struct control_key key_of(enum control_action action, const struct target *target,
                                 const char *sender)
{
    struct control_key key = {{(char)('0' + action)}};
    char *end = stpcpy(stpcpy(key.text + 1, target->name), " ");
    while (*sender)
        *end++ = (char)tolower((unsigned char)*sender++);
    return key;
}

static bool covers(const struct engine_control *control, const struct lane_key *lane)
{
    return target_covers(&control->target, &lane->place) &&
           sender_filter_matches(&control->sender, lane->sender.text);
}

enum privilege privilege_of(const struct engine_call *call)
{
    if (!call->hurried)
        return PRIVILEGE_NONE;
    return call->id <= call->lane->escorted_id ? PRIVILEGE_ESCORTED : PRIVILEGE_HURRIED;
}

static bool binds(const struct engine_control *control, const struct lane *lane,
                  enum privilege privilege)
{
    if (privilege >= PRIVILEGE_HURRIED && control->except_urgent)
        return false;
    return privilege < PRIVILEGE_ESCORTED ||
           sender_filter_matches(&control->sender, lane->escort.text);
}

void controls_each(const struct engine *engine, const struct lane *lane, enum privilege privilege,
                   void (*visit)(void *context, const struct engine_control *control),
                   void *context)
{
    const struct engine_control *control;
    for (enum target_kind kind = 0; map_count(&engine->place_controls) && kind < TARGET_KIND_COUNT;
         kind++) {
        const struct target target = target_at(kind, &lane->key.place);
        for (enum control_action action = 0; action < CONTROL_ACTION_COUNT; action++)
            if ((control =
                     map_get_text(&engine->place_controls, key_of(action, &target, "").text)) &&
                binds(control, lane, privilege))
                visit(context, control);
    }
    MAP_EACH (control, &engine->sender_controls)
        if (covers(control, &lane->key) && binds(control, lane, privilege))
            visit(context, control);
}

/* The controls that bind a lane's calls of some privilege. */
struct restraints {
    enum control_cover of[CONTROL_ACTION_COUNT];
    int32_t count;
};

static void add_restraint(void *context, const struct engine_control *control)
{
    struct restraints *restraints = context;
    enum control_cover *coverage = &restraints->of[control->action];
    if (*coverage != COVERED_AS_SENDER)
        *coverage = control->sender.text[0] ? COVERED_AS_SENDER : COVERED_WITH_PLACE;
    restraints->count++;
}

static struct restraints restraints_on(const struct engine *engine, const struct lane *lane,
                                       enum privilege privilege)
{
    struct restraints restraints = {0};
    controls_each(engine, lane, privilege, add_restraint, &restraints);
    return restraints;
}

enum control_cover engine_coverage(const struct engine *engine, enum control_action action,
                                   const struct engine_call *call)
{
    return restraints_on(engine, call->lane, privilege_of(call)).of[action];
}

bool controls_restrain_sender(const struct engine *engine, const struct lane *lane)
{
    const struct engine_control *control;
    MAP_EACH (control, &engine->sender_controls)
        if (control->action != CONTROL_MERGE && covers(control, &lane->key))
            return true;
    return false;
}

bool controls_exempt(const struct engine *engine, const struct engine_call *call)
{
    return restraints_on(engine, call->lane, privilege_of(call)).count <
           restraints_on(engine, call->lane, PRIVILEGE_NONE).count;
}

bool controls_single_out(const struct engine *engine, const struct lane_key *own,
                         const struct lane_key *pool)
{
    const struct engine_control *control;
    MAP_EACH (control, &engine->sender_controls)
        if (covers(control, own) && !covers(control, pool))
            return true;
    return false;
}

void controls_refresh(struct engine *engine, int64_t now_us)
{
    map_clear(&engine->place_controls, NULL);
    map_clear(&engine->sender_controls, NULL);
    engine->controls_change_us = NEVER;
    for (size_t i = engine->controls.count; i-- > 0;) {
        struct engine_control *control = &engine->controls.items[i];
        const bool begun = control->from_us <= now_us;
        /* A muted call never reaches the engine. */
        if (control->until_us <= now_us || control->action == CONTROL_MUTE)
            continue;
        engine->controls_change_us =
            min_i64(engine->controls_change_us, begun ? control->until_us : control->from_us);
        struct map *in_force =
            control->sender.text[0] ? &engine->sender_controls : &engine->place_controls;
        const struct control_key key =
            key_of(control->action, &control->target, control->sender.text);
        if (begun && !map_get_text(in_force, key.text))
            map_put_text(in_force, key.text, control);
    }
}

static int compare_start(const void *a, const void *b)
{
    const int64_t a_us = ((const struct engine_control *)a)->from_us;
    const int64_t b_us = ((const struct engine_control *)b)->from_us;
    return (a_us > b_us) - (a_us < b_us);
}

void controls_replace(struct engine *engine, const struct engine_control *controls, size_t count)
{
    engine->controls.count = 0;
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(&engine->controls) = controls[i];
    if (count)
        qsort(engine->controls.items, count, sizeof *controls, compare_start);
}

int64_t controls_paused_us(const struct engine *engine, const struct lane *lane, int64_t from_us,
                           int64_t to_us)
{
    int64_t paused_us = 0;
    for (size_t i = 0; i < engine->controls.count; i++) {
        const struct engine_control *control = &engine->controls.items[i];
        const int64_t start_us = max_i64(control->from_us, from_us);
        const int64_t end_us = min_i64(control->until_us, to_us);
        if (control->action == CONTROL_PAUSE && start_us < end_us && covers(control, &lane->key)) {
            paused_us += end_us - start_us;
            from_us = end_us; /* so that overlapping pauses count once */
        }
    }
    return paused_us;
}
