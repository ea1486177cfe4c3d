#include "model/backlog.h"

#include "call/sender.h"
#include "model/call_text.h"
#include "model/held_senders.h"

#include <math.h>
#include <stdlib.h>

static void keep_line(struct listed_call *call, const char *text)
{
    if (!call->line)
        call->line = call_text_line(text, GROUPED_TEXT_BYTES);
    call->line_is_cut = strlen(text) > GROUPED_TEXT_BYTES;
}

const char *listed_call_line(struct model *model, struct listed_call *call)
{
    if (!call->line) {
        char *text = call_text_read(model_store(model), call->id);
        keep_line(call, text);
        free(text);
    }
    return call->line;
}

char *listed_call_group(struct model *model, struct listed_call *call, enum grouping grouping)
{
    if (grouping == GROUP_BY_SENDER)
        return call->origin->sender.text;
    if (!call->likeness)
        call->likeness = call_text_likeness(listed_call_line(model, call));
    return call->likeness;
}

/* Only the start of each text is kept, so that a large backlog's does not fill the memory. */
static bool text_has(struct model *model, struct listed_call *call, const char *filter)
{
    if (call->line && strcasestr(call->line, filter))
        return true;
    if (call->line && !call->line_is_cut)
        return false;
    char *text = call_text_read(model_store(model), call->id);
    keep_line(call, text);
    const bool found = strcasestr(text, filter) || strcasestr(call->line, filter);
    free(text);
    return found;
}

/* A text that lacks a filter also lacks every longer one that is typed from it. */
static void forget_matches(struct listed_calls *calls, bool filter_grew)
{
    for (size_t i = 0; i < calls->list.count; i++)
        if (!filter_grew || calls->list.items[i].text_match == TEXT_MATCHES)
            calls->list.items[i].text_match = TEXT_UNTRIED;
}

struct backlog_selecting {
    struct model *model;
    struct backlog *backlog;
    const struct backlog_scope *scope;
    bool dead, waiting, urgent; /* the filter is that word */
};

static bool passes_filter(const struct backlog_selecting *selecting, struct listed_call *call)
{
    if (selecting->dead || selecting->waiting)
        return call->dead == selecting->dead;
    if (call->origin->matches_filter || (selecting->urgent && call->urgent))
        return true;
    if (call->text_match == TEXT_UNTRIED)
        call->text_match = text_has(selecting->model, call, selecting->backlog->filter.text)
                               ? TEXT_MATCHES
                               : TEXT_DIFFERS;
    return call->text_match == TEXT_MATCHES;
}

static void select_call(const struct backlog_selecting *selecting, struct listed_call *call)
{
    const struct backlog_scope *scope = selecting->scope;
    if (!call->origin->in_scope || !passes_filter(selecting, call))
        return;
    if (!scope->has_likeness ||
        strcmp(listed_call_group(selecting->model, call, GROUP_BY_TEXT), scope->likeness.text) == 0)
        *ARRAY_PUSH(&selecting->backlog->selected) = call;
}

static void judge_origin(const struct backlog_selecting *selecting, const struct snapshot *snapshot,
                         struct call_origin *origin)
{
    const struct backlog_scope *scope = selecting->scope;
    const char *filter = selecting->backlog->filter.text;
    origin->in_scope =
        (!scope->target.name[0] || target_covers(&scope->target, &origin->facts.place)) &&
        (!scope->has_sender || strcmp(scope->sender.text, origin->sender.text) == 0);
    origin->matches_filter =
        target_matches(selecting->model, snapshot, &origin->target, filter) ||
        strcasestr(target_at(TARGET_PROJECT, &origin->facts.place).name, filter) ||
        strcasestr(origin->facts.method, filter) || strcasestr(origin->sender.text, filter);
}

void backlog_select(struct model *model, const struct snapshot *snapshot, struct backlog *backlog,
                    const struct backlog_scope *scope, const char *filter)
{
    if (strcmp(filter, backlog->filter.text) != 0) {
        const bool grew = strcasestr(filter, backlog->filter.text);
        forget_matches(&backlog->dead, grew);
        forget_matches(&backlog->waiting, grew);
        TEXT_COPY(backlog->filter.text, filter);
    }
    const struct backlog_selecting selecting = {
        .model = model,
        .backlog = backlog,
        .scope = scope,
        .dead = strcasecmp(filter, "dead") == 0,
        .waiting = strcasecmp(filter, "waiting") == 0,
        .urgent = strcasecmp(filter, "urgent") == 0,
    };
    struct call_origin *origin;
    MAP_EACH (origin, &backlog->origins)
        judge_origin(&selecting, snapshot, origin);

    backlog->selected.count = 0;
    for (size_t i = backlog->dead.list.count; i-- > 0;)
        select_call(&selecting, &backlog->dead.list.items[i]);
    for (size_t i = 0; i < backlog->waiting.list.count; i++)
        select_call(&selecting, &backlog->waiting.list.items[i]);
}

void backlog_group(struct model *model, const struct backlog *backlog, enum grouping grouping,
                   struct call_groups *groups)
{
    call_groups_clear(groups);
    for (size_t i = 0; grouping && i < backlog->selected.count; i++) {
        struct listed_call *call = backlog->selected.items[i];
        call_groups_add(groups, &(struct call_group){listed_call_group(model, call, grouping), 1,
                                                     call->dead, call->urgent, call->id,
                                                     call->accepted_ms, call->marked});
    }
    call_groups_sort(groups);
}

static int compare_id_with_call(const void *id, const void *call)
{
    const int64_t a = *(const int64_t *)id, b = ((const struct listed_call *)call)->id;
    return (a > b) - (a < b);
}

static struct listed_call *find_among(const struct listed_calls *calls, int64_t id)
{
    return calls->list.count ? bsearch(&id, calls->list.items, calls->list.count,
                                       sizeof *calls->list.items, compare_id_with_call)
                             : NULL;
}

struct listed_call *backlog_find(const struct backlog *backlog, int64_t call_id)
{
    struct listed_call *waiting = find_among(&backlog->waiting, call_id);
    return waiting ? waiting : find_among(&backlog->dead, call_id);
}

static bool is_quiet(const struct write_counts *lane)
{
    return lane->urgent + lane->ordinary <= MAX_QUIET_CALLS;
}

/* In each round of turns every sender makes one attempt: the quiet first, then the oldest. */
static double attempts_in_turns(const struct listed_call *call, double calls_per_turn)
{
    const struct write_counts *own = call->origin->lane, *lane;
    const double rounds = floor((double)call->ahead_in_lane / calls_per_turn);
    bool is_older = true;
    double attempts = 0;
    MAP_EACH (lane, &call->origin->line->lanes) {
        is_older = is_older && lane != own;
        if (lane->is_held && lane != own)
            continue;
        const bool goes_first = is_quiet(lane) == is_quiet(own) ? is_older : is_quiet(lane);
        const double calls = (double)(call->urgent ? lane->urgent : lane->ordinary);
        attempts += fmin(ceil(calls / calls_per_turn), rounds + goes_first);
    }
    return attempts;
}

/* The quiet senders' calls share messages, which go first, and the backlogs' share others. */
static double attempts_when_mixed(const struct listed_call *call, double calls_per_turn)
{
    const struct write_counts *lane;
    int64_t quiet_calls = 0;
    MAP_EACH (lane, &call->origin->line->lanes)
        quiet_calls += is_quiet(lane) && !lane->is_held ? lane->ordinary : 0;
    if (is_quiet(call->origin->lane))
        return floor((double)min_i64(call->ahead, max_i64(quiet_calls - 1, 0)) / calls_per_turn);
    return ceil((double)quiet_calls / calls_per_turn) + floor((double)call->ahead / calls_per_turn);
}

static double attempts_before(const struct listed_call *call, const struct forecast *forecast)
{
    if (call->urgent)
        return attempts_in_turns(call, 1);
    const double each = forecast->calls_per_turn;
    return ceil((double)call->origin->line->writes.urgent / each) +
           (forecast->mixes_senders ? attempts_when_mixed(call, each)
                                    : attempts_in_turns(call, each));
}

static void note_blocked_calls(struct backlog_line *line, const struct held_senders *senders)
{
    for (size_t i = 0; i < senders->held.count; i++)
        *ARRAY_PUSH(&line->restraints.list) = *senders->held.items[i].control;
    for (size_t i = 0; i < senders->blocked.count; i++) {
        const struct blocked_call *call = &senders->blocked.items[i];
        struct control *copy = line->restraints.list.items;
        while (copy->id != call->control->id)
            copy++;
        map_put(&line->held_by, &call->id, sizeof call->id, copy);
    }
}

static void forecast_line(struct model *model, const struct snapshot *snapshot,
                          const struct call_origin *origin)
{
    struct backlog_line *line = origin->line;
    struct row row = snapshot_row_of(model, snapshot, &origin->target);
    struct held_senders senders = held_senders_find(model, snapshot, &row);
    note_blocked_calls(line, &senders);
    held_senders_release(&senders);
    struct write_counts *lane;
    MAP_EACH (lane, &line->lanes)
        lane->is_held = sender_restraint(snapshot, &lane->origin->facts.place,
                                         lane->origin->sender.text, false);

    line->forecast = line->urgent_forecast = forecast_of(model, snapshot, &row);
    const struct control *pause = row_control(snapshot, &row, CONTROL_PAUSE);
    if (pause && pause->except_urgent && line->writes.urgent) {
        row.calls[OUTCOME_WAITING] = row.lane_status.urgent_waiting = line->writes.urgent;
        line->urgent_forecast = forecast_of(model, snapshot, &row);
    }
    line->has_forecast = true;
}

/* Calls still to come are left out, so a growing backlog still gives a time. */
struct forecast listed_call_forecast(struct model *model, const struct snapshot *snapshot,
                                     const struct listed_call *call)
{
    const struct call_origin *origin = call->origin;
    if (!origin->line->has_forecast)
        forecast_line(model, snapshot, origin);
    struct forecast forecast =
        call->urgent ? origin->line->urgent_forecast : origin->line->forecast;
    const struct control *restraint =
        sender_restraint(snapshot, &origin->facts.place, origin->sender.text, call->urgent);
    if (!restraint)
        restraint = map_get(&origin->line->held_by, &call->id, sizeof call->id);
    const double place_per_s = forecast.attempts_per_s;
    if (restraint)
        forecast = forecast_under(snapshot, forecast, restraint);
    if (forecast.attempts_per_s <= 0)
        return (struct forecast){.outlook = forecast.outlook == OUTLOOK_STALLED ? OUTLOOK_STALLED
                                                                                : OUTLOOK_UNKNOWN};
    /* Other senders' turns come between a throttled sender's, and so cost it nothing. */
    const double own_turns =
        floor((double)call->ahead_in_lane / (call->urgent ? 1 : forecast.calls_per_turn));
    const double work_s = fmax(attempts_before(call, &forecast) / place_per_s,
                               restraint ? own_turns / forecast.attempts_per_s : 0);
    forecast.clear_in_ms = forecast_done_in_ms(snapshot, &origin->target, origin->sender.text,
                                               forecast.blocked_ms, llround(work_s * MS_PER_S));
    forecast.outlook = forecast.clear_in_ms == NEVER ? OUTLOOK_STALLED : OUTLOOK_DRAINING;
    return forecast;
}
