#include "core/merging.h"

#include "call/sender.h"
#include "core/halving.h"
#include "message/merge.h"

#include <stdlib.h>

enum {
    /* Replies can all come at once, and a new call's receipt waits while their ends are written. */
    MAX_FLYING_CALLS = 20000,
};

/* A space in which merging has begun. */
struct storm {
    struct target space;
    int64_t merges_until_us;
    int64_t mixes_until_us; /* until then, a message may have several senders */
};

static int64_t merge_after_ms(const struct core *core, const struct call *call)
{
    if (engine_coverage(core->engine, CONTROL_MERGE, &call->engine) != COVERED_NOT)
        return 0;
    const int64_t after_ms = config_at(core->setup.config, call_place(call)).merge_after_ms;
    /* A throttled sender's turn carries all that it has posted since its last turn. */
    const bool is_throttled =
        engine_coverage(core->engine, CONTROL_THROTTLE, &call->engine) == COVERED_AS_SENDER;
    return is_throttled && after_ms != NEVER ? 0 : after_ms;
}

bool merging_is_on(const struct core *core, const struct call *call)
{
    return call->merge_kind != MERGE_NEVER && merge_after_ms(core, call) != NEVER;
}

/* Begins or prolongs the storm in the call's space. NULL if the call is to go alone. */
static const struct storm *follow_storm(struct core *core, const struct call *call)
{
    const int64_t now_us = core_now(core).us, after_us = merge_after_ms(core, call) * US_PER_MS;
    const struct space_load load = engine_space_load(core->engine, &call->engine, now_us);
    if (!load.calls)
        return NULL;
    const struct target space = place_target(call_place(call));
    struct storm *storm = map_get_text(&core->storms, space.name);
    const bool has_begun = storm && now_us < storm->merges_until_us;
    if (!has_begun && now_us - call->engine.queued_us < after_us && load.clear_us < after_us)
        return NULL;
    if (!storm) {
        storm = mem_copy(&(struct storm){space, now_us, now_us}, sizeof *storm);
        map_put_text(&core->storms, space.name, storm);
    }
    storm->merges_until_us = max_i64(storm->merges_until_us, now_us + after_us);
    const int64_t slow_us = max_i64(after_us, (int64_t)SLOW_ROUND_MS * US_PER_MS);
    if (load.round_us >= slow_us)
        storm->mixes_until_us = now_us + slow_us;
    return storm;
}

void merging_sweep(struct core *core)
{
    const int64_t now_us = core_now(core).us;
    struct storm *storm;
    MAP_EACH (storm, &core->storms) {
        if (max_i64(storm->merges_until_us, storm->mixes_until_us) <= now_us) {
            map_remove(&core->storms, storm->space.name, strlen(storm->space.name));
            free(storm);
        }
    }
}

void merging_join(struct core *core, struct call *carrier, struct call *member)
{
    call_move(member, CALL_MERGED);
    engine_set_carrier(core->engine, &member->engine, &carrier->engine, core_now(core).us);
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
           call->state == CALL_WAITING && !call_member_count(call);
}

struct search_for_members {
    const struct call *first;
    int64_t last_id;
};

static enum fellowship judge_member(void *context, const struct engine_call *candidate)
{
    const struct search_for_members *search = context;
    const struct call *call = call_of(candidate), *first = search->first;
    if (candidate->id > search->last_id)
        return FELLOW_BARS;
    if (can_merge(call))
        return call->group == first->group ? FELLOW_RIDES : FELLOW_PASSED;
    return call->credential == first->credential ? FELLOW_BARS : FELLOW_PASSED;
}

static void gather_messages(struct core *core, struct call *first, bool across_senders)
{
    const struct message_bounds bounds = halving_bounds(core, first);
    const int64_t max_count = min_i64(bounds.members, MAX_FLYING_CALLS - core->flying_calls);
    if (max_count < 2)
        return;
    struct search_for_members search = {first, bounds.last_id};
    const struct rider_search riders = {&first->engine, across_senders, judge_member, &search};
    struct engine_call *calls[MAX_MERGED_MESSAGES] = {&first->engine};
    size_t count = 1 + engine_find_riders(core->engine, &riders, calls + 1, (size_t)max_count - 1);

    int64_t ids[MAX_MERGED_MESSAGES];
    for (size_t i = 0; i < count; i++)
        ids[i] = calls[i]->id;
    if (count > 1)
        count = core->setup.driver->fit(core->setup.context, ids, count, bounds.size,
                                        &call_activity(core, first)->size);
    for (size_t i = 0; count > 1 && i < count; i++) {
        if (i > 0)
            merging_join(core, first, call_of(calls[i]));
        record_merge(core, call_of(calls[i]), first->engine.id);
    }
}

static bool replaces(const struct call *later, const struct call *edit)
{
    return later && later->merge_kind == MERGE_EDIT && later->group == edit->group &&
           !engine_is_suspect(&later->engine);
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

struct call *merging_gather(struct core *core, struct attempt *attempt)
{
    struct call *call = call_of(attempt->call);
    const struct storm *storm = merging_is_on(core, call) ? follow_storm(core, call) : NULL;
    if (storm && call->merge_kind == MERGE_EDIT)
        return gather_edits(core, call, attempt);
    /* After a crash, a message that went unrecorded would be merged differently, and show twice. */
    if (storm && can_merge(call) && !core->recording_fails)
        gather_messages(core, call, core_now(core).us < storm->mixes_until_us);
    return call;
}

bool merging_must_stay(const struct call *carrier)
{
    bool stays = carrier->merge_kind == MERGE_MESSAGE && carrier->doubt != DOUBT_NONE &&
                 carrier->pending_end == END_NONE;
    for (size_t i = 0; stays && i < call_member_count(carrier); i++)
        stays = carrier->activity->members.items[i]->pending_end == END_NONE;
    return stays;
}

void merging_release(struct core *core, struct call *carrier)
{
    const size_t count = call_member_count(carrier);
    if (!count)
        return;
    struct call **members = carrier->activity->members.items;
    if (carrier->merge_kind == MERGE_MESSAGE) {
        for (size_t i = 0; i <= count; i++)
            record_merge(core, i < count ? members[i] : carrier, 0);
        carrier->doubt = DOUBT_NONE;
        carrier->engine.http_500 = 0;
        call_record_progress(core, carrier, call_progress(carrier), NULL, DURABLE_LATER);
    }
    carrier->activity->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        engine_set_carrier(core->engine, &members[i]->engine, NULL, core_now(core).us);
        call_wait_again(core, members[i]);
    }
}
