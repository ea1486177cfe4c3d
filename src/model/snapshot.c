#include "model/snapshot.h"

#include "base/timestamp.h"
#include "model/quota_use.h"
#include "store/activity.h"

#include <stdlib.h>

enum {
    IDLE_AFTER_MS = 5000,
    BACKLOG_AFTER_MS = 2000,
    BACKLOG_FROM_CALLS = 10,
    CLOCK_SKEW_MS = 5000,
    LISTED_FOR_MS = MS_PER_HOUR,
};

struct taking {
    struct model *model;
    struct snapshot *snapshot;
    struct map controlled; /* targets with a control and, so far, no row */
};

/* Of two that overlap, the later to begin holds. */
static const struct control *control_over(const struct snapshot *snapshot,
                                          enum control_action action, const struct target *target)
{
    const struct control *own = snapshot_control(snapshot, action, target);
    return own ? own : snapshot_control(snapshot, action, &snapshot->totals.subject.target);
}

static enum row_state state_of(const struct snapshot *snapshot, const struct row *row)
{
    const struct lane_status *lane_status = &row->lane_status;
    /* A space shows its project's control, but a paused space or sender pauses nothing wider. */
    const bool is_space = target_kind(&row->subject.target) == TARGET_SPACE;
    const enum hold_kind inherited =
        is_space && !lane_status->hold.of_sender ? lane_status->hold.kind : HOLD_NONE;
    if (row->pause || inherited == HOLD_PAUSE)
        return STATE_PAUSED;
    if (lane_status->backoff_number)
        return STATE_BACKOFF;
    const bool held_by_other = inherited == HOLD_THROTTLE &&
                               !target_equals(&lane_status->hold.owner, &row->subject.target);
    if (held_by_other || (row->throttle && !row_throttle_excess(snapshot, row).text[0]))
        return STATE_THROTTLED;
    if (row->calls[OUTCOME_WAITING])
        return lane_status->hold.kind == HOLD_NONE ? STATE_SENDING : STATE_PACED;
    return row->attempts_per_min && snapshot->at_ms - row->changed_ms < IDLE_AFTER_MS
               ? STATE_SENDING
               : STATE_IDLE;
}

static bool has_control(const struct snapshot *snapshot, enum control_action action,
                        const struct target *target, bool of_sender)
{
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        const struct control *control = &snapshot->controls.list.items[i];
        if (control->action == action && (control->sender.text[0] != '\0') == of_sender &&
            (!target || target_equals(&control->target, target)))
            return true;
    }
    return false;
}

/* A lane status is only as fresh as the gateway that recorded it, and controls change without one.
 */
static struct lane_status lane_status_then(const struct snapshot *snapshot,
                                           const struct tally *tally)
{
    struct lane_status lane_status = tally->lane_status;
    struct hold *hold = &lane_status.hold;
    if (!snapshot->running && lane_status.backoff_until_ms <= snapshot->at_ms) {
        lane_status.backoff_until_ms = 0;
        lane_status.backoff_number = 0;
    }
    if (!tally->calls[OUTCOME_WAITING] ||
        (hold->kind == HOLD_PAUSE &&
         !has_control(snapshot, CONTROL_PAUSE, &hold->owner, hold->of_sender)) ||
        (hold->kind == HOLD_THROTTLE &&
         !has_control(snapshot, CONTROL_THROTTLE, &hold->owner, hold->of_sender)))
        *hold = (struct hold){0};
    /* A command can drop calls while no gateway surveys the lanes. */
    lane_status.urgent_waiting = min_i64(lane_status.urgent_waiting, tally->calls[OUTCOME_WAITING]);
    return lane_status;
}

/* The minute runs between sampling instants, so that it is as long as it claims to be. */
int64_t snapshot_minute_from_ms(const struct snapshot *snapshot)
{
    return snapshot->at_ms - snapshot->at_ms % SAMPLE_STEP_MS - MS_PER_MINUTE;
}

static void add_rates(const struct taking *taking, struct row *row, const struct tally *tally)
{
    const int64_t from_ms = snapshot_minute_from_ms(taking->snapshot);
    if (tally->at_ms <= from_ms)
        return;
    struct tally before;
    tally_at(model_store(taking->model), &row->subject, from_ms, &before);
    row->attempts_per_min = tally->attempts - before.attempts;
    row->offered_per_min = row->accepted - tally_accepted(&before);
    row->delivered_per_min = tally->calls[OUTCOME_DELIVERED] - before.calls[OUTCOME_DELIVERED];
    row->failed_per_min = tally->calls[OUTCOME_FAILED] - before.calls[OUTCOME_FAILED];
    row->muted_per_min = tally->muted - before.muted;
    row->http_429_per_min = tally->http_429 - before.http_429;
}

static struct row row_of_counts(const struct subject *subject, const struct tally *tally)
{
    struct row row = {
        .subject = *subject,
        .accepted = tally_accepted(tally),
        .merged = tally->merged,
        .muted = tally->muted,
        .attempts = tally->attempts,
        .http_429 = tally->http_429,
        .charged = tally->charged,
    };
    memcpy(row.calls, tally->calls, sizeof row.calls);
    return row;
}

static bool merges_by_setting(const struct snapshot *snapshot, const struct target *target)
{
    struct place place = {"", ""};
    text_copy(target_kind(target) == TARGET_SPACE ? place.space : place.project, NAME_SIZE,
              target_bare_name(target));
    return config_at(snapshot->config, &place).merge_after_ms != NEVER;
}

static void add_row(void *context, const struct subject *subject, const struct tally *tally)
{
    struct taking *taking = context;
    struct snapshot *snapshot = taking->snapshot;
    const char *name = subject->target.name;
    const enum target_kind kind = target_kind(&subject->target);
    if (map_get_text(&taking->controlled, name))
        map_remove(&taking->controlled, name, strlen(name));
    else if (kind != TARGET_ALL && !tally->calls[OUTCOME_WAITING] &&
             tally->at_ms <= snapshot->at_ms - LISTED_FOR_MS)
        return;

    struct row row = row_of_counts(subject, tally);
    row.label = model_label(taking->model, snapshot->config, &subject->target);
    row.needs_prefix =
        kind == TARGET_PROJECT &&
        model_name_is_taken(taking->model, snapshot->config, target_bare_name(&subject->target),
                            &(struct target){""});
    row.lane_status = lane_status_then(snapshot, tally);
    row.pause = control_over(snapshot, CONTROL_PAUSE, &subject->target);
    row.throttle = control_over(snapshot, CONTROL_THROTTLE, &subject->target);
    row.mute = control_over(snapshot, CONTROL_MUTE, &subject->target);
    row.merge = control_over(snapshot, CONTROL_MERGE, &subject->target);
    row.changed_ms = tally->at_ms;
    add_rates(taking, &row, tally);
    snapshot->merging |=
        row.calls[OUTCOME_WAITING] && (row.merge || merges_by_setting(snapshot, &subject->target) ||
                                       has_control(snapshot, CONTROL_MERGE, NULL, true));

    if (kind == TARGET_ALL)
        snapshot->totals = row;
    else
        *ARRAY_PUSH(kind == TARGET_SPACE ? &snapshot->spaces.list : &snapshot->projects.list) = row;
}

/* The spaces, the projects, then the totals. */
static struct row *nth_row(struct snapshot *snapshot, size_t index)
{
    const size_t spaces = snapshot->spaces.list.count;
    return index < spaces ? &snapshot->spaces.list.items[index]
           : index < spaces + snapshot->projects.list.count
               ? &snapshot->projects.list.items[index - spaces]
               : &snapshot->totals;
}

static size_t count_rows(const struct snapshot *snapshot)
{
    return snapshot->spaces.list.count + snapshot->projects.list.count + 1;
}

static void count_failure(const struct snapshot *snapshot, struct row *row,
                          const struct latest_failure *failure)
{
    if (!row)
        return;
    const bool died = failure->end_reason != END_NONE;
    *(died ? &row->died_per_min : &row->faults_per_min) +=
        failure->at_ms > snapshot_minute_from_ms(snapshot);
    if (!died)
        row->faulted_ms = max_i64(row->faulted_ms, failure->at_ms);
}

/* One pass serves every row. In a wide storm, a search for each would cover the same ground. */
static void count_failures(struct model *model, struct snapshot *snapshot)
{
    latest_failures_read(model_store(model), snapshot_failure_from_ms(snapshot), snapshot->at_ms,
                         &snapshot->failures);
    struct map rows = {0};
    for (size_t i = 0; snapshot->failures.list.count && i + 1 < count_rows(snapshot); i++) {
        struct row *row = nth_row(snapshot, i);
        if (row->subject.id)
            map_put(&rows, &row->subject.id, sizeof row->subject.id, row);
    }
    for (size_t i = 0; i < snapshot->failures.list.count; i++) {
        const struct latest_failure *failure = &snapshot->failures.list.items[i];
        count_failure(snapshot, &snapshot->totals, failure);
        count_failure(snapshot, map_get(&rows, &failure->project_id, sizeof failure->project_id),
                      failure);
        count_failure(snapshot, map_get(&rows, &failure->space_id, sizeof failure->space_id),
                      failure);
    }
    map_clear(&rows, NULL);
}

static bool note_failure(void *failing, int64_t sent_ms, int64_t subject_id)
{
    struct row *row = map_get(failing, &subject_id, sizeof subject_id);
    if (row) {
        row->failed_ms = sent_ms;
        map_remove(failing, &subject_id, sizeof subject_id);
    }
    return map_count(failing) > 0;
}

/* Likewise in one pass. */
static void find_last_failures(struct model *model, struct snapshot *snapshot)
{
    struct map failing = {0};
    for (size_t i = 0; i + 1 < count_rows(snapshot); i++) {
        struct row *row = nth_row(snapshot, i);
        if (row->http_429_per_min || row->faults_per_min || row->lane_status.backoff_number)
            map_put(&failing, &row->subject.id, sizeof row->subject.id, row);
    }
    if (map_count(&failing)) {
        snapshot->totals.failed_ms = snapshot->at_ms;
        failed_subjects_each(model_store(model), snapshot_failure_from_ms(snapshot),
                             snapshot->at_ms, note_failure, &failing);
    }
    map_clear(&failing, NULL);
}

/* The first release recorded a space's backoff for its project and for all too. */
static void disown_backoff(const struct snapshot *snapshot, struct row *row)
{
    struct lane_status *own = &row->lane_status;
    for (size_t i = 0; own->backoff_number && i < snapshot->spaces.list.count; i++) {
        const struct lane_status *space = &snapshot->spaces.list.items[i].lane_status;
        if (space->backoff_until_ms == own->backoff_until_ms &&
            !hold_is_backoff_of(&space->hold, &row->subject.target)) {
            own->backoff_until_ms = 0;
            own->backoff_number = 0;
        }
    }
}

static void add_states(struct snapshot *snapshot)
{
    snapshot->backlogged_spaces = snapshot->spaces_with_several = 0;
    for (size_t i = 0; i < count_rows(snapshot); i++) {
        struct row *row = nth_row(snapshot, i);
        if (i >= snapshot->spaces.list.count &&
            !hold_is_backoff_of(&row->lane_status.hold, &row->subject.target))
            disown_backoff(snapshot, row);
        row->state = state_of(snapshot, row);
        row->backlogged =
            row->calls[OUTCOME_WAITING] &&
            (row->state > STATE_PACED ||
             (row->state == STATE_PACED && row->calls[OUTCOME_WAITING] >= BACKLOG_FROM_CALLS) ||
             snapshot->at_ms - row->lane_status.oldest_ms >= BACKLOG_AFTER_MS);
        if (i < snapshot->spaces.list.count) {
            snapshot->backlogged_spaces += row->backlogged;
            snapshot->spaces_with_several += row->calls[OUTCOME_WAITING] > 1;
        }
    }
}

static void add_rows(struct model *model, struct snapshot *snapshot)
{
    struct store *store = model_store(model);
    struct taking taking = {.model = model, .snapshot = snapshot};
    struct target all = target_of(TARGET_ALL, "");
    snapshot->totals = (struct row){.subject.target = all};
    snapshot->merging = false;
    snapshot->spaces.list.count = snapshot->projects.list.count = snapshot->quota_uses.count = 0;

    map_put_text(&taking.controlled, all.name, &all);
    for (size_t i = 0; i < snapshot->controls.list.count; i++) {
        struct target *target = &snapshot->controls.list.items[i].target;
        if (!map_get_text(&taking.controlled, target->name))
            map_put_text(&taking.controlled, target->name, target);
    }
    subjects_each(store, snapshot->at_ms - LISTED_FOR_MS, snapshot->at_ms, add_row, &taking);

    const struct target *target;
    MAP_EACH (target, &taking.controlled) {
        const struct subject subject = subject_find(store, target, NULL);
        struct tally tally;
        tally_at(store, &subject, snapshot->at_ms, &tally);
        add_row(&taking, &subject, &tally);
    }
}

static void add_controls(struct store *store, struct snapshot *snapshot)
{
    struct controls *controls = &snapshot->controls;
    controls_read_with_planned(store, snapshot->at_ms, snapshot->at_ms, controls);
    size_t begun = 0;
    snapshot->planned.list.count = 0;
    for (size_t i = 0; i < controls->list.count; i++) {
        if (controls->list.items[i].from_ms <= snapshot->at_ms)
            begun++;
        else
            *ARRAY_PUSH(&snapshot->planned.list) = controls->list.items[i];
    }
    controls->list.count = begun;
}

static bool was_running(const struct snapshot *snapshot)
{
    const struct run *run = &snapshot->run;
    if (snapshot->present.record.origin == ORIGIN_GATEWAY &&
        snapshot->at_ms >= snapshot->present.at_ms)
        return snapshot->present.running;
    return run->started_ms && snapshot->at_ms <= run->seen_ms - run->stopped;
}

static bool check_instant(const struct snapshot *snapshot, struct error *error)
{
    const struct present *present = &snapshot->present;
    const int64_t at_ms = snapshot->at_ms, from_ms = present->record.history_from_ms;
    if (at_ms < from_ms)
        return FAIL(error, "%s is before the start of the history, which is %s",
                    timestamp_utc(at_ms).text, timestamp_utc(from_ms).text);
    /* A finished history stays as it ended, but of a gateway's future nothing is known. */
    return present->record.origin != ORIGIN_GATEWAY || at_ms <= present->now_ms + CLOCK_SKEW_MS ||
           FAIL(error, "%s is in the future; it is now %s", timestamp_utc(at_ms).text,
                timestamp_utc(present->now_ms).text);
}

bool snapshot_skim(struct model *model, int64_t at_ms, struct snapshot *snapshot,
                   struct error *error)
{
    struct store *store = model_store(model);
    store_begin_read(store);
    snapshot->present = model_present(model);
    snapshot->at_ms = at_ms = at_ms == AT_LIVE ? snapshot->present.at_ms : at_ms;
    snapshot->run = run_at(store, at_ms);
    snapshot->running = was_running(snapshot);
    snapshot->gap =
        !snapshot->running && !snapshot->present.record.from_logs && at_ms > snapshot->run.seen_ms;
    snapshot->silent = snapshot->gap && snapshot->present.hung &&
                       snapshot->run.started_ms == run_at(store, NEVER).started_ms;
    snapshot->config = model_config_at(model, at_ms);
    add_controls(store, snapshot);
    add_rows(model, snapshot);
    add_states(snapshot);
    count_failures(model, snapshot);
    find_last_failures(model, snapshot);

    return store_end(store, error) && check_instant(snapshot, error);
}

static void add_quota_uses(struct model *model, struct snapshot *snapshot)
{
    const size_t rows = snapshot->spaces.list.count + snapshot->projects.list.count;
    for (size_t i = 0; i < rows; i++) {
        struct quota_uses uses;
        quota_uses_read(model, snapshot, nth_row(snapshot, i), &uses);
        nth_row(snapshot, i)->quota_count = uses.count;
        for (size_t k = 0; k < uses.count; k++)
            *ARRAY_PUSH(&snapshot->quota_uses) = uses.items[k];
    }
    /* Only now has the array stopped moving. */
    for (size_t i = 0, first = 0; first < snapshot->quota_uses.count; i++) {
        nth_row(snapshot, i)->quotas = &snapshot->quota_uses.items[first];
        first += nth_row(snapshot, i)->quota_count;
    }
}

bool snapshot_take(struct model *model, int64_t at_ms, struct snapshot *snapshot,
                   struct error *error)
{
    store_begin_read(model_store(model));
    const bool skimmed = snapshot_skim(model, at_ms, snapshot, error);
    if (skimmed)
        add_quota_uses(model, snapshot);
    return store_end(model_store(model), error) && skimmed;
}

void snapshot_release(struct snapshot *snapshot)
{
    free(snapshot->controls.list.items);
    free(snapshot->planned.list.items);
    free(snapshot->failures.list.items);
    free(snapshot->projects.list.items);
    free(snapshot->spaces.list.items);
    free(snapshot->quota_uses.items);
    *snapshot = (struct snapshot){0};
}

int64_t snapshot_failure_from_ms(const struct snapshot *snapshot)
{
    return snapshot->at_ms - MS_PER_MINUTE - snapshot->config->retry.max_backoff_ms;
}

const char *snapshot_title(const struct model *model, const struct snapshot *snapshot,
                           const struct target *target)
{
    const char *label = model_label(model, snapshot->config, target);
    return label ? label : target->name;
}

static const struct row *find_listed(const struct snapshot *snapshot, const struct target *target)
{
    const struct rows *rows =
        target_kind(target) == TARGET_SPACE ? &snapshot->spaces : &snapshot->projects;
    for (size_t i = 0; i < rows->list.count; i++)
        if (target_equals(&rows->list.items[i].subject.target, target))
            return &rows->list.items[i];
    return NULL;
}

const struct row *snapshot_find(const struct snapshot *snapshot, const struct target *target)
{
    return target_kind(target) == TARGET_ALL ? &snapshot->totals : find_listed(snapshot, target);
}

struct row snapshot_row_of(struct model *model, const struct snapshot *snapshot,
                           const struct target *target)
{
    if (target_kind(target) == TARGET_ALL)
        return snapshot->totals;
    const struct row *listed = find_listed(snapshot, target);
    if (listed)
        return *listed;
    const struct subject subject = subject_find(model_store(model), target, NULL);
    struct tally tally;
    tally_at(model_store(model), &subject, snapshot->at_ms, &tally);
    return row_of_counts(&subject, &tally);
}
