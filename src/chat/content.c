#include "chat/content.h"

#include "base/mem.h"
#include "base/text.h"
#include "chat/cards.h"
#include "chat/fences.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHAT_SYNTAX_NUMBER = 1,
};

static bool is_string(json_t *value)
{
    return json_is_string(value);
}

static bool is_enum(json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

/* Healthchecks writes its one section without a list around it. */
static bool is_card(const json_t *card)
{
    const json_t *sections = json_object_get(card, "sections");
    return json_is_object(card) && (!sections || json_is_null(sections) ||
                                    json_is_array(sections) || json_is_object(sections));
}

static bool are_cards(json_t *cards)
{
    size_t index;
    const json_t *card;
    json_array_foreach (cards, index, card)
        if (!is_card(card))
            return false;
    return json_is_array(cards);
}

static bool are_cards_v2(json_t *cards)
{
    size_t index;
    const json_t *item;
    json_array_foreach (cards, index, item) {
        const json_t *id = json_object_get(item, "cardId");
        if (!id)
            id = json_object_get(item, "card_id");
        if (!is_card(json_object_get(item, "card")) || json_object_size(item) != (id ? 2U : 1U))
            return false;
        if (id && !json_is_string(id) && !json_is_null(id))
            return false;
    }
    return json_is_array(cards);
}

static bool is_thread(json_t *thread)
{
    const char *key;
    const json_t *value;
    json_object_foreach (thread, key, value) {
        const bool known = strcmp(key, "name") == 0 || strcmp(key, "threadKey") == 0 ||
                           strcmp(key, "thread_key") == 0;
        if (!known || !(json_is_string(value) || json_is_null(value)))
            return false;
    }
    return json_is_object(thread) &&
           !(json_object_get(thread, "threadKey") && json_object_get(thread, "thread_key"));
}

/* Google takes a field by either of its names. */
static const struct {
    const char *name, *other_name;
    bool (*is_understood)(json_t *value);
} fields[CONTENT_FIELD_COUNT] = {
    [CONTENT_TEXT] = {"text", "text", is_string},
    [CONTENT_CARDS] = {"cards", "cards", are_cards},
    [CONTENT_CARDS_V2] = {"cardsV2", "cards_v2", are_cards_v2},
    [CONTENT_FALLBACK_TEXT] = {"fallbackText", "fallback_text", is_string},
    [CONTENT_PREVIEW_TEXT] = {"previewText", "preview_text", is_string},
    [CONTENT_THREAD] = {"thread", "thread", is_thread},
    [CONTENT_SYNTAX] = {"markupSyntax", "markup_syntax", is_enum},
};

const char *content_field_name(enum content_field field)
{
    return fields[field].name;
}

static bool read_field(struct content *content, const char *key, json_t *value)
{
    for (size_t i = 0; i < CONTENT_FIELD_COUNT; i++) {
        if (strcmp(key, fields[i].name) != 0 && strcmp(key, fields[i].other_name) != 0)
            continue;
        if (json_is_null(value))
            return true;
        if (content->fields[i] || !fields[i].is_understood(value))
            return false;
        if (json_string_length(value) || json_array_size(value) || json_object_size(value) ||
            json_integer_value(value))
            content->fields[i] = value;
        return true;
    }
    return false;
}

/* Without a syntax the app's default holds, which the gateway cannot see. */
static bool may_be_markdown(const json_t *syntax)
{
    return json_is_string(syntax) ? strcmp(json_string_value(syntax), "MARKUP_SYNTAX_CHAT") != 0
                                  : json_integer_value(syntax) != CHAT_SYNTAX_NUMBER;
}

bool content_read(const struct message *message, struct content *content)
{
    *content = (struct content){0};
    const char *key;
    json_t *value;
    json_object_foreach (message_json(message), key, value)
        if (!read_field(content, key, value))
            return false;
    /* It is not known whether Google shows both kinds in one message. */
    if (content->fields[CONTENT_CARDS] && content->fields[CONTENT_CARDS_V2])
        return false;
    const struct cards_summary cards = cards_summarize(content_cards(content));
    content->widgets = cards.widgets;
    content->endangers_others = cards.has_schemeless_link;
    const char *text = json_string_value(content->fields[CONTENT_TEXT]);
    if (!text)
        return content_cards(content) != NULL;
    content->leaves_code_open = fences_open_in_chat(text);
    content->endangers_others |=
        fences_read(text, may_be_markdown(content->fields[CONTENT_SYNTAX])) == FENCES_UNCLEAR;
    return true;
}

json_t *content_cards(const struct content *content)
{
    json_t *cards = content->fields[CONTENT_CARDS];
    return cards ? cards : content->fields[CONTENT_CARDS_V2];
}

static const char *text_or_empty(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

char *content_identity(const struct content *content, const char *prefix)
{
    json_t *const *given = content->fields;
    const json_t *thread = given[CONTENT_THREAD];
    const json_t *key = json_object_get(thread, "threadKey");
    const char *name = text_or_empty(json_object_get(thread, "name"));
    const char *syntax = text_or_empty(given[CONTENT_SYNTAX]);
    const json_int_t number = json_integer_value(given[CONTENT_SYNTAX]);
    /* The lengths keep one text from running into the next. */
    const struct phrase lengths =
        number || *syntax || *name
            ? phrase_of("%lld %zu %zu", (long long)number, strlen(syntax), strlen(name))
            : (struct phrase){""};
    return mem_format("%s%s%s%s%s:%s%s%s", prefix, given[CONTENT_TEXT] ? "t" : "-",
                      given[CONTENT_CARDS] ? "c" : "-", given[CONTENT_CARDS_V2] ? "v" : "-",
                      lengths.text, syntax, name,
                      text_or_empty(key ? key : json_object_get(thread, "thread_key")));
}
