#include "model/events.h"

#include "model/control_effect.h"
#include "model/order_plan.h"
#include "store/late_changes.h"
#include "store/traffic.h"
#include "store/urgent.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Each source has its own share, so that a storm of 429s cannot bury what operators did. */
    MAX_FROM_A_SOURCE = 500,
    MAX_FROM_A_SOURCE_IF_THOROUGH = 10000,
    MAX_SEARCHED = 5000,
    MAX_SEARCHED_FOR_URGENT = 50000,
};

struct gathering {
    struct model *model;
    const struct snapshot *snapshot;
    const struct event_query *query;
    struct events *events;
    int32_t room, searches_left;
    struct map partners; /* other targets whose events count, by name */
};

const char *event_kind_name(enum event_kind kind)
{
    static const char *const names[EVENT_KIND_COUNT] = {
        [EVENT_429] = "429",       [EVENT_FAULT] = "fault", [EVENT_DEAD] = "dead",
        [EVENT_FAILED] = "failed", [EVENT_START] = "start", [EVENT_STOP] = "stop",
        [EVENT_CRASH] = "crash",   [EVENT_PAUSE] = "pause", [EVENT_THROTTLE] = "throttle",
        [EVENT_MERGE] = "merge",   [EVENT_PLAN] = "plan",   [EVENT_RESUME] = "resume",
        [EVENT_RETRY] = "retry",   [EVENT_DROP] = "drop",   [EVENT_PROMOTE] = "promote",
        [EVENT_URGENT] = "urgent", [EVENT_LATE] = "late",   [EVENT_RECOVERED] = "recovered",
        [EVENT_MUTE] = "mute",
    };
    return names[kind];
}

static bool concerns(const struct gathering *gathering, const struct event *event)
{
    const struct target *target = &gathering->query->target;
    return target_kind(target) == TARGET_ALL || !*event->target.name ||
           target_kind(&event->target) == TARGET_ALL || target_equals(&event->target, target) ||
           map_get_text(&gathering->partners, event->target.name);
}

/* `call` is NULL unless the event befell one call. Gives whether the source may go on. */
static bool gather_about(struct gathering *gathering, const struct stored_call *call,
                         const struct event *event)
{
    const struct event_query *query = gathering->query;
    const char *filter = query->filter;
    if (event->at_ms >= query->from_ms && event->at_ms <= query->to_ms &&
        (call ? target_covers(&query->target, &call->facts.place) : concerns(gathering, event)) &&
        (strcasestr(event_kind_name(event->kind), filter) || strcasestr(event->what.text, filter) ||
         target_matches(gathering->model, gathering->snapshot, &event->target, filter))) {
        *ARRAY_PUSH(&gathering->events->list) = *event;
        gathering->room--;
    }
    const bool more = gathering->room > 0 && --gathering->searches_left > 0;
    gathering->events->partial |= !more;
    return more;
}

static bool gather(struct gathering *gathering, const struct event *event)
{
    return gather_about(gathering, NULL, event);
}

static bool gather_call(struct gathering *gathering, const struct stored_call *call, int64_t at_ms,
                        enum event_kind kind, struct sentence what)
{
    return gather_about(
        gathering, call,
        &(struct event){at_ms, kind, call->id, call->id, call_target(call), what, {""}});
}

static bool gather_failure(void *context, const struct stored_call *call,
                           const struct stored_attempt *attempt)
{
    const struct sentence story = attempt_story(attempt);
    const char *beyond_kind = text_after(story.text, "429; ");
    return gather_call(context, call, attempt->sent_ms + max_i64(attempt->latency_ms, 0),
                       attempt->status == 429 ? EVENT_429 : EVENT_FAULT,
                       beyond_kind ? sentence_of("%s", beyond_kind) : story);
}

static bool gather_death(void *context, const struct stored_call *call, const struct death *death)
{
    return gather_call(context, call, death->died_ms, EVENT_DEAD,
                       sentence_of("call %" PRId64 ": %s", call->id, death_story(death).text));
}

struct sentence failed_call_story(const struct failed_call *failed)
{
    const int status = (int)failed->status;
    if (failed->hung_up)
        return sentence_of("its caller hung up");
    if (status < 0)
        return sentence_of("given up unsent, after waiting %s",
                           duration_brief(failed->call.ended_ms - failed->call.accepted_ms).text);
    if (status == 0)
        return sentence_of("no reply from Google");
    if (status == 429 || status >= 500 || failed->end_reason == END_EXPIRED ||
        failed->end_reason == END_EXHAUSTED)
        return sentence_of("given up after a %d", status);
    return sentence_of("rejected by Google (%d)", status);
}

static bool gather_failed_call(void *context, const struct failed_call *failed)
{
    const struct stored_call *call = &failed->call;
    struct gathering *gathering = context;
    /* In a log a call is one attempt, and its 429 or fault is an event already. */
    if (gathering->snapshot->present.record.from_logs &&
        (failed->status == 429 || failed->status == 0 || failed->status >= 500))
        return --gathering->searches_left > 0;
    return gather_call(
        context, call, call->ended_ms, EVENT_FAILED,
        sentence_of("call %" PRId64 ": %s", call->id, failed_call_story(failed).text));
}

static bool gather_urgent_call(void *context, const struct stored_call *call)
{
    return gather_call(context, call, call->ended_ms, EVENT_URGENT,
                       sentence_of("call %" PRId64 ": delivered after %s", call->id,
                                   duration_brief(call->ended_ms - call->accepted_ms).text));
}

static struct sentence late_change_story(const struct late_change *change)
{
    if (change->late)
        return sentence_of("a call has waited for over %s", duration_exact(change->wait_ms).text);
    const struct phrase losses =
        phrase_of("%s not delivered; ", count_of(change->lost_calls, "call").text);
    return sentence_of(
        "%slate for %s; the longest wait was %s", change->lost_calls ? losses.text : "",
        duration_brief(change->lasted_ms).text, duration_brief(change->wait_ms).text);
}

static bool gather_late_change(void *context, const struct late_change *change)
{
    return gather(context, &(struct event){.at_ms = change->at_ms,
                                           .kind = change->late ? EVENT_LATE : EVENT_RECOVERED,
                                           .source_id = change->id,
                                           .target = change->target,
                                           .what = late_change_story(change)});
}

static bool gather_control(struct gathering *gathering, const struct control *control)
{
    static const enum event_kind kinds[CONTROL_ACTION_COUNT] = {EVENT_PAUSE, EVENT_THROTTLE,
                                                                EVENT_MUTE, EVENT_MERGE};
    const char *action = control_action_name(control->action);
    const char *sender = control->sender.text;
    const struct sentence name = sentence_of("%s%s%s", action, *sender ? " of " : "", sender);
    const struct sentence terms = sentence_of(
        "%s%s%s%s%s%s, by %s%s%s", sender, *sender ? " " : "", control->rate.text,
        control->rate.text[0] ? " " : "", control_term(control).text, control_exception(control),
        control->by.text, control->reason[0] ? ": " : "", control->reason);
    struct event event = {
        control->from_ms, kinds[control->action], control->id, 0, control->target, terms,
        control->by};
    if (!control_was_cancelled(control))
        gather(gathering, &event);
    if (control->planned_ms)
        gather(gathering,
               &(struct event){control->planned_ms, EVENT_PLAN, control->id, 0, control->target,
                               sentence_of("%s %s", action, terms.text), control->by});

    event.at_ms = control_end_ms(control);
    event.kind = EVENT_RESUME;
    event.by = control->until_ms <= control->lifted_ms ? (struct phrase){""} : control->lifted_by;
    if (control->until_ms <= control->lifted_ms)
        event.what = sentence_of("the %s ran out", name.text);
    else if (control->lifted_by.text[0])
        event.what = sentence_of(control_was_cancelled(control) ? "planned %s cancelled by %s%s%s"
                                                                : "%s lifted by %s%s%s",
                                 name.text, control->lifted_by.text,
                                 control->lift_reason[0] ? ": " : "", control->lift_reason);
    else
        event.at_ms = NEVER;
    return gather(gathering, &event);
}

static void gather_controls(struct gathering gathering)
{
    struct controls controls = {0};
    controls_read_with_planned(model_store(gathering.model), 0, gathering.query->to_ms, &controls);
    for (size_t i = controls.list.count;
         i-- > 0 && gather_control(&gathering, &controls.list.items[i]);)
        continue;
    free(controls.list.items);
}

static bool gather_order(struct gathering *gathering, const struct order *order)
{
    const struct selection *selection = &order->selection;
    const int64_t call_id = selection->first_id == selection->last_id ? selection->first_id : 0;
    static const enum event_kind kinds[ORDER_ACTION_COUNT] = {
        [ORDER_RETRY] = EVENT_RETRY, [ORDER_DROP] = EVENT_DROP, [ORDER_PROMOTE] = EVENT_PROMOTE};
    const char *state = order->done_ms == NEVER                          ? " (pending)"
                        : order->counts.calls || order->counts.in_flight ? ""
                                                                         : " (it changed nothing)";
    return gather(
        gathering,
        &(struct event){order->at_ms, kinds[order->action], order->id, call_id, selection->target,
                        sentence_of("%s, by %s%s%s%s", order_subject(order).text, order->by.text,
                                    state, order->reason[0] ? ": " : "", order->reason),
                        order->by});
}

static void gather_orders(struct gathering gathering)
{
    struct orders orders = {0};
    orders_read(model_store(gathering.model), 0, gathering.query->to_ms, false, &orders);
    for (size_t i = orders.list.count; i-- > 0 && gather_order(&gathering, &orders.list.items[i]);)
        continue;
    free(orders.list.items);
}

static bool gather_run(struct gathering *gathering, const struct run *run)
{
    const struct snapshot *snapshot = gathering->snapshot;
    const bool alive = run->started_ms == snapshot->run.started_ms &&
                       (snapshot->running || (snapshot->present.hung && !run->stopped));
    if (!alive)
        gather(gathering,
               &(struct event){.at_ms = run->seen_ms,
                               .kind = run->stopped ? EVENT_STOP : EVENT_CRASH,
                               .what = sentence_of(run->stopped ? "the gateway stopped"
                                                                : "the gateway ended without "
                                                                  "stopping cleanly")});
    return gather(gathering, &(struct event){.at_ms = run->started_ms,
                                             .kind = EVENT_START,
                                             .what = sentence_of("the gateway started%s%s",
                                                                 run->url.text[0] ? " at " : "",
                                                                 run->url.text)});
}

static void gather_runs(struct gathering gathering)
{
    struct runs runs = {0};
    runs_read(model_store(gathering.model), 0, gathering.query->to_ms, &runs);
    for (size_t i = runs.list.count; i-- > 0 && gather_run(&gathering, &runs.list.items[i]);)
        continue;
    free(runs.list.items);
}

static void add_partner(void *partners, const char *name)
{
    map_put_text(partners, name, partners);
}

/* An action on a project bears on the spaces that the project calls, and the other way round. */
static void gather_actions(struct gathering gathering)
{
    struct store *store = model_store(gathering.model);
    const struct target *target = &gathering.query->target;
    if (target_kind(target) != TARGET_ALL)
        traffic_each_partner(store, subject_find(store, target, NULL).id, add_partner,
                             &gathering.partners);
    gather_controls(gathering);
    gather_orders(gathering);
    map_clear(&gathering.partners, NULL);
}

static int compare_newest_first(const void *a, const void *b)
{
    const struct event *first = a, *second = b;
    const int64_t later = first->at_ms != second->at_ms ? second->at_ms - first->at_ms
                          : first->kind != second->kind ? (int64_t)second->kind - first->kind
                                                        : second->source_id - first->source_id;
    return (later > 0) - (later < 0);
}

void events_read(struct model *model, const struct snapshot *snapshot,
                 const struct event_query *query, struct events *events)
{
    struct gathering fresh = {model,
                              snapshot,
                              query,
                              events,
                              query->thorough ? MAX_FROM_A_SOURCE_IF_THOROUGH : MAX_FROM_A_SOURCE,
                              query->thorough ? INT32_MAX : MAX_SEARCHED,
                              {0}};
    struct gathering failures = fresh, deaths = fresh, failed = fresh, urgent = fresh, late = fresh;
    events->list.count = 0;
    events->partial = false;
    failures_each(model_store(model), 0, query->to_ms, gather_failure, &failures);
    deaths_up_to(model_store(model), query->to_ms, 0, gather_death, &deaths);
    failed_calls_each(model_store(model), &snapshot->totals.subject,
                      snapshot->present.record.history_from_ms - 1, query->to_ms,
                      gather_failed_call, &failed);
    urgent_each_delivered(model_store(model),
                          (struct urgent_search){.at_ms = query->to_ms,
                                                 .max_searched = query->thorough
                                                                     ? INT32_MAX
                                                                     : MAX_SEARCHED_FOR_URGENT},
                          gather_urgent_call, &urgent);
    late_changes_each(model_store(model), query->to_ms, gather_late_change, &late);
    if (query->thorough)
        fresh.room = INT32_MAX;
    gather_actions(fresh);
    gather_runs(fresh);
    if (events->list.count)
        qsort(events->list.items, events->list.count, sizeof *events->list.items,
              compare_newest_first);
}
