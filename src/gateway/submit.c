#include "gateway/submit.h"

#include "gateway/exchange.h"
#include "gateway/storage.h"
#include "gateway/webhooks/webhook_route.h"

#include <jansson.h>
#include <stdlib.h>

static bool has_room(const struct gateway *gateway, const struct post *post, bool is_stored,
                     struct error *error)
{
    const struct place *place = &post->facts->place;
    int64_t size_bytes = 0;
    for (size_t i = 0; i < post->count; i++)
        size_bytes += (int64_t)post->requests[i]->body_size;
    if (journal_is_full(gateway->journal))
        return FAIL(error, "the database is not keeping up");
    if (!admission_has_room(&gateway->admission, gateway->config,
                            server_max_connections(gateway->server), place, size_bytes, error))
        return false;
    return !is_stored || storage_has_room(gateway->storage, place, size_bytes, error) ||
           FAIL(error, "%s, so this call was not taken", error->message);
}

static bool writes_message(const struct call_facts *facts)
{
    const char *verb = text_after(facts->method, "spaces.messages.");
    return verb && (!strcmp(verb, "create") || !strcmp(verb, "patch") || !strcmp(verb, "update"));
}

static bool matches_urgent(struct gateway *gateway, const struct post *post,
                           struct message *const *messages)
{
    const struct place *place = &post->facts->place;
    const struct pattern *pattern = config_at(gateway->config, place).urgent_match;
    if (!pattern)
        return false;
    struct pattern_search search = pattern_search_begin(pattern);
    for (size_t i = 0; i < post->count && !search.gave_up; i++)
        if (messages[i] && message_matches(messages[i], &search))
            return true;
    if (search.gave_up)
        notice(&gateway->notices, NOTICE_PATTERN,
               "urgent_match reached its limit on a message for spaces/%s, and counts as not "
               "matching; simplify the pattern",
               place->space);
    return false;
}

static bool is_muted(struct gateway *gateway, const struct post *post,
                     struct message *const *messages)
{
    const struct mute_candidate candidate = {&post->facts->place, post->sender.text, messages,
                                             post->count};
    return post->facts->queued && strcmp(post->facts->method, "spaces.messages.create") == 0 &&
           mutes_take(&gateway->mutes, &candidate, gateway_now(gateway).ms);
}

/* Replaces the post's first request and its message, if the webhook has a mention. */
static void open_with_mention(const struct config *config, const struct post *post,
                              struct message **first)
{
    const struct webhook_settings *settings = map_get_text(&config->webhooks, post->webhook->name);
    json_t *json = *first ? message_json(*first) : NULL;
    if (!settings->mention || !json_is_object(json))
        return;
    const char *text = json_string_value(json_object_get(json, "text"));
    /* A code block must start its line. */
    const char *gap = text && text_after(text, "```") ? "\n" : " ";
    json_object_set_new(json, "text",
                        text ? json_sprintf("%s%s%s", settings->mention, gap, text)
                             : json_string(settings->mention));
    struct request *plain = post->requests[0];
    post->requests[0] = webhook_request(plain->verb, plain->target, json);
    message_free(*first);
    *first = request_message(post->requests[0]);
    free(plain);
}

static struct merge_traits traits_of(const struct post *post, const struct message *message,
                                     struct kept_request *kept)
{
    struct merge_traits traits = post->webhook
                                     ? webhook_keep(post->webhook, post->facts, message, kept)
                                     : merge_traits_of(post->facts, kept->request, message);
    if (post->alert.group)
        traits.thread = (uint32_t)post->alert.group;
    /* A caller who waits for a new message wants that very message's name. */
    const bool may_merge =
        post->facts->queued ? post->wait != WAIT_AS_ASKED : traits.kind == MERGE_EDIT;
    return may_merge ? traits
                     : (struct merge_traits){.thread = traits.thread,
                                             .message = traits.message,
                                             .credential = traits.credential};
}

static struct submitted mute_one(struct gateway *gateway, const struct post *post, size_t index,
                                 const struct message *message)
{
    struct kept_request kept = {.request = post->requests[index]};
    /* With its traits, a what-if can show how the call would have gone. */
    const struct call_details details = {.sender = post->sender,
                                         .traits = traits_of(post, message, &kept)};
    free(kept.request);
    return (struct submitted){core_mute(gateway->core, post->facts, &details), NULL};
}

static struct submitted submit_one(struct gateway *gateway, const struct post *post, size_t index,
                                   const struct message *message, bool urgent)
{
    struct kept_request kept = {.request = post->requests[index], .alert.group = post->alert.group};
    kept.alert.state = index == 0 ? post->alert.state : NULL;
    if (post->id_slot != ID_NONE)
        kept.id = creation_request_id();
    const struct merge_traits traits = traits_of(post, message, &kept);
    struct exchange *exchange = exchange_new(gateway, post->facts, kept);
    const struct submission submission = {
        .facts = post->facts,
        .details = {post->sender, urgent, post->id_slot, traits},
        .request = &exchange->kept,
        .caller = exchange,
        .wait = index == 0 ? post->wait : WAIT_NOT,
        .wait_ms = post->wait_ms,
        .stored_with_next = index + 1 < post->count,
    };
    exchange->call = core_submit(gateway->core, &submission);
    return (struct submitted){core_call_id(exchange->call), exchange};
}

struct submitted submit_post(struct gateway *gateway, const struct post *post, struct error *error)
{
    struct message **messages = mem_zeroed(post->count * sizeof(struct message *));
    for (size_t i = 0; writes_message(post->facts) && i < post->count; i++)
        messages[i] = request_message(post->requests[i]);
    const bool pages = post->urgent || matches_urgent(gateway, post, messages);
    const bool urgent = pages || post->quietly_urgent;
    if (pages && post->wants_mention && post->webhook)
        open_with_mention(gateway->config, post, &messages[0]);
    const bool muted = !urgent && is_muted(gateway, post, messages);
    const bool is_taken = has_room(gateway, post, post->facts->queued && !muted, error);

    struct submitted first = {0};
    for (size_t i = 0; i < post->count; i++) {
        struct submitted one = {0};
        if (!is_taken)
            free(post->requests[i]);
        else
            one = muted ? mute_one(gateway, post, i, messages[i])
                        : submit_one(gateway, post, i, messages[i], urgent);
        first = i == 0 ? one : first;
        message_free(messages[i]);
    }
    free(messages);
    return first;
}
