#include "gateway/webhooks/alerts.h"

#include "base/clock.h"
#include "gateway/http/answer.h"
#include "gateway/http/caller.h"
#include "gateway/webhooks/alertmanager.h"
#include "store/alert_groups.h"

#include <jansson.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    /* Longer than any commit on a disk that has not stalled. */
    MAX_POSTPONED_MS = 10 * MS_PER_S,
};

struct storing_group {
    int64_t group, call_id;
};

struct postponed_post {
    struct alerts *alerts;
    struct arrival arrival;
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

/* The server has gone, and with it the postponed posts' callers. */
void alerts_free(struct alerts *alerts)
{
    if (alerts)
        map_clear(&alerts->storing, free);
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

static void postpone(struct alerts *alerts, const struct arrival *arrival)
{
    struct postponed_post *post = mem_zeroed(sizeof *post);
    *post = (struct postponed_post){.alerts = alerts, .arrival = *arrival};
    post->caller = caller_hold(arrival->connection, arrival->http, on_postponed, post);
    caller_set_deadline(post->caller, MAX_POSTPONED_MS);
    DL_APPEND(alerts->postponed, post);
}

void alerts_resume(struct alerts *alerts, arrival_handler *handle, void *context)
{
    struct storing_group *storing;
    MAP_EACH (storing, &alerts->storing) {
        if (!core_is_storing(alerts->core, storing->call_id)) {
            map_remove(&alerts->storing, &storing->group, sizeof storing->group);
            free(storing);
        }
    }
    /* A post that has to wait again goes to the end of the list. */
    struct postponed_post *post;
    size_t count;
    DL_COUNT(alerts->postponed, post, count);
    while (count-- > 0 && (post = alerts->postponed)) {
        DL_DELETE(alerts->postponed, post);
        caller_release(post->caller);
        handle(context, &post->arrival);
        free(post);
    }
}

static int64_t hash_of(const char *bytes, size_t size)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    int64_t hash;
    memcpy(&hash, SHA256((const unsigned char *)bytes, size, digest), sizeof hash);
    return hash | 1;
}

static struct request *request_for(const struct webhook_route *route, const char *thread_key,
                                   const char *text)
{
    json_t *message = mem_checked(json_pack("{s:s}", "text", text));
    char *body = mem_checked(json_dumps(message, JSON_COMPACT));
    char *target =
        route->settings->thread
            ? mem_format("%s?threadKey=%s&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD",
                         route->webhook->path, thread_key)
            : mem_text(route->webhook->path);
    struct request *request = request_new("POST", target, WEBHOOK_HEADERS, body, strlen(body));
    free(target);
    free(body);
    json_decref(message);
    return request;
}

/* Whether a call from `first_id` on has just ended, and the record has yet to say how. */
static bool record_lags(struct alerts *alerts, int64_t group, int64_t first_id)
{
    struct stored_calls calls = {0};
    alert_group_read_waiting(alerts->reader, group, first_id, &calls);
    bool lags = false;
    for (size_t i = 0; i < calls.list.count && !lags; i++)
        lags = !core_is_waiting(alerts->core, &calls.list.items[i]);
    free(calls.list.items);
    return lags;
}

/* Answers a repeat, and postpones a post that may turn out to be one. Gives false for the rest. */
static bool settle_repeat(struct alerts *alerts, const struct alert_post *post,
                          struct alert_hashes hashes)
{
    store_begin_read(alerts->reader);
    const int64_t repeated_id = alert_group_find_repeat(alerts->reader, hashes.group, hashes.body,
                                                        core_now(alerts->core).ms);
    const bool must_wait = map_get(&alerts->storing, &hashes.group, sizeof hashes.group) ||
                           (repeated_id && record_lags(alerts, hashes.group, repeated_id));
    store_end(alerts->reader, &(struct error){""}); /* better twice than never */
    if (must_wait)
        postpone(alerts, post->arrival);
    else if (repeated_id)
        answer_receipt(post->arrival->http, 200, repeated_id, post->place->space, RECEIPT_REPEAT);
    return must_wait || repeated_id;
}

bool alerts_read(struct alerts *alerts, const struct alert_post *post,
                 struct alert_messages *messages, struct error *error)
{
    struct alert_notification notification;
    if (!alertmanager_read(post->body, post->body_size, &notification, error))
        return false;
    char *group = mem_format("%s %s", post->route->webhook->name, notification.group.text);
    *messages = (struct alert_messages){
        .hashes = {hash_of(group, strlen(group)), hash_of(post->body, post->body_size)},
        .urgent = notification.urgent,
        .fires = notification.fires};
    free(group);
    if (!settle_repeat(alerts, post, messages->hashes))
        for (size_t i = 0; i < notification.parts.texts.count; i++)
            *ARRAY_PUSH(&messages->requests) = request_for(post->route, notification.group.text,
                                                           notification.parts.texts.items[i]);
    markup_parts_release(&notification.parts);
    return true;
}

void alerts_note_call(struct alerts *alerts, const struct alert_messages *messages, int64_t call_id)
{
    const struct storing_group storing = {messages->hashes.group, call_id};
    map_put(&alerts->storing, &storing.group, sizeof storing.group,
            mem_copy(&storing, sizeof storing));
}
