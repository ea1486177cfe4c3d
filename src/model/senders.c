#include "model/senders.h"

#include "model/control_effect.h"
#include "store/traffic.h"

#include <math.h>
#include <stdlib.h>

enum {
    PACED_AFTER_MS = 2000,
};

/* The senders of one row, while their calls are added up. */
struct sender_counting {
    const struct row *row;
    struct map by_id;
    struct map held_spaces; /* the rows that more than a quota holds, by their subjects' ids */
};

static bool is_of_row(const struct sender_call *call, const struct row *row)
{
    const int64_t id = row->subject.id;
    return target_kind(&row->subject.target) == TARGET_ALL ||
           (id && (call->project_id == id || call->space_id == id));
}

/* Turns weights into whole calls. A sample is scaled to the row's own count, which is exact. */
struct scale {
    double factor, carried;
};

static struct scale scale_of(const struct sender_calls *calls, const struct row *row, int64_t total)
{
    double sum = 0;
    for (size_t i = 0; calls->sampled && i < calls->list.count; i++)
        sum += is_of_row(&calls->list.items[i], row) ? calls->list.items[i].weight : 0;
    return (struct scale){sum > 0 ? (double)total / sum : 1, 0};
}

static int64_t scale_next(struct scale *scale, const struct sender_call *call)
{
    scale->carried += call->weight * scale->factor;
    const int64_t count = llround(scale->carried);
    scale->carried -= (double)count;
    return max_i64(count, 0);
}

/* NULL for a call of another row. */
static struct sender_row *sender_of(struct sender_counting *counting,
                                    const struct sender_call *call)
{
    if (!is_of_row(call, counting->row))
        return NULL;
    struct sender_row *sender = map_get(&counting->by_id, &call->sender_id, sizeof call->sender_id);
    if (!sender) {
        sender =
            mem_copy(&(struct sender_row){call->sender_id, .oldest_ms = NEVER}, sizeof *sender);
        map_put(&counting->by_id, &sender->id, sizeof sender->id, sender);
    }
    return sender;
}

static void find_held_spaces(struct sender_counting *counting, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->spaces.list.count; i++) {
        struct row *space = &snapshot->spaces.list.items[i];
        if (space->state > STATE_PACED && space->calls[OUTCOME_WAITING])
            map_put(&counting->held_spaces, &space->subject.id, sizeof space->subject.id, space);
    }
}

static void count_waiting(struct sender_counting *counting, const struct sender_calls *calls)
{
    struct scale scale = scale_of(calls, counting->row, counting->row->calls[OUTCOME_WAITING]);
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct sender_call *call = &calls->list.items[i];
        struct sender_row *sender = sender_of(counting, call);
        const int64_t count = sender ? scale_next(&scale, call) : 0;
        if (!count)
            continue;
        sender->waiting += count;
        sender->urgent_waiting += call->flagged ? count : 0;
        if (call->at_ms < sender->oldest_ms) {
            const struct row *space =
                map_get(&counting->held_spaces, &call->space_id, sizeof call->space_id);
            sender->oldest_ms = call->at_ms;
            sender->space_state = space ? space->state : STATE_IDLE;
        }
    }
}

static void count_offered(struct sender_counting *counting, const struct sender_calls *calls)
{
    struct scale scale = scale_of(calls, counting->row, counting->row->offered_per_min);
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct sender_call *call = &calls->list.items[i];
        struct sender_row *sender = sender_of(counting, call);
        if (!sender)
            continue;
        const int64_t count = scale_next(&scale, call);
        sender->offered_per_min += count;
        sender->muted_per_min += call->flagged ? count : 0;
    }
}

static void count_sent(struct sender_counting *counting, const struct sender_calls *calls,
                       int64_t from_ms)
{
    struct scale scale = scale_of(calls, counting->row, counting->row->attempts_per_min);
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct sender_call *call = &calls->list.items[i];
        struct sender_row *sender = sender_of(counting, call);
        if (!sender)
            continue;
        const int64_t count = scale_next(&scale, call), limited = call->flagged ? count : 0;
        const int64_t step = (call->at_ms - from_ms - 1) * SENDER_STEPS / MS_PER_MINUTE;
        sender->attempts_per_min += count;
        sender->http_429_per_min += limited;
        sender->steps[step].attempts += (int32_t)count;
        sender->steps[step].http_429 += (int32_t)limited;
    }
}

/* The census ends where the snapshot's rows do, at a sampling instant. */
static int64_t end_ms_of(const struct snapshot *snapshot)
{
    return snapshot_minute_from_ms(snapshot) + MS_PER_MINUTE;
}

static void read_waiting(struct store *store, const struct snapshot *snapshot,
                         struct census *census)
{
    if (!census->has_waiting && snapshot->totals.calls[OUTCOME_WAITING])
        sender_calls_waiting(store, snapshot->totals.lane_status.oldest_ms, end_ms_of(snapshot),
                             &census->waiting);
    census->has_waiting = true;
}

static void read_minute(struct store *store, const struct snapshot *snapshot, struct census *census)
{
    if (census->has_minute)
        return;
    const int64_t from_ms = snapshot_minute_from_ms(snapshot);
    sender_calls_offered(store, from_ms, end_ms_of(snapshot), &census->offered);
    sender_calls_sent(store, from_ms, end_ms_of(snapshot), &census->sent);
    census->has_minute = true;
}

static struct phrase name_of(struct store *store, int64_t sender_id)
{
    char *text = traffic_sender_name(store, sender_id);
    const struct phrase name = phrase_of("%s", text);
    free(text);
    return name;
}

bool sender_is_known(const char *name)
{
    return *name && strcmp(name, "(others)") != 0;
}

bool control_aims_at(const struct control *control, const struct target *target, const char *sender)
{
    return control->sender.text[0] && control_may_bear_on(control, target) &&
           sender_filter_matches(&control->sender, sender);
}

/* A mute of every text goes before a pattern's, then the sender's own before one on everyone. */
static void find_controls(const struct snapshot *snapshot, const struct row *row,
                          struct sender_row *sender)
{
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        const struct control **found = &sender->controls[control->action];
        const bool is_on_everyone =
            !control->sender.text[0] && row_is_within(row, &control->target);
        if (!is_on_everyone && !control_aims_at(control, &row->subject.target, sender->name.text))
            continue;
        if (!*found || ((*found)->has_pattern == control->has_pattern ? !is_on_everyone
                                                                      : (*found)->has_pattern))
            *found = control;
    }
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct sender_row *a = *(struct sender_row *const *)left,
                            *b = *(struct sender_row *const *)right;
    const int64_t busier = b->waiting + b->offered_per_min - a->waiting - a->offered_per_min;
    const int64_t later = busier ? busier : a->id - b->id;
    return (later > 0) - (later < 0);
}

static void add_if_wanted(const struct snapshot *snapshot, const struct row *row,
                          const struct senders_query *query, struct sender_row *sender,
                          struct senders *senders)
{
    find_controls(snapshot, row, sender);
    if (!strcasestr(sender->name.text, query->filter) &&
        strcasecmp(sender_state_word(snapshot, sender), query->filter) != 0)
        return;
    if (senders->list.count < query->max_count)
        *ARRAY_PUSH(&senders->list) = *sender;
    else
        senders->cut = true;
}

static bool lists_sender_of(const struct senders *senders, const struct control *control)
{
    for (size_t i = 0; i < senders->list.count; i++)
        if (sender_filter_matches(&control->sender, senders->list.items[i].name.text))
            return true;
    return false;
}

/* A sender that a control has silenced stays listed, so that the control can be lifted. */
static void add_controlled(const struct snapshot *snapshot, const struct row *row,
                           const struct senders_query *query, struct senders *senders)
{
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        struct sender_row sender = {.name = phrase_of("%s", control->sender.text),
                                    .oldest_ms = NEVER};
        const bool is_in_target =
            target_kind(&query->target) == TARGET_ALL || row_is_within(row, &control->target);
        if (sender.name.text[0] && is_in_target && !lists_sender_of(senders, control))
            add_if_wanted(snapshot, row, query, &sender, senders);
    }
}

void senders_read(struct model *model, const struct snapshot *snapshot, struct census *census,
                  const struct senders_query *query, struct senders *senders)
{
    struct store *store = model_store(model);
    read_waiting(store, snapshot, census);
    read_minute(store, snapshot, census);
    const struct row row = snapshot_row_of(model, snapshot, &query->target);
    struct sender_counting counting = {.row = &row};
    find_held_spaces(&counting, snapshot);
    count_waiting(&counting, &census->waiting);
    map_clear(&counting.held_spaces, NULL);
    count_offered(&counting, &census->offered);
    count_sent(&counting, &census->sent, snapshot_minute_from_ms(snapshot));

    ARRAY(struct sender_row *) ranked = {0};
    struct sender_row *sender;
    MAP_EACH (sender, &counting.by_id)
        *ARRAY_PUSH(&ranked) = sender;
    if (ranked.count)
        qsort((void *)ranked.items, ranked.count, sizeof(struct sender_row *),
              compare_busiest_first);
    senders->list.count = 0;
    senders->cut = false;
    senders->estimated = census->waiting.sampled || census->offered.sampled || census->sent.sampled;
    for (size_t i = 0; i < ranked.count && !senders->cut; i++) {
        ranked.items[i]->name = name_of(store, ranked.items[i]->id);
        add_if_wanted(snapshot, &row, query, ranked.items[i], senders);
    }
    add_controlled(snapshot, &row, query, senders);
    free((void *)ranked.items);
    map_clear(&counting.by_id, free);
}

struct backlog_share senders_main_share(struct model *model, const struct snapshot *snapshot,
                                        struct census *census, const struct row *row)
{
    struct backlog_share share = {{""}, 0};
    const int64_t waiting = row->calls[OUTCOME_WAITING];
    if (!row->backlogged || waiting <= MAX_QUIET_CALLS)
        return share;
    read_waiting(model_store(model), snapshot, census);
    struct sender_counting counting = {.row = row};
    count_waiting(&counting, &census->waiting);
    const struct sender_row *sender;
    MAP_EACH (sender, &counting.by_id) {
        if (2 * sender->waiting > waiting)
            share = (struct backlog_share){name_of(model_store(model), sender->id),
                                           (int)min_i64(100 * sender->waiting / waiting, 100)};
    }
    map_clear(&counting.by_id, free);
    return sender_is_known(share.sender.text) ? share : (struct backlog_share){{""}, 0};
}

const struct control *sender_control(const struct sender_row *sender)
{
    for (enum control_action action = 0; action < CONTROL_ACTION_COUNT; action++)
        if (sender->controls[action])
            return sender->controls[action];
    return NULL;
}

const char *sender_state_word(const struct snapshot *snapshot, const struct sender_row *sender)
{
    const struct control *control = sender_control(sender);
    if (control && control->action != CONTROL_MERGE && !control->has_pattern)
        return control_state_name(control->action);
    if (sender->waiting && snapshot->gap)
        return "stalled";
    if (sender->space_state > STATE_PACED)
        return sender->space_state == STATE_BACKOFF ? row_state_name(STATE_BACKOFF) : "held";
    if (sender->waiting && snapshot->at_ms - sender->oldest_ms >= PACED_AFTER_MS)
        return row_state_name(STATE_PACED);
    const bool is_active = sender->waiting || sender->steps[SENDER_STEPS - 1].attempts;
    return row_state_name(is_active ? STATE_SENDING : STATE_IDLE);
}

void census_clear(struct census *census)
{
    free(census->waiting.list.items);
    free(census->offered.list.items);
    free(census->sent.list.items);
    *census = (struct census){0};
}
