#include "console/views/row_columns.h"

#include "console/state/row_cache.h"
#include "console/ui/widgets.h"
#include "console/views/chart.h"

#include <inttypes.h>

enum {
    URGENT_SHOWS_AFTER_MS = 2000,
};

enum role state_role(enum row_state state)
{
    static const enum role roles[] = {
        [STATE_IDLE] = ROLE_FAINT,    [STATE_SENDING] = ROLE_GOOD,
        [STATE_PACED] = ROLE_WARNING, [STATE_THROTTLED] = ROLE_CONTROL,
        [STATE_BACKOFF] = ROLE_BAD,   [STATE_PAUSED] = ROLE_CONTROL,
    };
    return roles[state];
}

/* "message writes" for project_message_writes. */
static struct phrase quota_words(enum quota quota)
{
    struct phrase words = phrase_of("%s", strchr(quota_info(quota)->name, '_') + 1);
    for (char *gap; (gap = strchr(words.text, '_'));)
        *gap = ' ';
    return words;
}

static void draw_name(struct console *console, struct pen *pen, const void *item)
{
    (void)console;
    const struct row *row = item;
    pen_text(pen, row->backlogged || row->state > STATE_PACED ? ROLE_STRONG : ROLE_PLAIN, "%s",
             row_heading(row));
}

static void draw_load(struct console *console, struct pen *pen, const void *row)
{
    const struct quota_use *use = row_cache_fullest(console, row);
    if (use)
        draw_gauge(pen, quota_use_share(use));
    else
        pen_text(pen, ROLE_FAINT, "-");
}

static void draw_limit(struct console *console, struct pen *pen, const void *item)
{
    const struct row *row = item;
    const struct quota_use *use = row_cache_fullest(console, row);
    if (row->lane_status.learned_per_hour) {
        pen_text(pen, ROLE_WARNING, "%s learned", row_learned_limit(row).text);
    } else if (use) {
        pen_text(pen, ROLE_PLAIN, "%s ", rate_format(use->limit).text);
        pen_text(pen, ROLE_FAINT, "%s", quota_words(use->quota).text);
    } else {
        pen_text(pen, ROLE_FAINT, "-");
    }
}

RANKED_COLUMN(429, struct row, http_429_per_min, ROLE_BAD)
RANKED_COLUMN(waiting, struct row, calls[OUTCOME_WAITING], ROLE_WARNING)
RANKED_COLUMN(dead, struct row, calls[OUTCOME_DEAD], ROLE_BAD)
RANKED_COLUMN(delivered, struct row, calls[OUTCOME_DELIVERED], ROLE_PLAIN)
RANKED_COLUMN(all_429, struct row, http_429, ROLE_PLAIN)

static int64_t rank_lost(const void *row)
{
    return row_lost_per_min(row);
}

static void draw_lost(struct console *console, struct pen *pen, const void *row)
{
    (void)console;
    draw_count(pen, ROLE_BAD, row_lost_per_min(row));
}

static int64_t rank_offered(const void *row)
{
    return ((const struct row *)row)->offered_per_min;
}

static int64_t rank_rate(const void *row)
{
    return ((const struct row *)row)->attempts_per_min;
}

/* While no gateway runs, silence is not a rate of zero. */
static void draw_per_min(const struct console *console, struct pen *pen, int64_t count)
{
    if (console->snapshot.gap && !count)
        pen_right(pen, ROLE_FAINT, "-");
    else
        draw_count(pen, ROLE_PLAIN, count);
}

static void draw_offered(struct console *console, struct pen *pen, const void *row)
{
    draw_per_min(console, pen, rank_offered(row));
}

static void draw_rate(struct console *console, struct pen *pen, const void *row)
{
    draw_per_min(console, pen, rank_rate(row));
}

/* Equal ranks go by name. */
static int64_t rank_name(const void *row)
{
    (void)row;
    return 0;
}

static int64_t rank_oldest(const void *item)
{
    const struct row *row = item;
    return row->calls[OUTCOME_WAITING] ? NEVER - row->lane_status.oldest_ms : 0;
}

static void draw_oldest(struct console *console, struct pen *pen, const void *item)
{
    const struct row *row = item;
    if (row->calls[OUTCOME_WAITING])
        pen_right(pen, ROLE_PLAIN, "%s",
                  duration_brief(console->snapshot.at_ms - row->lane_status.oldest_ms).text);
    else
        pen_right(pen, ROLE_FAINT, "-");
}

static int64_t rank_state(const void *row)
{
    return ((const struct row *)row)->state;
}

static void draw_backoff(struct console *console, struct pen *pen,
                         const struct lane_status *lane_status)
{
    const int64_t left_ms = lane_status->backoff_until_ms - console_now_ms(console);
    console->counting_down |= left_ms < 11 * MS_PER_S;
    pen_whole(pen, ROLE_BAD, " %s", left_ms > 0 ? duration_brief(left_ms).text : "retry");
    pen_whole(pen, ROLE_PLAIN, " #%d", (int)lane_status->backoff_number);
}

int64_t urgent_to_show(const struct snapshot *snapshot, const struct row *row)
{
    const struct lane_status *lane_status = &row->lane_status;
    const bool is_slow = snapshot->at_ms - lane_status->oldest_urgent_ms >= URGENT_SHOWS_AFTER_MS;
    return is_slow || snapshot->controls.list.count ? lane_status->urgent_waiting : 0;
}

void draw_urgent_count(struct pen *pen, int64_t waiting)
{
    if (waiting)
        pen_text(pen, ROLE_BAD, "%" PRId64 " urgent, ", waiting);
}

void draw_control_terms(const struct console *console, struct pen *pen,
                        const struct control *control, const struct target *own)
{
    if (control->taken_ms > console_now_ms(console)) {
        pen_whole(pen, ROLE_WARNING, " pending");
        return;
    }
    if (control->action == CONTROL_THROTTLE)
        pen_whole(pen, ROLE_PLAIN, " %s", control->rate.text);
    const struct phrase left = duration_brief(control->until_ms - console->snapshot.at_ms);
    if (control->until_ms < NEVER && !pen_whole(pen, ROLE_PLAIN, " %s left", left.text) &&
        control->action == CONTROL_PAUSE)
        pen_whole(pen, ROLE_PLAIN, " %s", left.text);
    if (!target_equals(&control->target, own))
        pen_whole(pen, ROLE_FAINT, " (%s)", control->target.name);
}

static void draw_control(struct console *console, struct pen *pen, const struct row *row)
{
    const struct control *control = row_control(
        &console->snapshot, row, row->state == STATE_PAUSED ? CONTROL_PAUSE : CONTROL_THROTTLE);
    if (control)
        draw_control_terms(console, pen, control, &row->subject.target);
}

/* In three columns, up to 99 days. */
static struct phrase duration_rough(int64_t duration_ms)
{
    static const int64_t units_ms[] = {MS_PER_S, MS_PER_MINUTE, MS_PER_HOUR, MS_PER_DAY};
    size_t i = 0;
    while (i + 1 < COUNT_OF(units_ms) && duration_ms > 99 * units_ms[i])
        i++;
    return phrase_of("%" PRId64 "%c", max_i64((duration_ms + units_ms[i] / 2) / units_ms[i], 1),
                     "smhd"[i]);
}

static void draw_outlook(struct pen *pen, const struct diagnosis *diagnosis)
{
    const struct forecast *forecast = &diagnosis->forecast;
    if (pen_whole(pen, ROLE_PLAIN, ", %s", diagnosis->prospect.text))
        return;
    if (forecast->outlook == OUTLOOK_DRAINING)
        pen_whole(pen, ROLE_PLAIN, ", clear in %s", duration_rough(forecast->clear_in_ms).text);
    else
        pen_whole(pen, ROLE_PLAIN,
                  forecast->outlook == OUTLOOK_UNKNOWN ? ", end unknown" : ", no end");
}

/* What the state of a row that nothing holds would otherwise hide. */
static void draw_aside(const struct console *console, struct pen *pen, const struct row *row)
{
    if (row->calls[OUTCOME_DEAD])
        pen_text(pen, ROLE_BAD, ", %" PRId64 " dead", row->calls[OUTCOME_DEAD]);
    else if (row->faults_per_min)
        pen_text(pen, ROLE_BAD, ", %s", count_of(row->faults_per_min, "fault").text);
    else if (row->muted_per_min)
        pen_text(pen, ROLE_CONTROL, ", %" PRId64 " muted", row->muted_per_min);
    else if (row->mute)
        pen_whole(pen, ROLE_CONTROL, row->mute->has_pattern ? ", text mute" : ", muted");
    else if (row_control(&console->snapshot, row, CONTROL_MERGE))
        pen_whole(pen, ROLE_CONTROL, ", merging");
}

void draw_row_state(struct console *console, struct pen *pen, const void *item)
{
    const struct row *row = item;
    const bool failing = row_is_failing(row);
    const bool impaired =
        row->state == STATE_SENDING && (row_lost_per_min(row) || row->faults_per_min);
    draw_urgent_count(pen, urgent_to_show(&console->snapshot, row));
    pen_text(pen,
             failing    ? ROLE_BAD
             : impaired ? ROLE_WARNING
                        : state_role(row->state),
             "%s", row_state_word(&console->snapshot, row));
    if (row->state == STATE_BACKOFF)
        draw_backoff(console, pen, &row->lane_status);
    else if (row->state > STATE_PACED)
        draw_control(console, pen, row);
    else if (row->state == STATE_PACED && !failing && !console->snapshot.gap &&
             !console_page(console)->shows_clear_in)
        draw_outlook(pen, row_cache_diagnosis(console, row));
    else
        draw_aside(console, pen, row);
}

static void draw_prospect(struct console *console, struct pen *pen, const void *row)
{
    const struct diagnosis *diagnosis = row_cache_diagnosis(console, row);
    const struct forecast *forecast = &diagnosis->forecast;
    if (!diagnosis->blocker.text[0])
        pen_right(pen, ROLE_FAINT, "-");
    else if (forecast->outlook == OUTLOOK_DRAINING)
        pen_right(pen, ROLE_PLAIN, "%s", duration_brief(forecast->clear_in_ms).text);
    else
        pen_right(pen, ROLE_WARNING,
                  forecast->outlook == OUTLOOK_GROWING   ? "growing"
                  : forecast->outlook == OUTLOOK_UNKNOWN ? "unknown"
                                                         : "no end");
}

static void draw_blocker(struct console *console, struct pen *pen, const void *row)
{
    const struct diagnosis *diagnosis = row_cache_diagnosis(console, row);
    if (!pen_whole(pen, ROLE_PLAIN, "%s", diagnosis->blocker.text))
        pen_text(pen, ROLE_PLAIN, "%s", diagnosis->brief_blocker.text);
}

static void draw_last_minute(struct console *console, struct pen *pen, const void *item)
{
    const struct row *row = item;
    const struct quota_use *use = row_cache_fullest(console, row);
    const bool to_limit = use && target_kind(&row->subject.target) == TARGET_SPACE;
    draw_sparkline(pen, ROLE_GOOD, row_cache_last_minute(console, row, pen_room(pen)), MEASURE_SENT,
                   to_limit ? rate_per_s(use->limit) * 60 : 0);
}

/* Both kinds have the same widths, so that the Overview's two tables line up. */
const struct column row_columns[] = {
    {"SPACE", 0, 0, 0, false, draw_name, rank_name, OF_SPACES},
    {"PROJECT", 0, 0, 0, false, draw_name, rank_name, OF_PROJECTS},
    {"LIMIT", 25, 0, 7, false, draw_limit, NULL, 0},
    {"QUOTA", 9, 15, 1, false, draw_load, NULL, 0},
    {"IN/m", 4, 6, 0, true, draw_offered, rank_offered, 0},
    {"OUT/m", 5, 6, 0, true, draw_rate, rank_rate, 0},
    {"429", 3, 5, 0, true, draw_429, rank_429, 0},
    {"FAIL", 4, 5, 0, true, draw_lost, rank_lost, 0},
    {"WAIT", 4, 6, 0, true, draw_waiting, rank_waiting, 0},
    {"OLDEST", 6, 7, 2, true, draw_oldest, rank_oldest, 0},
    {"STATE", 19, 22, 0, false, draw_row_state, rank_state, 0},
    {"LAST 60s", 8, 15, 3, false, draw_last_minute, NULL, 0},
    {"DEAD", 4, 5, 4, true, draw_dead, rank_dead, 0},
    {"DELIVERED", 9, 10, 8, true, draw_delivered, rank_delivered, 0},
    {"ALL 429", 7, 8, 9, true, draw_all_429, rank_all_429, 0},
    {"CLEAR IN", 8, 9, 5, true, draw_prospect, NULL, 0},
    {"HELD BY", 40, 200, 6, false, draw_blocker, NULL, 0},
    {NULL},
};
