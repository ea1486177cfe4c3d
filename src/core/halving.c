#include "core/halving.h"

#include "message/merge.h"

#include <stdlib.h>

/* For this long after Google has rejected a message for its size, later messages stay smaller. */
#define SIZE_MEMORY_US ((int64_t)MS_PER_HOUR * US_PER_MS)

/* What a failed merged message has shown about one group. */
struct halving {
    struct halving_key {
        struct place place;
        uint32_t group;
    } key;
    int64_t last_id;     /* of that message's members; later calls are no part of the halving */
    int64_t max_members; /* of a part */
    bool drew_500s;      /* and not a 400 or 413 */
    bool any_delivered;
    bool call_at_fault; /* a call failed by itself, so size was not the cause */
    struct message_size rejected;
    struct message_size passed; /* the most that any merged part of `rejected` had */
    bool has_ceiling;
    struct message_size ceiling;
    int64_t forget_us;
};

static struct halving_key key_of(const struct call *call)
{
    return (struct halving_key){*call_place(call), call->group};
}

static struct halving *halving_of(const struct core *core, const struct call *call)
{
    const struct halving_key key = key_of(call);
    return map_get(&core->halvings, &key, sizeof key);
}

static bool is_part(const struct halving *halving, const struct call *call)
{
    return halving && call->engine.id <= halving->last_id;
}

struct message_bounds halving_bounds(const struct core *core, const struct call *first)
{
    const struct config *config = core->setup.config;
    const struct halving *halving = halving_of(core, first);
    struct message_bounds bounds = {{(int32_t)config->merge.max_text_bytes,
                                     (int32_t)config->merge.max_cards, MAX_MESSAGE_BYTES},
                                    is_part(halving, first) ? halving->max_members
                                                            : MAX_MERGED_MESSAGES,
                                    is_part(halving, first) ? halving->last_id : NEVER};
    if (halving && halving->has_ceiling) {
        struct message_size *size = &bounds.size;
        size->text_bytes = (int32_t)min_i64(size->text_bytes, halving->ceiling.text_bytes);
        size->cards = (int32_t)min_i64(size->cards, halving->ceiling.cards);
        size->body_bytes = (int32_t)min_i64(size->body_bytes, halving->ceiling.body_bytes);
    }
    return bounds;
}

void halving_prepare(const struct core *core, struct attempt *attempt)
{
    struct call *call = call_of(attempt->call);
    if (call->merge_kind != MERGE_MESSAGE)
        return;
    const struct halving *halving = halving_of(core, call);
    const bool follows_500s = is_part(halving, call) && halving->drew_500s;
    if (call_member_count(call))
        attempt->cargo = follows_500s ? CARGO_PART : CARGO_MESSAGE;
    else if (follows_500s && !engine_is_suspect(&call->engine))
        call->engine.http_500 = SUSPECT_AFTER_500S - 1;
}

static int64_t last_member_id(const struct call *call)
{
    const size_t members = call_member_count(call);
    return (members ? call->activity->members.items[members - 1] : call)->engine.id;
}

static void halve(struct core *core, struct call *call, bool drew_500s)
{
    struct halving *halving = halving_of(core, call);
    if (!halving) {
        halving = mem_zeroed(sizeof *halving);
        halving->key = key_of(call);
        map_put(&core->halvings, &halving->key, sizeof halving->key, halving);
    }
    if (!is_part(halving, call) || last_member_id(call) > halving->last_id) {
        halving->last_id = last_member_id(call);
        halving->any_delivered = halving->call_at_fault = false;
    }
    halving->drew_500s = drew_500s;
    halving->max_members = ((int64_t)call_member_count(call) + 2) / 2;
    halving->rejected = call->activity->size;
    halving->passed = (struct message_size){0};
    halving->forget_us = core_now(core).us + SIZE_MEMORY_US;
    call->engine.retries = 0;
}

static struct message_size larger_of(struct message_size a, struct message_size b)
{
    return (struct message_size){(int32_t)max_i64(a.text_bytes, b.text_bytes),
                                 (int32_t)max_i64(a.cards, b.cards),
                                 (int32_t)max_i64(a.body_bytes, b.body_bytes)};
}

static void note_delivered_part(struct halving *halving, const struct call *call)
{
    halving->any_delivered = true;
    if (call_member_count(call))
        halving->passed = larger_of(halving->passed, call->activity->size);
    if (halving->call_at_fault) {
        halving->max_members = min_i64(2 * halving->max_members, MAX_MERGED_MESSAGES);
    } else if (last_member_id(call) == halving->last_id && !halving->drew_500s &&
               halving->rejected.body_bytes) {
        const struct message_size rejected = halving->rejected;
        halving->has_ceiling = true;
        const struct message_size half = {rejected.text_bytes / 2, (rejected.cards + 1) / 2,
                                          rejected.body_bytes / 2};
        /* Half the members may need far more than half the bytes: each part has a whole heading,
         * and the whole of a folded text. */
        halving->ceiling = larger_of(half, halving->passed);
    }
}

bool halving_note_reply(struct core *core, struct call *call, const struct reply *reply,
                        enum end_reason end_reason)
{
    if (call->merge_kind != MERGE_MESSAGE)
        return false;
    struct halving *halving = halving_of(core, call);
    const bool follows_500s = is_part(halving, call) && halving->drew_500s;
    /* Without a requestId, the operator has chosen a loss over a double. */
    const bool keeps_drawing_500s =
        reply->status == 500 && end_reason != END_UNKNOWN &&
        (follows_500s || engine_is_suspect(&call->engine) || end_reason == END_EXHAUSTED);
    /* A message in doubt is halved too: a rejection of its body proves that it was never posted. */
    const bool is_at_fault = keeps_drawing_500s || reply_blames_message(reply);
    if (is_at_fault && call_member_count(call)) {
        halve(core, call, keeps_drawing_500s);
        return true;
    }
    if (!is_part(halving, call))
        return false;
    if (is_at_fault) {
        /* The next call may be as bad, so the parts start small again. */
        halving->call_at_fault = true;
        halving->max_members = 1;
        if (halving->any_delivered && end_reason == END_NONE)
            engine_set_aside(core->engine, &call->engine, core_now(core).us);
    } else if (end_reason == END_DELIVERED) {
        note_delivered_part(halving, call);
    }
    return false;
}

void halving_sweep(struct core *core)
{
    const int64_t now_us = core_now(core).us;
    struct halving *halving;
    MAP_EACH (halving, &core->halvings) {
        if (halving->forget_us <= now_us) {
            map_remove(&core->halvings, &halving->key, sizeof halving->key);
            free(halving);
        }
    }
}
