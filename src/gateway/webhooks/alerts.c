#include "gateway/webhooks/alerts.h"

#include "base/clock.h"
#include "base/hash.h"
#include "gateway/http/answer.h"
#include "gateway/http/caller.h"
#include "gateway/webhooks/alert_changes.h"
#include "message/alert_text.h"
#include "store/alert_groups.h"

#include <jansson.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    /* Longer than any commit on a disk that has not stalled. */
    MAX_POSTPONED_MS = 10 * MS_PER_S,
    /* The same state within this time is a retry, or a peer's. Later, it is a reminder. */
    REPEAT_MS = 60 * MS_PER_S,
};

struct storing_group {
    int64_t group, call_id;
    struct alert_state *state; /* which the journal reads */
};

struct postponed_post {
    struct alerts *alerts;
    struct arrival arrival;
    int64_t group;
    struct caller *caller;
    struct postponed_post *prev, *next;
};

struct alerts {
    struct core *core;
    struct store *reader;
    struct map storing; /* the groups whose latest notification is not on disk yet */
    struct postponed_post *postponed;
};

struct alerts *alerts_new(struct core *core, struct store *reader)
{
    return mem_copy(&(struct alerts){.core = core, .reader = reader}, sizeof(struct alerts));
}

static void storing_free(void *context)
{
    struct storing_group *storing = context;
    free(storing->state);
    free(storing);
}

/* The server has gone, and with it the postponed posts' callers. */
void alerts_free(struct alerts *alerts)
{
    if (alerts)
        map_clear(&alerts->storing, storing_free);
    free(alerts);
}

static void on_postponed(void *context, enum caller_event event)
{
    struct postponed_post *post = context;
    DL_DELETE(post->alerts->postponed, post);
    if (event == CALLER_OVERDUE)
        answer_error(caller_release(post->caller), 503, "the disk is not keeping up");
    free(post);
}

static void postpone(struct alerts *alerts, const struct arrival *arrival, int64_t group)
{
    struct postponed_post *post = mem_zeroed(sizeof *post);
    *post = (struct postponed_post){.alerts = alerts, .arrival = *arrival, .group = group};
    post->caller = caller_hold(arrival->connection, arrival->http, on_postponed, post);
    caller_set_deadline(post->caller, MAX_POSTPONED_MS);
    DL_APPEND(alerts->postponed, post);
}

/* The worst prospect among the messages that the record shows as waiting and the state rests on. */
static enum prospect prospect_of(struct alerts *alerts, int64_t group, int64_t since_id)
{
    struct stored_calls calls = {0};
    enum prospect worst = alert_group_read_waiting(alerts->reader, group, since_id, &calls)
                              ? PROSPECT_WAITS
                              : PROSPECT_DOOMED;
    for (size_t i = 0; i < calls.list.count && worst != PROSPECT_DOOMED; i++) {
        const enum prospect prospect = core_prospect(alerts->core, &calls.list.items[i]);
        worst = prospect == PROSPECT_WAITS ? worst : prospect;
    }
    free(calls.list.items);
    return worst;
}

/*
 * Reads what the group's space has been or will be told. Gives false while the record lags: a
 * notification is not stored yet, or a call has just ended and the record has yet to say how.
 */
static bool recall(struct alerts *alerts, int64_t group, struct told_group *told)
{
    *told = (struct told_group){0};
    if (map_get(&alerts->storing, &group, sizeof group))
        return false;
    store_begin_read(alerts->reader);
    *told = alert_group_find(alerts->reader, group);
    const enum prospect prospect =
        told->state ? prospect_of(alerts, group, told->state->since_id) : PROSPECT_WAITS;
    /* In any doubt nothing counts as told: better twice than never. */
    if (!store_end(alerts->reader, &(struct error){""}) || prospect != PROSPECT_WAITS) {
        free(told->state);
        told->state = NULL;
    }
    return prospect != PROSPECT_ENDED;
}

void alerts_resume(struct alerts *alerts, arrival_handler *handle, void *context)
{
    struct storing_group *storing;
    MAP_EACH (storing, &alerts->storing) {
        if (!core_is_storing(alerts->core, storing->call_id)) {
            map_remove(&alerts->storing, &storing->group, sizeof storing->group);
            storing_free(storing);
        }
    }
    /* A post that has to wait again goes to the end of the list, and its body is not read anew. */
    struct postponed_post *post;
    size_t count;
    DL_COUNT(alerts->postponed, post, count);
    while (count-- > 0 && (post = alerts->postponed)) {
        DL_DELETE(alerts->postponed, post);
        struct told_group told;
        if (!recall(alerts, post->group, &told)) {
            DL_APPEND(alerts->postponed, post);
            continue;
        }
        free(told.state);
        caller_release(post->caller);
        handle(context, &post->arrival);
        free(post);
    }
}

static int64_t group_id(const struct webhook *webhook, const char *key)
{
    char *name = mem_format("%s %s", webhook->name, key);
    const int64_t hash = hash_text(name);
    free(name);
    return hash | 1;
}

static struct request *request_for(const struct webhook_route *route, const char *thread_key,
                                   const char *text)
{
    const bool in_thread = route->settings->thread;
    json_t *message = mem_checked(json_pack("{s:s}", "text", text));
    if (in_thread)
        json_object_set_new(message, "thread", json_pack("{s:s}", "threadKey", thread_key));
    char *target =
        mem_format("%s%s", route->webhook->path,
                   in_thread ? "?messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD" : "");
    struct request *request = webhook_request("POST", target, message);
    free(target);
    json_decref(message);
    return request;
}

/* An alert was not told if it went to another space, or waited its turn and is now to be urgent. */
static void tie_marks_to_post(struct alert_notification *notification,
                              const struct alert_post *post)
{
    const uint64_t tie =
        (uint64_t)group_id(post->route->webhook, post->place->space) + post->urgent;
    for (size_t i = 0; i < notification->group.alerts.count; i++)
        notification->marks[i].state ^= tie << 1;
}

/* Makes the messages, or answers a repeat. */
static void tell(struct alerts *alerts, const struct alert_post *post,
                 struct alert_notification *notification, const struct told_group *told,
                 struct alert_messages *messages)
{
    tie_marks_to_post(notification, post);
    struct alert_state *next = alert_changes_find(notification, told->state);
    if (alert_changes_are_none(&notification->group, told->state, next) &&
        llabs(core_now(alerts->core).ms - told->at_ms) < REPEAT_MS) {
        answer_receipt(post->arrival->http, 200, told->call_id, post->place->space, RECEIPT_REPEAT);
        free(next);
        return;
    }
    next->since_id = told->state ? told->state->since_id : 0;
    messages->hashes.state = next;
    struct markup_parts parts = alert_text_write(&notification->group);
    for (size_t i = 0; i < parts.texts.count; i++)
        *ARRAY_PUSH(&messages->requests) =
            request_for(post->route, notification->key.text, parts.texts.items[i]);
    markup_parts_release(&parts);
}

bool alerts_read(struct alerts *alerts, const struct alert_post *post,
                 struct alert_messages *messages, struct error *error)
{
    struct alert_notification notification;
    if (!alertmanager_read(post->body, post->body_size, &notification, error))
        return false;
    *messages = (struct alert_messages){
        .hashes.group = group_id(post->route->webhook, notification.key.text),
        .urgent = notification.urgent,
        .urgent_fires = notification.urgent_fires,
        .fires = alert_group_may_fire(&notification.group),
    };
    struct told_group told;
    if (recall(alerts, messages->hashes.group, &told))
        tell(alerts, post, &notification, &told, messages);
    else
        postpone(alerts, post->arrival, messages->hashes.group);
    free(told.state);
    alertmanager_release(&notification);
    return true;
}

void alerts_note_call(struct alerts *alerts, const struct alert_messages *messages, int64_t call_id)
{
    if (!call_id) {
        free(messages->hashes.state);
        return;
    }
    const struct storing_group storing = {messages->hashes.group, call_id, messages->hashes.state};
    map_put(&alerts->storing, &storing.group, sizeof storing.group,
            mem_copy(&storing, sizeof storing));
}
