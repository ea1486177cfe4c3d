/* Which controls are in force, and for how long a place has been paused. */
#include "base/clock.h"
#include "engine/state.h"

#include <stdlib.h>

struct control_key {
    char text[1 + TARGET_SIZE];
};

static struct control_key key_of(enum control_action action, const struct target *target)
{
    struct control_key key = {{(char)('0' + action)}};
    text_copy(key.text + 1, TARGET_SIZE, target->name);
    return key;
}

const struct engine_control *control_in_force(const struct engine *engine,
                                              enum control_action action,
                                              const struct target *target)
{
    return map_get_text(&engine->controls_in_force, key_of(action, target).text);
}

bool engine_is_under(const struct engine *engine, enum control_action action,
                     const struct place *place)
{
    for (enum target_kind kind = 0;
         map_count(&engine->controls_in_force) && kind < TARGET_KIND_COUNT; kind++) {
        const struct target target = target_at(kind, place);
        if (control_in_force(engine, action, &target))
            return true;
    }
    return false;
}

void controls_refresh(struct engine *engine, int64_t now_us)
{
    map_clear(&engine->controls_in_force, NULL);
    engine->controls_change_us = NEVER;
    for (size_t i = engine->controls.count; i-- > 0;) {
        struct engine_control *control = &engine->controls.items[i];
        const bool begun = control->from_us <= now_us;
        if (control->until_us <= now_us)
            continue;
        engine->controls_change_us =
            min_i64(engine->controls_change_us, begun ? control->until_us : control->from_us);
        if (begun && !control_in_force(engine, control->action, &control->target))
            map_put_text(&engine->controls_in_force, key_of(control->action, &control->target).text,
                         control);
    }

    engine->rules_version++;
    struct lane *lane;
    MAP_EACH (lane, &engine->lanes)
        lane_requeue(engine, lane, now_us);
}

static int compare_start(const void *a, const void *b)
{
    const int64_t a_us = ((const struct engine_control *)a)->from_us;
    const int64_t b_us = ((const struct engine_control *)b)->from_us;
    return (a_us > b_us) - (a_us < b_us);
}

void engine_set_controls(struct engine *engine, const struct engine_control *controls, size_t count,
                         int64_t now_us)
{
    engine->controls.count = 0;
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(&engine->controls) = controls[i];
    if (count)
        qsort(engine->controls.items, count, sizeof *controls, compare_start);
    controls_refresh(engine, now_us);
}

int64_t controls_paused_us(const struct engine *engine, const struct place *place, int64_t from_us,
                           int64_t to_us)
{
    int64_t paused_us = 0;
    for (size_t i = 0; i < engine->controls.count; i++) {
        const struct engine_control *control = &engine->controls.items[i];
        const int64_t start_us = max_i64(control->from_us, from_us);
        const int64_t end_us = min_i64(control->until_us, to_us);
        if (control->action == CONTROL_PAUSE && start_us < end_us &&
            target_covers(&control->target, place)) {
            paused_us += end_us - start_us;
            from_us = end_us; /* so that overlapping pauses count once */
        }
    }
    return paused_us;
}
