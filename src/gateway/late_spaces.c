#include "gateway/late_spaces.h"

#include "base/clock.h"
#include "model/lateness.h"
#include "model/wording.h"
#include "store/tally.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* How long the record may take to show what became of the late calls. */
    RECORD_WAIT_MS = 3000,
};

/* A space with waiting calls or, for calls with no space, a project. */
struct busy_space {
    struct target target;
    int64_t busy_from_ms; /* a dead call that is retried keeps its age, but has not waited */
    int64_t surveyed_ms;  /* the last survey that found a waiting call */
    int64_t overdue_ms;   /* the last survey with a late call, or half-late in a late space */
    int64_t late_from_ms; /* 0 unless the space is late */
    int64_t max_wait_ms;
    int64_t overdue_call_ms;             /* when the call of `overdue_ms` was accepted */
    int64_t calls_before[OUTCOME_COUNT]; /* the counts when the space became late */
};

struct late_spaces {
    struct core *core;
    struct store *reader;
    struct journal *journal;
    struct notices *notices;
    struct lookout *lookout;
    struct map spaces; /* by name */
    const struct config *config;
    int64_t now_ms, before_ms; /* of this survey and the last; 0 before the first */
    struct controls pauses;
    int64_t pauses_from_ms, pauses_to_ms; /* the range that `pauses` covers */
};

struct late_spaces *late_spaces_new(struct core *core, struct store *reader,
                                    struct journal *journal, struct notices *notices,
                                    struct lookout *lookout)
{
    struct late_spaces *late = mem_zeroed(sizeof *late);
    *late = (struct late_spaces){
        .core = core, .reader = reader, .journal = journal, .notices = notices, .lookout = lookout};
    return late;
}

void late_spaces_free(struct late_spaces *late)
{
    if (!late)
        return;
    map_clear(&late->spaces, free);
    free(late->pauses.list.items);
    free(late);
}

/*
 * Whether a call has waited over `wait_ms`, not counting pauses. Reads the pauses of twice the
 * call's age, so that a survey needs few reads however many lanes are late.
 */
static bool has_waited(struct late_spaces *late, const struct place *place, const char *sender,
                       int64_t from_ms, int64_t wait_ms)
{
    if (late->now_ms - from_ms <= wait_ms)
        return false;
    if (late->pauses_to_ms != late->now_ms || late->pauses_from_ms > from_ms) {
        late->pauses_from_ms = from_ms - (late->now_ms - from_ms);
        late->pauses_to_ms = late->now_ms;
        struct error unreadable; /* the next check brings another try */
        store_begin_read(late->reader);
        lateness_read_pauses(late->reader, late->pauses_from_ms, late->now_ms, &late->pauses);
        store_end(late->reader, &unreadable);
    }
    return lateness_begins_ms(&late->pauses, place, sender, from_ms, wait_ms) < late->now_ms;
}

static bool read_tally(struct late_spaces *late, const struct target *target, struct tally *tally)
{
    struct error unreadable;
    *tally = (struct tally){0};
    store_begin_read(late->reader);
    subject_find(late->reader, target, tally);
    tally->calls[OUTCOME_DROPPED] -= tally->muted; /* a muted call never waited */
    return store_end(late->reader, &unreadable);
}

/* Calls also stop being late by expiring or being dropped. Returns false to ask for a retry. */
static bool say_no_longer_late(struct late_spaces *late, const struct busy_space *space)
{
    struct tally tally;
    if (!read_tally(late, &space->target, &tally))
        return false;
    const int64_t oldest_ms = tally.lane_status.oldest_ms;
    if (oldest_ms && oldest_ms <= space->overdue_call_ms &&
        late->now_ms - space->overdue_ms < RECORD_WAIT_MS)
        return false;

    int64_t ended[OUTCOME_COUNT];
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        ended[i] = max_i64(tally.calls[i] - space->calls_before[i], 0);
    const struct late_change change = {
        .at_ms = late->now_ms,
        .target = space->target,
        .wait_ms = space->max_wait_ms,
        .lasted_ms = space->overdue_ms + SAMPLE_STEP_MS - space->late_from_ms,
        .lost_calls = ended[OUTCOME_FAILED] + ended[OUTCOME_DEAD] + ended[OUTCOME_DROPPED],
    };
    journal_add_late_change(late->journal, &change);
    lookout_note_not_late(late->lookout, &space->target);
    const bool lost = change.lost_calls > 0;
    const struct sentence losses =
        sentence_of(", but not all was delivered: %" PRId64 " dead, %" PRId64 " dropped, %" PRId64
                    " failed, %" PRId64 " delivered",
                    ended[OUTCOME_DEAD], ended[OUTCOME_DROPPED], ended[OUTCOME_FAILED],
                    ended[OUTCOME_DELIVERED]);
    notice(late->notices, NOTICE_RECOVERED, "%s %s after %s%s; the longest wait was %s",
           notice_title(late->config, &space->target).text,
           lost ? "has no more late calls" : "has recovered", duration_brief(change.lasted_ms).text,
           lost ? losses.text : "", duration_brief(space->max_wait_ms).text);
    return true;
}

static void say_late(struct late_spaces *late, const struct busy_space *space,
                     const struct hold *hold)
{
    journal_add_late_change(late->journal,
                            &(struct late_change){.at_ms = late->now_ms,
                                                  .target = space->target,
                                                  .late = true,
                                                  .wait_ms = late->config->gateway.late_after_ms});
    char held_by[2 * TARGET_SIZE] = "";
    if (hold->kind != HOLD_NONE)
        hold_describe(hold, held_by, sizeof held_by);
    notice(late->notices, NOTICE_LATE, "%s is late: a call has waited for over %s%s%s",
           notice_title(late->config, &space->target).text,
           duration_exact(late->config->gateway.late_after_ms).text, *held_by ? ", held by " : "",
           held_by);
}

static void check_lane(void *context, const struct place *place, const char *sender,
                       const struct lane_status *lane_status)
{
    /* A notice must never cause a notice. */
    if (sender_is_gateway(sender))
        return;
    struct late_spaces *late = context;
    const struct target target = place_target(place);
    struct busy_space *space = map_get_text(&late->spaces, target.name);
    if (!space) {
        space = mem_zeroed(sizeof *space);
        *space = (struct busy_space){.target = target, .busy_from_ms = late->before_ms};
        map_put_text(&late->spaces, target.name, space);
    }
    space->surveyed_ms = late->now_ms;

    /* Waits that hover around the limit would otherwise fill the log. */
    const int64_t limit_ms = late->config->gateway.late_after_ms / (space->late_from_ms ? 2 : 1);
    const int64_t from_ms = max_i64(lane_status->oldest_ms, space->busy_from_ms);
    const bool urgent_is_late =
        lane_status->urgent_waiting &&
        late->now_ms - max_i64(lane_status->oldest_urgent_ms, space->busy_from_ms) > limit_ms;
    if (!urgent_is_late && !has_waited(late, place, sender, from_ms, limit_ms))
        return;
    space->overdue_ms = late->now_ms;
    space->overdue_call_ms = lane_status->oldest_ms;
    space->max_wait_ms = max_i64(space->max_wait_ms, late->now_ms - from_ms);
    if (!space->late_from_ms) {
        space->late_from_ms = late->now_ms;
        struct tally tally;
        read_tally(late, &target, &tally);
        memcpy(space->calls_before, tally.calls, sizeof tally.calls);
        say_late(late, space, &lane_status->hold);
        lookout_note_late(late->lookout, &target, &lane_status->hold,
                          max_i64(tally.calls[OUTCOME_WAITING], 1));
    }
}

void late_spaces_check(struct late_spaces *late, const struct config *config)
{
    const struct instant now = core_now(late->core);
    late->config = config;
    late->before_ms = late->now_ms;
    late->now_ms = now.ms;
    engine_survey_busy(core_engine(late->core), now.us, now.ms, check_lane, late);

    struct busy_space *space;
    MAP_EACH (space, &late->spaces) {
        if (space->late_from_ms && space->overdue_ms != late->now_ms &&
            say_no_longer_late(late, space))
            space->late_from_ms = space->max_wait_ms = 0;
        if (space->surveyed_ms != late->now_ms && !space->late_from_ms) {
            map_remove(&late->spaces, space->target.name, strlen(space->target.name));
            free(space);
        }
    }
}
