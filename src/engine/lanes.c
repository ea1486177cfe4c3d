/* Which lane a call belongs in. Lanes and spaces are made on first use, and freed when idle. */
#include "base/clock.h"
#include "call/sender.h"
#include "engine/state.h"

#include <stdlib.h>
#include <utlist.h>

/* A caller chooses its own User-Agent and name, so past these limits senders share a lane. */
enum {
    MAX_LANES_OF_ADDRESS = 8,
    MAX_LANES_OF_NAMES = 256,
};

static struct space *space_of(struct engine *engine, const struct place *place)
{
    const struct target name = place_target(place);
    struct space *space = map_get_text(&engine->spaces, name.name);
    if (!space) {
        space = mem_zeroed(sizeof *space);
        *space = (struct space){.name = name, .delivered_sent_us = -NEVER};
        map_put_text(&engine->spaces, name.name, space);
    }
    return space;
}

static struct lane *find(const struct engine *engine, const struct lane_key *key)
{
    return map_get(&engine->lanes, key, sizeof *key);
}

static struct lane *find_or_make(struct engine *engine, const struct lane_key *key)
{
    struct lane *lane = find(engine, key);
    if (!lane) {
        lane = mem_zeroed(sizeof *lane);
        *lane = (struct lane){.key = *key,
                              .space = space_of(engine, &key->place),
                              .served_us = -NEVER,
                              .earliest_queued_us = NEVER};
        DL_APPEND(lane->space->lanes, lane);
        map_put(&engine->lanes, key, sizeof *key, lane);
    }
    return lane;
}

static struct lane_key key_of(const struct call_facts *facts, const char *sender, bool pooled)
{
    struct lane_key key = {
        .user = facts->user, .ordered = facts->writes && facts->place.space[0], .pooled = pooled};
    key.quotas = key.ordered ? 0 : facts->quotas;
    TEXT_COPY(key.place.project, facts->place.project);
    TEXT_COPY(key.place.space, facts->place.space);
    if (!pooled)
        TEXT_COPY(key.sender.text, sender);
    else if (sender_product(sender))
        text_copy(key.sender.text, strcspn(sender, " ") + 1, sender);
    return key;
}

struct lane *lanes_choose(struct engine *engine, const struct call_facts *facts, const char *sender)
{
    const struct lane_key key = key_of(facts, sender, false);
    struct lane *lane = find(engine, &key);
    if (lane || !*sender || sender_is_gateway(sender))
        return lane ? lane : find_or_make(engine, &key);

    const struct lane_key pool_key = key_of(facts, sender, true);
    struct lane *pool = find_or_make(engine, &pool_key);
    /* A busy pool may hold this sender's earlier calls, which a lane of its own would pass. */
    const bool is_full =
        lane_is_busy(pool) ||
        pool->own_lanes >= (pool_key.sender.text[0] ? MAX_LANES_OF_ADDRESS : MAX_LANES_OF_NAMES);
    if (is_full && !controls_single_out(engine, &key, &pool_key))
        return pool;
    lane = find_or_make(engine, &key);
    lane->pool = pool;
    pool->own_lanes++;
    return lane;
}

struct lane *lanes_aside(struct engine *engine, const struct lane *lane)
{
    struct lane_key key = lane->key;
    key.aside = true;
    return find_or_make(engine, &key);
}

struct engine_call *engine_find(struct engine *engine, const struct call_facts *facts,
                                const char *sender, int64_t id)
{
    struct engine_call *call = NULL;
    for (uint8_t variant = 0; variant < 4 && !call; variant++) {
        struct lane_key key = key_of(facts, sender, variant % 2);
        key.aside = variant / 2;
        struct lane *lane = find(engine, &key);
        for (size_t i = 0; lane && i < LIST_COUNT && !call; i++)
            call = call_list_find(&lane->lists[i], id);
    }
    return call;
}

void lanes_forget(struct engine *engine, struct lane *lane)
{
    if (lane->own_lanes)
        return;
    if (lane->pool)
        lane->pool->own_lanes--;
    struct space *space = lane->space;
    DL_DELETE(space->lanes, lane);
    if (!space->lanes) {
        map_remove(&engine->spaces, space->name.name, strlen(space->name.name));
        free(space);
    }
    map_remove(&engine->lanes, &lane->key, sizeof lane->key);
    gates_release(&lane->gates);
    free(lane);
}
