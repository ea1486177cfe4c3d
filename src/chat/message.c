#include "chat/message.h"

#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct message {
    json_t *json;
};

static const char *const card_fields[] = {"cards", "cardsV2", "cards_v2"};

struct message *message_parse(const char *body, size_t size)
{
    json_t *json = json_parse_bounded(body, size, JSON_REJECT_DUPLICATES);
    if (!json_is_object(json)) {
        json_decref(json);
        return NULL;
    }
    struct message *message = mem_zeroed(sizeof *message);
    message->json = json;
    return message;
}

void message_free(struct message *message)
{
    if (message)
        json_decref(message->json);
    free(message);
}

json_t *message_json(const struct message *message)
{
    return message->json;
}

/* `key` is that of the nearest field. Gives true to end the walk. */
typedef bool string_visitor(void *context, const char *key, const char *text);

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static bool walk(json_t *value, const char *key, string_visitor *visit, void *context)
{
    if (json_is_string(value))
        return visit(context, key, json_string_value(value));
    size_t index;
    json_t *item;
    json_array_foreach (value, index, item)
        if (walk(item, key, visit, context))
            return true;
    json_object_foreach (value, key, item)
        if (walk(item, key, visit, context))
            return true;
    return false;
}

static bool walk_cards(const struct message *message, string_visitor *visit, void *context)
{
    for (size_t i = 0; i < COUNT_OF(card_fields); i++)
        if (walk(json_object_get(message->json, card_fields[i]), "", visit, context))
            return true;
    return false;
}

static bool string_matches(void *search, const char *key, const char *text)
{
    (void)key;
    return pattern_search_matches(search, text);
}

bool message_matches(const struct message *message, struct pattern_search *search)
{
    const char *text = json_string_value(json_object_get(message->json, "text"));
    return (text && pattern_search_matches(search, text)) ||
           walk_cards(message, string_matches, search);
}

static bool print_if_shown(void *context, const char *key, const char *text)
{
    static const char *const shown[] = {"title", "subtitle", "header", "text", "content"};
    FILE *preview = context;
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (*text && strcmp(key, shown[i]) == 0)
            fprintf(preview, "%s%s", ftell(preview) ? " | " : "", text);
    return false;
}

char *message_preview(const struct message *message)
{
    const json_t *own = json_object_get(message->json, "text");
    if (json_string_length(own))
        return mem_text(json_string_value(own));
    char *text;
    size_t size;
    FILE *preview = mem_checked(open_memstream(&text, &size));
    walk_cards(message, print_if_shown, preview);
    fclose(preview);
    return mem_checked(text);
}

/* Google reads more than strict JSON, so all that might be an object or another encoding passes. */
static bool is_plain_text(const char *body, size_t size)
{
    static const char utf8_mark[] = "\xEF\xBB\xBF";
    size_t at = size >= strlen(utf8_mark) && !memcmp(body, utf8_mark, strlen(utf8_mark))
                    ? strlen(utf8_mark)
                    : 0;
    if (memchr(body, '\0', size))
        return false;
    while (at < size && strchr(" \t\r\n\f\v", body[at]))
        at++;
    const bool may_be_comment = at < size && body[at] == '/' && memchr(body, '{', size);
    return at == size || (body[at] != '{' && !may_be_comment);
}

/* The first of the fields that is there and not empty, or NULL. */
static const char *first_filled(const json_t *json, const char *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_object_get(json, fields[i]);
        const bool empty = !value || json_is_null(value) ||
                           (json_is_string(value) && !json_string_length(value)) ||
                           (json_is_array(value) && !json_array_size(value));
        if (!empty)
            return fields[i];
    }
    return NULL;
}

static bool may_show_something(const json_t *json)
{
    static const char *const fields[] = {
        "text",
        "cards",
        "cardsV2",
        "cards_v2",
        "attachment",
        "attachedGifs",
        "attached_gifs",
        "accessoryWidgets",
        "accessory_widgets",
        "actionResponse",
        "action_response",
        "quotedMessageMetadata",
        "quoted_message_metadata",
        "fallbackText",
        "fallback_text",
        "formattedText",
        "formatted_text",
    };
    return first_filled(json, fields, COUNT_OF(fields)) != NULL;
}

bool message_has_cards(const json_t *json)
{
    return first_filled(json, card_fields, COUNT_OF(card_fields)) != NULL;
}

/* Chat has none of these fields. Google is left to judge an empty one, and one beside cards. */
bool message_check_not_slack(const struct message *message, struct error *error)
{
    static const char *const fields[] = {
        "blocks", "attachments", "channel",   "username",     "icon_emoji",   "icon_url",
        "mrkdwn", "link_names",  "thread_ts", "unfurl_links", "unfurl_media",
    };
    const char *field = message ? first_filled(message->json, fields, COUNT_OF(fields)) : NULL;
    return !field || message_has_cards(message->json) ||
           FAIL(error, "'%s' is Slack's field, not Chat's; post this to /webhooks/NAME/slack",
                field);
}

bool message_check(const struct message *message, const char *body, size_t size,
                   struct error *error)
{
    if (!message && size > strlen("payload=") && !memcmp(body, "payload=", strlen("payload=")))
        return FAIL(error, "this is a form for Slack; post it to /webhooks/NAME/slack");
    if (!message)
        return !is_plain_text(body, size) ||
               FAIL(error, "the body is not a JSON object; post one like {\"text\": \"Hello\"}");
    if (!message_check_not_slack(message, error))
        return false;
    const size_t text_bytes = json_string_length(json_object_get(message->json, "text"));
    if (text_bytes > MAX_MESSAGE_BYTES)
        return FAIL(error, "the text has %zu bytes, and Google takes at most %d", text_bytes,
                    MAX_MESSAGE_BYTES);
    if (may_show_something(message->json))
        return true;
    if (json_object_get(message->json, "groupKey") && json_object_get(message->json, "alerts"))
        return FAIL(error, "this is Alertmanager's payload, not a Chat message; post it to "
                           "/webhooks/NAME/alertmanager");
    return FAIL(error, "the message has nothing to show; give it text, cards or cardsV2");
}
