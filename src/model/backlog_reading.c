/* Reads a backlog from the store in parts, and keeps what was learned of the calls that remain. */
#include "model/backlog.h"

#include <assert.h>
#include <stdlib.h>

struct part_reader {
    struct store *store;
    struct backlog *backlog;
    struct listed_calls *calls;
    struct call_origin *last_origin; /* a flood's calls mostly have the origin of the one before */
};

static struct call_origin *origin_of(struct part_reader *reader, const struct brief_call *brief)
{
    const struct origin_key *key = &brief->origin;
    if (reader->last_origin && memcmp(key, &reader->last_origin->key, sizeof *key) == 0)
        return reader->last_origin;
    struct call_origin *origin = map_get(&reader->backlog->origins, key, sizeof *key);
    if (!origin) {
        struct stored_call call = {.facts.method = ""};
        call_find(reader->store, brief->id, &call);
        origin = mem_zeroed(sizeof *origin);
        *origin = (struct call_origin){.key = *key,
                                       .facts = call.facts,
                                       .sender = call.details.sender,
                                       .target = call_target(&call)};
        map_put(&reader->backlog->origins, key, sizeof *key, origin);
    }
    return reader->last_origin = origin;
}

static void add_call(void *context, const struct brief_call *brief)
{
    struct part_reader *reader = context;
    *ARRAY_PUSH(&reader->calls->list) =
        (struct listed_call){.id = brief->id,
                             .accepted_ms = brief->accepted_ms,
                             .origin = origin_of(reader, brief),
                             .end_reason = brief->end_reason,
                             .dead = reader->backlog->reading.step == READING_DEAD,
                             .urgent = brief->urgent};
}

static void find_line_and_lane(struct backlog *backlog, struct call_origin *origin)
{
    origin->line = map_get_text(&backlog->lines, origin->target.name);
    if (!origin->line) {
        origin->line = mem_zeroed(sizeof *origin->line);
        map_put_text(&backlog->lines, origin->target.name, origin->line);
    }
    const int64_t key[] = {origin->key.project_id, origin->key.sender_id};
    origin->lane = map_get(&origin->line->lanes, key, sizeof key);
    if (!origin->lane) {
        origin->lane = mem_zeroed(sizeof *origin->lane);
        origin->lane->origin = origin;
        map_put(&origin->line->lanes, key, sizeof key, origin->lane);
    }
}

static void free_line(void *line)
{
    map_clear(&((struct backlog_line *)line)->lanes, free);
    map_clear(&((struct backlog_line *)line)->held_by, NULL);
    free(((struct backlog_line *)line)->restraints.list.items);
    free(line);
}

/* Gives how many of that urgency were counted before. */
static int64_t count_write(struct write_counts *counts, bool urgent)
{
    return urgent ? counts->urgent++ : counts->ordinary++;
}

static void forget_text(const struct listed_call *call)
{
    free(call->line);
    free(call->likeness);
}

/* The two lists swap, so that the memory of the known calls serves the next reading. */
static void replace_calls(struct backlog *backlog, struct listed_calls *known,
                          struct listed_calls *read)
{
    size_t next = 0;
    for (size_t i = 0; i < read->list.count; i++) {
        struct listed_call *call = &read->list.items[i];
        while (next < known->list.count && known->list.items[next].id < call->id)
            forget_text(&known->list.items[next++]);
        if (next < known->list.count && known->list.items[next].id == call->id) {
            const struct listed_call fresh = *call;
            *call = known->list.items[next++];
            call->urgent = fresh.urgent;
            call->end_reason = fresh.end_reason;
        }
        struct call_origin *origin = call->origin;
        if (!origin->line)
            find_line_and_lane(backlog, origin);
        if (!call->dead && origin->facts.writes) {
            call->ahead = count_write(&origin->line->writes, call->urgent);
            call->ahead_in_lane = count_write(origin->lane, call->urgent);
        }
    }
    while (next < known->list.count)
        forget_text(&known->list.items[next++]);
    const struct listed_calls spent = *known;
    *known = *read;
    *read = spent;
    read->list.count = 0;
}

static void finish_reading(struct backlog *backlog)
{
    struct call_origin *origin;
    MAP_EACH (origin, &backlog->origins)
        origin->line = NULL;
    map_clear(&backlog->lines, free_line);
    backlog->selected.count = 0;
    replace_calls(backlog, &backlog->dead, &backlog->reading.dead);
    replace_calls(backlog, &backlog->waiting, &backlog->reading.waiting);

    backlog->longest_sender = 0;
    MAP_EACH (origin, &backlog->origins) {
        if (origin->line) {
            backlog->longest_sender =
                max_i64(backlog->longest_sender, (int64_t)strlen(origin->sender.text));
        } else {
            map_remove(&backlog->origins, &origin->key, sizeof origin->key);
            free(origin);
        }
    }
    backlog->reading.step = READING_NOTHING;
    backlog->is_read = true;
}

void backlog_begin_reading(struct backlog *backlog, const struct snapshot *snapshot)
{
    struct backlog_reading *reading = &backlog->reading;
    reading->step = READING_DEAD;
    reading->at_ms = snapshot->at_ms;
    reading->has_dead = snapshot->totals.calls[OUTCOME_DEAD] > 0;
    reading->has_waiting = snapshot->totals.calls[OUTCOME_WAITING] > 0;
    if (reading->has_waiting)
        reading->from_ms = snapshot->totals.lane_status.oldest_ms - MS_PER_S;
    reading->dead.list.count = reading->waiting.list.count = 0;
}

bool backlog_is_being_read(const struct backlog *backlog)
{
    return backlog->reading.step != READING_NOTHING;
}

static int64_t last_id(const struct listed_calls *calls)
{
    return calls->list.count ? calls->list.items[calls->list.count - 1].id : 0;
}

void backlog_read_part(struct model *model, struct backlog *backlog, int64_t max_calls)
{
    assert(backlog_is_being_read(backlog) && max_calls > 0);
    struct backlog_reading *reading = &backlog->reading;
    struct part_reader reader = {model_store(model), backlog, .calls = &reading->dead};
    struct backlog_part part = {
        .at_ms = reading->at_ms,
        .from_ms = reading->from_ms,
        .after_id = last_id(&reading->dead),
        .max_calls = max_calls,
    };
    if (reading->step == READING_DEAD && reading->has_dead)
        part.max_calls -= backlog_each_dead(reader.store, &part, add_call, &reader);
    if (!part.max_calls)
        return;

    reading->step = READING_WAITING;
    reader.calls = &reading->waiting;
    part.after_id = last_id(&reading->waiting);
    if (reading->has_waiting)
        part.max_calls -= backlog_each_waiting(reader.store, &part, add_call, &reader);
    if (part.max_calls)
        finish_reading(backlog);
}

static void release_calls(struct listed_calls *calls)
{
    for (size_t i = 0; i < calls->list.count; i++)
        forget_text(&calls->list.items[i]);
    free(calls->list.items);
}

void backlog_release(struct backlog *backlog)
{
    release_calls(&backlog->dead);
    release_calls(&backlog->waiting);
    release_calls(&backlog->reading.dead);
    release_calls(&backlog->reading.waiting);
    free((void *)backlog->selected.items);
    map_clear(&backlog->origins, free);
    map_clear(&backlog->lines, free_line);
    *backlog = (struct backlog){0};
}
