#include "gateway/alerts.h"

#include "gateway/exchange.h"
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
    struct map storing;
    struct postponed_post *postponed;
};

struct alerts *alerts_new(void)
{
    return mem_zeroed(sizeof(struct alerts));
}

/* The server has gone, and with it the postponed posts' callers. */
void alerts_free(struct alerts *alerts)
{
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

void alerts_resume(struct gateway *gateway, arrival_handler *handle)
{
    struct alerts *alerts = gateway->alerts;
    struct storing_group *storing;
    MAP_EACH (storing, &alerts->storing) {
        if (!core_is_storing(gateway->core, storing->call_id)) {
            map_remove(&alerts->storing, &storing->group, sizeof storing->group);
            free(storing);
        }
    }
    /* One that has to wait again goes to the end of the list. */
    struct postponed_post *post;
    size_t count;
    DL_COUNT(alerts->postponed, post, count);
    while (count-- > 0 && (post = alerts->postponed)) {
        DL_DELETE(alerts->postponed, post);
        caller_release(post->caller);
        handle(gateway, &post->arrival);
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

/* So that a page never passes what was said earlier about its own group. */
static void promote_waiting(struct gateway *gateway, int64_t group)
{
    struct stored_calls calls = {0};
    store_begin_read(gateway->reader);
    alert_group_read_waiting(gateway->reader, group, 0, &calls);
    store_end(gateway->reader, &(struct error){""});
    for (size_t i = calls.list.count; i-- > 0;) {
        const struct stored_call *call = &calls.list.items[i];
        if (call->merged_into)
            core_promote(gateway->core, &call->facts, call->merged_into, true);
        core_promote(gateway->core, &call->facts, call->id, true);
    }
    free(calls.list.items);
}

static bool matches_urgent(struct gateway *gateway, const struct place *place,
                           const struct markup_parts *parts)
{
    const struct pattern *pattern = config_at(gateway->config, place).urgent_match;
    if (!pattern)
        return false;
    struct pattern_search search = pattern_search_begin(pattern);
    for (size_t i = 0; i < parts->texts.count && !search.gave_up; i++)
        if (pattern_search_matches(&search, parts->texts.items[i]))
            return true;
    if (search.gave_up)
        notice_pattern_limit(&gateway->notices, place);
    return false;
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

/* The first part has the caller, and all are committed together. Gives the last part's id. */
static int64_t submit_parts(struct gateway *gateway, const struct alert_post *post,
                            const struct alert_notification *notification,
                            struct alert_hashes hashes)
{
    int64_t call_id = 0;
    for (size_t i = 0, count = notification->parts.texts.count; i < count; i++) {
        const bool is_last = i + 1 == count;
        struct kept_request kept = {
            .request = request_for(post->route, notification->group.text,
                                   notification->parts.texts.items[i]),
            .id = creation_request_id(),
            .alert = {hashes.group, i == 0 ? hashes.body : 0},
        };
        struct message *message = request_message(kept.request);
        struct submission submission = {
            .facts = post->facts,
            .details = {.sender = arrival_sender(post->arrival),
                        .urgent = notification->urgent,
                        .id_slot = ID_IN_QUERY,
                        .traits = webhook_keep(post->route->webhook, post->facts, message, &kept)},
            .wait = i == 0 ? WAIT_IF_FIRST : WAIT_NOT,
            .stored_with_next = !is_last,
        };
        message_free(message);
        call_id = exchange_begin(gateway, i == 0 ? post->arrival : NULL, kept, &submission, false);
    }
    return call_id;
}

/* Whether a call from `first_id` on has just ended, and the record has yet to say how. */
static bool record_lags(struct gateway *gateway, int64_t group, int64_t first_id)
{
    struct stored_calls calls = {0};
    alert_group_read_waiting(gateway->reader, group, first_id, &calls);
    bool lags = false;
    for (size_t i = 0; i < calls.list.count && !lags; i++)
        lags = !core_is_waiting(gateway->core, &calls.list.items[i].facts, calls.list.items[i].id);
    free(calls.list.items);
    return lags;
}

static void take_in_turn(struct gateway *gateway, const struct alert_post *post,
                         struct alert_notification *notification, struct alert_hashes hashes)
{
    store_begin_read(gateway->reader);
    const int64_t repeated_id = alert_group_find_repeat(gateway->reader, hashes.group, hashes.body,
                                                        gateway_now(gateway).ms);
    const bool must_wait = repeated_id && record_lags(gateway, hashes.group, repeated_id);
    store_end(gateway->reader, &(struct error){""}); /* better twice than never */
    if (must_wait) {
        postpone(gateway->alerts, post->arrival);
        return;
    }
    if (repeated_id) {
        answer_receipt(post->arrival->http, 200, repeated_id, post->facts->place.space, true);
        return;
    }
    notification->urgent |=
        post->urgent || matches_urgent(gateway, &post->facts->place, &notification->parts);
    if (notification->urgent)
        promote_waiting(gateway, hashes.group);
    const struct storing_group storing = {hashes.group,
                                          submit_parts(gateway, post, notification, hashes)};
    map_put(&gateway->alerts->storing, &hashes.group, sizeof hashes.group,
            mem_copy(&storing, sizeof storing));
}

bool alerts_take(struct gateway *gateway, const struct alert_post *post, struct error *error)
{
    struct alert_notification notification;
    if (!alertmanager_read(post->body, post->body_size, &notification, error))
        return false;
    char *group = mem_format("%s %s", post->route->webhook->name, notification.group.text);
    const struct alert_hashes hashes = {hash_of(group, strlen(group)),
                                        hash_of(post->body, post->body_size)};
    free(group);
    if (map_get(&gateway->alerts->storing, &hashes.group, sizeof hashes.group))
        postpone(gateway->alerts, post->arrival);
    else
        take_in_turn(gateway, post, &notification, hashes);
    markup_parts_release(&notification.parts);
    return true;
}
