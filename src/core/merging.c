#include "core/merging.h"

#include <stdlib.h>

/* For this long after Google has rejected a message for its size, later ones stay smaller. */
#define SIZE_MEMORY_US ((int64_t)MS_PER_HOUR * US_PER_MS)

enum {
    /* Each half of a message needs a whole heading. */
    HALF_HEADING_BYTES = 32,
};

/* What a rejected merged message has shown about one group. */
struct halving {
    struct halving_key {
        struct place place;
        uint32_t group;
    } key;
    int64_t last_id;    /* of that message's members; 0 once all of them have gone */
    size_t max_members; /* until then */
    bool found_guilty;  /* one was rejected by itself, so size was not the cause */
    struct message_size rejected;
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
    if (!map_count(&core->halvings))
        return NULL;
    const struct halving_key key = key_of(call);
    return map_get(&core->halvings, &key, sizeof key);
}

static int64_t merge_after_ms(const struct core *core, const struct call *call)
{
    const struct place *place = call_place(call);
    return engine_is_under(core->engine, CONTROL_MERGE, place)
               ? 0
               : config_at(core->setup.config, place).merge_after_ms;
}

bool merging_is_on(const struct core *core, const struct call *call)
{
    return call->merge_kind != MERGE_NEVER && merge_after_ms(core, call) != NEVER;
}

void merging_join(struct core *core, struct call *carrier, struct call *member)
{
    call_move(member, CALL_MERGED);
    call_activity(core, member)->carrier = carrier;
    *ARRAY_PUSH(&call_activity(core, carrier)->members) = member;
}

static void record_merge(struct core *core, const struct call *call, int64_t merged_into)
{
    call_record(
        core, call,
        &(struct change){.kind = CHANGE_MERGE, .continues = true, .merged_into = merged_into});
}

static bool can_merge(const struct call *call)
{
    return call->merge_kind == MERGE_MESSAGE && call->engine.queued && call->doubt == DOUBT_NONE &&
           !call_member_count(call);
}

struct doubting {
    struct core *core;
    unrecorded_counter *count;
    void *context;
};

/* From `call` on, or NULL. */
static struct engine_call *first_mergeable(struct engine_call *call)
{
    while (call && !can_merge(call_of(call)))
        call = call->next;
    return call;
}

static bool doubt_from(void *context, struct engine_call *first)
{
    const struct doubting *doubting = context;
    struct engine_call *next = first_mergeable(first);
    int64_t left = next ? doubting->count(doubting->context, engine_place(next), next->quotas) : 0;
    for (; next && left > 0; next = first_mergeable(next->next), left--) {
        struct call *call = call_of(next);
        call->doubt = DOUBT_UNDER_ID;
        call_record(
            doubting->core, call,
            &(struct change){.kind = CHANGE_PROGRESS, .progress.counts = call_progress(call)});
    }
    return true;
}

void core_doubt_unrecorded(struct core *core, unrecorded_counter *count, void *context)
{
    engine_each_first(core->engine, doubt_from, &(struct doubting){core, count, context});
}

static struct message_size size_limits(const struct core *core, const struct halving *halving)
{
    const struct config *config = core->setup.config;
    struct message_size limits = {(int32_t)config->merge.max_text_bytes,
                                  (int32_t)config->merge.max_cards, MAX_MESSAGE_BYTES};
    if (halving && halving->has_ceiling) {
        limits.text_bytes = (int32_t)min_i64(limits.text_bytes, halving->ceiling.text_bytes);
        limits.cards = (int32_t)min_i64(limits.cards, halving->ceiling.cards);
        limits.body_bytes = (int32_t)min_i64(limits.body_bytes, halving->ceiling.body_bytes);
    }
    return limits;
}

static void gather_messages(struct core *core, struct call *first)
{
    const struct halving *halving = halving_of(core, first);
    const bool is_part = halving && first->engine.id <= halving->last_id;
    const size_t max_count = is_part ? halving->max_members : MAX_LOOK_AHEAD;
    const int64_t last_id = is_part ? halving->last_id : NEVER;

    struct call *calls[MAX_LOOK_AHEAD] = {first};
    int64_t ids[MAX_LOOK_AHEAD] = {first->engine.id};
    size_t count = 1;
    struct call *call = call_of(engine_first_beside(&first->engine));
    for (int32_t looked = 1; call && looked < MAX_LOOK_AHEAD && count < max_count;
         call = call_of(call->engine.next), looked++) {
        if (call->engine.id < first->engine.id)
            continue;
        if (call->engine.id > last_id ||
            (!can_merge(call) && call->credential == first->credential))
            break;
        if (can_merge(call) && call->group == first->group) {
            calls[count] = call;
            ids[count++] = call->engine.id;
        }
    }
    if (count > 1)
        count = core->setup.driver->fit(core->setup.context, ids, count, size_limits(core, halving),
                                        &call_activity(core, first)->size);
    if (count < 2)
        return;

    const int64_t now_us = core_now(core).us;
    record_merge(core, first, ids[0]);
    for (size_t i = 1; i < count; i++) {
        engine_remove(core->engine, &calls[i]->engine, now_us);
        merging_join(core, first, calls[i]);
        record_merge(core, calls[i], ids[0]);
    }
}

static bool replaces(const struct call *later, const struct call *edit)
{
    return later && later->merge_kind == MERGE_EDIT && later->group == edit->group &&
           later->engine.id > edit->engine.id && !engine_is_suspect(&later->engine);
}

/* Nothing is recorded until the last edit is delivered: a crash only makes them all go again. */
static struct call *gather_edits(struct core *core, struct call *edit, struct attempt *attempt)
{
    const int64_t now_us = core_now(core).us;
    struct call *replaced[MAX_LOOK_AHEAD];
    size_t count = 0;
    for (struct call *later;
         count < MAX_LOOK_AHEAD &&
         replaces(later = call_of(engine_next_on_message(&edit->engine)), edit);) {
        engine_substitute(core->engine, attempt, &later->engine, now_us);
        replaced[count++] = edit;
        edit = later;
    }
    for (size_t i = 0; i < count; i++)
        merging_join(core, edit, replaced[i]);
    return edit;
}

struct call *merging_gather(struct core *core, struct call *call, struct attempt *attempt)
{
    if ((core_now(core).us - call->engine.queued_us) / US_PER_MS < merge_after_ms(core, call))
        return call;
    if (call->merge_kind == MERGE_EDIT)
        return gather_edits(core, call, attempt);
    if (can_merge(call))
        gather_messages(core, call);
    return call;
}

void merging_release(struct core *core, struct call *carrier)
{
    const size_t count = call_member_count(carrier);
    const bool is_recorded = count && carrier->merge_kind == MERGE_MESSAGE;
    if (!count)
        return;
    struct call **members = carrier->activity->members.items;
    for (size_t i = 0; is_recorded && i <= count; i++)
        record_merge(core, i < count ? members[i] : carrier, 0);

    carrier->activity->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        engine_put_back(core->engine, &members[i]->engine, &carrier->engine, core_now(core).us);
        members[i]->activity->carrier = NULL;
        call_wait_again(core, members[i]);
    }
}

static void begin_halving(struct core *core, const struct call *call, int64_t last_id)
{
    struct halving *halving = halving_of(core, call);
    if (!halving) {
        halving = mem_zeroed(sizeof *halving);
        halving->key = key_of(call);
        map_put(&core->halvings, &halving->key, sizeof halving->key, halving);
    }
    if (call->engine.id > halving->last_id) {
        halving->last_id = last_id;
        halving->found_guilty = false;
    }
    halving->max_members = (call_member_count(call) + 2) / 2;
    halving->rejected = call->activity->size;
    halving->forget_us = core_now(core).us + SIZE_MEMORY_US;
}

bool merging_should_halve(struct core *core, const struct call *call, const struct reply *reply)
{
    if (call->merge_kind != MERGE_MESSAGE)
        return false;
    const size_t members = call_member_count(call);
    const int64_t last_id =
        (members ? call->activity->members.items[members - 1] : call)->engine.id;
    const bool is_unfit = reply_blames_message(reply);
    const bool delivered = reply->verdict == VERDICT_DELIVERED;
    if (is_unfit && members && call->doubt == DOUBT_NONE) {
        begin_halving(core, call, last_id);
        return true;
    }

    struct halving *halving = halving_of(core, call);
    if (!halving || call->engine.id > halving->last_id)
        return false;
    if (is_unfit) {
        /* The next may be as bad, so the parts start small again. */
        halving->found_guilty = true;
        halving->max_members = 1;
    } else if (delivered && halving->found_guilty) {
        halving->max_members = (size_t)min_i64(2 * (int64_t)halving->max_members, MAX_LOOK_AHEAD);
    } else if (delivered && last_id == halving->last_id) {
        const struct message_size rejected = halving->rejected;
        halving->has_ceiling = true;
        halving->ceiling = (struct message_size){rejected.text_bytes / 2 + HALF_HEADING_BYTES,
                                                 (rejected.cards + 1) / 2,
                                                 rejected.body_bytes / 2 + HALF_HEADING_BYTES};
    }
    return false;
}

void merging_sweep(struct core *core)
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
