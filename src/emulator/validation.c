#include "emulator/validation.h"

#include "base/map.h"

#include <inttypes.h>

enum {
    MAX_BYTES = 32000,
};

/* Google takes a field by either spelling, and null for none. */
static const json_t *field(const json_t *object, const char *camel, const char *snake)
{
    const json_t *value = json_object_get(object, camel);
    if (!value)
        value = json_object_get(object, snake);
    return json_is_null(value) ? NULL : value;
}

static bool is_list_of_objects(const json_t *list)
{
    size_t index;
    const json_t *item;
    json_array_foreach (list, index, item)
        if (!json_is_object(item))
            return false;
    return !list || json_is_array(list);
}

static bool have_own_ids(const json_t *cards)
{
    struct map ids = {0};
    size_t index;
    json_t *card;
    json_array_foreach (cards, index, card) {
        const char *id = json_string_value(field(card, "cardId", "card_id"));
        if (id && *id && !map_get_text(&ids, id))
            map_put_text(&ids, id, card);
    }
    const bool own = map_count(&ids) == json_array_size(cards);
    map_clear(&ids, NULL);
    return own;
}

bool validation_check_message(const json_t *message, size_t size, bool is_new,
                              const struct behaviour *behaviour, struct error *error)
{
    const json_t *text = field(message, "text", "text"), *cards = field(message, "cards", "cards");
    const json_t *cards_v2 = field(message, "cardsV2", "cards_v2");
    const int64_t text_bytes = (int64_t)json_string_length(text);
    const int64_t card_count = (int64_t)(json_array_size(cards) + json_array_size(cards_v2));
    if (size > MAX_BYTES)
        return FAIL(error, "A message has at most %d bytes.", MAX_BYTES);
    if ((text && !json_is_string(text)) || !is_list_of_objects(cards) ||
        !is_list_of_objects(cards_v2))
        return FAIL(error, "Invalid JSON payload received. A field has the wrong type.");
    if (is_new && !text_bytes && !card_count &&
        !json_array_size(json_object_get(message, "attachment")))
        return FAIL(error, "Message cannot be empty.");
    if (json_array_size(cards_v2) > 1 && !have_own_ids(cards_v2))
        return FAIL(error, "Each of several cards needs its own cardId.");
    if (behaviour->max_text_bytes && text_bytes > behaviour->max_text_bytes)
        return FAIL(error, "A message has at most %" PRId64 " bytes of text.",
                    behaviour->max_text_bytes);
    if (behaviour->max_cards && card_count > behaviour->max_cards)
        return FAIL(error, "A message has at most %" PRId64 " cards.", behaviour->max_cards);
    return true;
}
