#include "message/merge.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/mem.h"
#include "chat/cards.h"
#include "chat/content.h"
#include "chat/envelope.h"
#include "chat/url.h"
#include "message/fold.h"
#include "message/heading.h"

#include <assert.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#define SEPARATOR "\n\n"
#define CLOSING_FENCE "\n```"

enum {
    CARD_ID_BYTES = sizeof "\"cardId\":\"card-123456\",",
    SENT_LINE_BYTES = sizeof CLOSING_FENCE "\n_(sent 2026-03-01 14:05:30 UTC+0545)_",
};

/* The most that a count adds. A member's own braces and field names pay for its separators. */
static const struct message_size card_count_size = {.body_bytes = 84};

/* Neighbours that are identical, but for the words in which their texts fold. */
struct merged_part {
    struct message *message;
    struct content content;
    struct fold *fold; /* NULL if they have no text */
    int32_t count;
};

struct merger {
    struct message_size limits, size;
    int32_t max_members, members;
    size_t max_widgets, widgets;
    bool is_remaking;
    int64_t since_ms;
    struct request *first;
    char *identity;
    ARRAY(struct merged_part) parts;
};

/* Frees the text. Never gives 0. Two texts that collide only go unmerged, or stay in order. */
static uint32_t hash_and_free(char *text)
{
    const uint32_t hash = (uint32_t)crc32_z(0, (const unsigned char *)text, strlen(text));
    free(text);
    return hash ? hash : 1;
}

/*
 * For a text with a token, since a CRC would give away some of its bits. It is independent of the
 * CRC too: an edit is replaced on the word of both.
 */
static uint32_t digest_and_free(char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    uint32_t hash;
    memcpy(&hash, SHA256((const unsigned char *)text, strlen(text), digest), sizeof hash);
    free(text);
    return hash ? hash : 1;
}

static uint32_t named_message(const struct call_facts *facts, const char *target)
{
    const size_t path_size = strcspn(target, "?");
    const char *query = target[path_size] ? target + path_size + 1 : NULL;
    const char *in_path = memmem(target, path_size, "/messages/", strlen("/messages/"));
    char *id;
    if (in_path) {
        in_path += strlen("/messages/");
        id = url_decode(in_path, strcspn(in_path, "/:?"));
    } else if (!(id = url_parameter(query, "messageId"))) {
        id = url_parameter(query, "message_id");
    }
    const uint32_t hash = id ? hash_and_free(mem_format("%s/%s", facts->place.space, id)) : 0;
    free(id);
    return hash;
}

uint32_t merge_thread_of(const struct request *request, const struct message *message)
{
    const json_t *thread = message ? json_object_get(message_json(message), "thread") : NULL;
    static const char *const names[] = {"name", "threadKey", "thread_key"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *in_body = json_string_value(json_object_get(thread, names[i]));
        char *value = in_body && *in_body ? mem_text(in_body)
                      : i > 0             ? url_parameter(url_query(request->target), names[i])
                                          : NULL;
        if (value && *value)
            return hash_and_free(value);
        free(value);
    }
    return 0;
}

/* What the new messages of one group share, as a new string. NULL if this one goes alone. */
static char *group_identity(const struct envelope *envelope, const struct message *message,
                            struct content *content)
{
    if (!envelope->understood || envelope->values[ENVELOPE_MASK].size || !message ||
        !content_read(message, content))
        return NULL;
    char *outside = envelope_identity(envelope, ENVELOPE_REQUEST_END);
    char *identity = content_identity(content, outside);
    free(outside);
    return identity;
}

static struct message_size size_of(const struct content *content, size_t body_bytes)
{
    const size_t text_bytes = json_string_length(content->fields[CONTENT_TEXT]) +
                              (content->leaves_code_open ? strlen(CLOSING_FENCE) : 0);
    return (struct message_size){.text_bytes = (int32_t)text_bytes,
                                 .cards = (int32_t)json_array_size(content_cards(content)),
                                 .body_bytes = (int32_t)body_bytes};
}

struct merge_traits merge_traits_of(const struct call_facts *facts, const struct request *request,
                                    const struct message *message)
{
    const struct envelope envelope = envelope_read(request);
    struct merge_traits traits = {
        .message = named_message(facts, request->target),
        .credential =
            (uint16_t)digest_and_free(envelope_identity(&envelope, ENVELOPE_CREDENTIAL_END)),
    };
    if (strcmp(facts->method, "spaces.messages.create") == 0) {
        traits.thread = merge_thread_of(request, message);
        struct content content;
        char *identity = group_identity(&envelope, message, &content);
        if (identity && content.endangers_others) {
            free(identity);
        } else if (identity) {
            traits.kind = MERGE_MESSAGE;
            traits.group = digest_and_free(identity);
            traits.size = size_of(&content, request->body_size);
        }
    } else if (strcmp(facts->method, "spaces.messages.patch") == 0 ||
               strcmp(facts->method, "spaces.messages.update") == 0) {
        /* Without a mask, a later edit need not set all that this one does. */
        if (envelope.understood && envelope.values[ENVELOPE_MASK].size && message) {
            traits.kind = MERGE_EDIT;
            traits.group = digest_and_free(envelope_identity(&envelope, ENVELOPE_FIELD_COUNT));
        }
    }
    return traits;
}

static bool add_within(struct message_size *sum, struct message_size more,
                       struct message_size limits)
{
    if ((int64_t)sum->text_bytes + more.text_bytes > limits.text_bytes ||
        (int64_t)sum->cards + more.cards > limits.cards ||
        (int64_t)sum->body_bytes + more.body_bytes > limits.body_bytes)
        return false;
    sum->text_bytes += more.text_bytes;
    sum->cards += more.cards;
    sum->body_bytes += more.body_bytes;
    return true;
}

static const struct message_size no_limits = {INT32_MAX, INT32_MAX, INT32_MAX};

bool message_size_add(struct message_size *sum, struct message_size more,
                      struct message_size limits)
{
    const struct message_size heading_size = heading_max_size(more);
    if (more.text_bytes)
        more.text_bytes += (int32_t)strlen(SEPARATOR);
    more.body_bytes += more.cards * CARD_ID_BYTES;
    if (sum->body_bytes)
        return add_within(sum, more, limits);
    *sum = heading_size;
    return add_within(sum, more, no_limits);
}

struct merger *merger_new(const struct message_size *limits)
{
    struct merger *merger = mem_zeroed(sizeof *merger);
    merger->limits = limits ? *limits : no_limits;
    merger->max_members = limits ? MAX_MERGED_MESSAGES : INT32_MAX;
    merger->max_widgets = limits ? MAX_WIDGETS : SIZE_MAX;
    merger->is_remaking = !limits;
    return merger;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    for (size_t i = 0; i < merger->parts.count; i++) {
        message_free(merger->parts.items[i].message);
        fold_free(merger->parts.items[i].fold);
    }
    free(merger->parts.items);
    free(merger->identity);
    free(merger->first);
    free(merger);
}

static struct request *copy_request(const struct request *request)
{
    return request_new(request->verb, request->target, request->headers, request->body,
                       request->body_size);
}

static bool differ_only_in_text(const struct content *a, const struct content *b)
{
    for (enum content_field field = 0; field < CONTENT_FIELD_COUNT; field++)
        if (field != CONTENT_TEXT && a->fields[field] != b->fields[field] &&
            !json_equal(a->fields[field], b->fields[field]))
            return false;
    return true;
}

/* Makes room for the widget that says how often a part with no text came. */
static enum fold_result count_cards(struct merger *merger, const struct merged_part *last)
{
    if (last->count > 1)
        return FOLD_ADDED;
    if (merger->widgets >= merger->max_widgets ||
        !add_within(&merger->size, card_count_size, merger->limits))
        return FOLD_FULL;
    merger->widgets++;
    return FOLD_ADDED;
}

static enum fold_result fold_in(struct merger *merger, struct merged_part *last, const char *text)
{
    /* Of all that folding adds, only the line end before the count is longer in JSON. */
    const int32_t escape_bytes = last->count == 1;
    const int64_t room =
        min_i64(merger->limits.text_bytes - merger->size.text_bytes,
                merger->limits.body_bytes - merger->size.body_bytes - escape_bytes);
    const size_t before = fold_bytes(last->fold);
    const enum fold_result result =
        room < 0 ? FOLD_FULL : fold_add(last->fold, text, before + (size_t)room);
    if (result == FOLD_ADDED) {
        const int32_t growth = (int32_t)(fold_bytes(last->fold) - before);
        merger->size.text_bytes += growth;
        merger->size.body_bytes += growth + escape_bytes;
    }
    return result;
}

static bool start_part(struct merger *merger, struct merged_part part, const char *text)
{
    if (merger->parts.count && merger->widgets + part.content.widgets > merger->max_widgets)
        return false;
    /* Numbers may be longer when written again, so the size as sent will not do. */
    struct message_size size =
        size_of(&part.content, json_dumpb(message_json(part.message), NULL, 0, JSON_COMPACT));
    if (text) {
        part.fold = fold_new(text);
        const int32_t count_bytes = (int32_t)fold_bytes(part.fold) - size.text_bytes;
        size.text_bytes += count_bytes;
        size.body_bytes += count_bytes + (count_bytes > 0);
    }
    if (!message_size_add(&merger->size, size, merger->limits)) {
        fold_free(part.fold);
        return false;
    }
    merger->widgets += part.content.widgets;
    *ARRAY_PUSH(&merger->parts) = part;
    return true;
}

/*
 * On success the merger has taken the part's message. A text that would fold but has no room never
 * starts a part, so the limits choose the members and have no say in the bytes.
 */
static bool add_part(struct merger *merger, struct merged_part part)
{
    const char *own = json_string_value(part.content.fields[CONTENT_TEXT]);
    char *text =
        own ? mem_format("%s%s", own, part.content.leaves_code_open ? CLOSING_FENCE : "") : NULL;
    struct merged_part *last =
        merger->parts.count ? &merger->parts.items[merger->parts.count - 1] : NULL;
    enum fold_result result = FOLD_UNLIKE;
    if (last && differ_only_in_text(&last->content, &part.content))
        result = text ? fold_in(merger, last, text) : count_cards(merger, last);
    if (result == FOLD_ADDED) {
        last->count++;
        message_free(part.message);
    }
    const bool added =
        result == FOLD_UNLIKE ? start_part(merger, part, text) : result == FOLD_ADDED;
    free(text);
    return added;
}

bool merger_add(struct merger *merger, const struct request *request, int64_t accepted_ms)
{
    if (merger->members == merger->max_members)
        return false;
    const struct envelope envelope = envelope_read(request);
    struct merged_part part = {message_parse(request->body, request->body_size), .count = 1};
    char *identity = group_identity(&envelope, part.message, &part.content);
    /* A message that is being made again keeps its members, whatever release chose them. */
    if (part.content.endangers_others && !merger->is_remaking) {
        free(identity);
        identity = NULL;
    }
    const bool is_first = merger->members == 0;
    const bool of_group =
        identity && (is_first || (merger->identity && strcmp(identity, merger->identity) == 0));
    const bool added = of_group && add_part(merger, part);
    if (!added)
        message_free(part.message);
    if (is_first) {
        merger->first = copy_request(request);
        merger->identity = identity;
        merger->since_ms = accepted_ms;
    } else {
        free(identity);
    }
    merger->members += added || is_first;
    return added || is_first;
}

struct message_size merger_size(const struct merger *merger)
{
    return merger->size;
}

/* NULL for a summary that no member has. */
static json_t *join_strings(const struct merger *merger, enum content_field field)
{
    const struct merged_part *parts = merger->parts.items;
    char *heading =
        heading_of(parts->message, &parts->content, field, merger->members, merger->since_ms);
    char *text;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&text, &size));
    fputs(heading, stream);
    for (size_t i = 0; i < merger->parts.count; i++) {
        const char *own = json_string_value(parts[i].content.fields[field]);
        if (own && field == CONTENT_TEXT) {
            char *entry = fold_text(parts[i].fold);
            fprintf(stream, SEPARATOR "%s", entry);
            free(entry);
        } else if (own) {
            fprintf(stream, "\n%s", own);
        }
    }
    fclose(stream);
    const bool is_shown = field == CONTENT_TEXT || size > strlen(heading);
    json_t *joined = is_shown ? mem_checked(json_stringn_nocheck(text, size)) : NULL;
    free(heading);
    free(text);
    return joined;
}

/* Both kinds of card write a paragraph alike. */
static void show_count(json_t *card, int32_t count)
{
    json_t *sections = json_object_get(card, "sections");
    if (!json_is_array(sections))
        json_object_set_new(card, "sections",
                            json_is_object(sections) ? json_pack("[O]", sections) : json_array());
    json_array_append_new(json_object_get(card, "sections"),
                          json_pack("{s:[{s:{s:s}}]}", "widgets", "textParagraph", "text",
                                    phrase_of("<i>(%d times)</i>", (int)count).text));
}

/* A card keeps its id unless it has none, or an earlier card has the same. */
static void make_card_ids_unique(json_t *cards)
{
    struct map taken = {0};
    size_t index, number = 0;
    json_t *card;
    json_array_foreach (cards, index, card) {
        const char *id = NULL;
        struct phrase made;
        json_unpack(card, "{s?s}", json_object_get(card, "card_id") ? "card_id" : "cardId", &id);
        while (!id || !*id || map_get_text(&taken, id)) {
            made = phrase_of("card-%zu", ++number);
            id = made.text;
        }
        map_put_text(&taken, id, card);
        json_object_set_new(card, "cardId", json_string(id));
        json_object_del(card, "card_id");
    }
    map_clear(&taken, NULL);
}

static json_t *join_cards(const struct merger *merger, enum content_field field)
{
    json_t *joined = mem_checked(json_array());
    for (size_t i = 0; i < merger->parts.count; i++) {
        const struct merged_part *part = &merger->parts.items[i];
        json_t *cards = mem_checked(json_deep_copy(part->content.fields[field]));
        json_t *last = json_array_get(cards, json_array_size(cards) - 1);
        if (part->count > 1 && !part->content.fields[CONTENT_TEXT])
            show_count(field == CONTENT_CARDS ? last : json_object_get(last, "card"), part->count);
        json_array_extend(joined, cards);
        json_decref(cards);
    }
    if (field == CONTENT_CARDS_V2)
        make_card_ids_unique(joined);
    return joined;
}

static json_t *join_field(const struct merger *merger, enum content_field field)
{
    json_t *first = merger->parts.items[0].content.fields[field];
    switch (field) {
    case CONTENT_CARDS:
    case CONTENT_CARDS_V2:
        return first ? join_cards(merger, field) : NULL;
    case CONTENT_THREAD:
    case CONTENT_SYNTAX:
        return json_incref(first);
    default:
        return join_strings(merger, field);
    }
}

/* The first member's, but for the type of the new body. */
static char *merged_headers(const char *headers)
{
    static const char type[] = "Content-Type: application/json; charset=UTF-8\n";
    char *merged = mem_zeroed(strlen(headers) + sizeof type), *end = stpcpy(merged, type);
    for (size_t size; *headers; headers += size) {
        size = strcspn(headers, "\n");
        size += headers[size] == '\n';
        if (strncasecmp(headers, type, strlen("Content-Type:")) != 0)
            end = mempcpy(end, headers, size);
    }
    return merged;
}

static struct request *with_body(const struct request *request, const json_t *json)
{
    char *body = mem_checked(json_dumps(json, JSON_COMPACT));
    char *headers = merged_headers(request->headers);
    struct request *changed =
        request_new(request->verb, request->target, headers, body, strlen(body));
    free(headers);
    free(body);
    return changed;
}

struct request *merge_say_when(const struct request *request, int64_t accepted_ms,
                               int64_t max_text_bytes)
{
    struct message *message = message_parse(request->body, request->body_size);
    struct content content;
    struct request *dated = NULL;
    if (message && content_read(message, &content)) {
        const char *own = json_string_value(content.fields[CONTENT_TEXT]);
        char *text = mem_format("%s%s%s_(sent %s)_", own ? own : "",
                                content.leaves_code_open ? CLOSING_FENCE : "", own ? "\n" : "",
                                heading_time(accepted_ms).text);
        json_object_set_new(message_json(message), "text", json_string(text));
        if ((int64_t)strlen(text) <= max_text_bytes + SENT_LINE_BYTES)
            dated = with_body(request, message_json(message));
        free(text);
    }
    message_free(message);
    if (dated && dated->body_size <= MAX_MESSAGE_BYTES)
        return dated;
    free(dated);
    return copy_request(request);
}

struct request *merger_request(const struct merger *merger)
{
    assert(merger->members > 0);
    const struct request *first = merger->first;
    if (merger->members == 1)
        return copy_request(first);
    json_t *json = mem_checked(json_object());
    for (enum content_field field = 0; field < CONTENT_FIELD_COUNT; field++) {
        json_t *value = join_field(merger, field);
        if (value)
            json_object_set_new(json, content_field_name(field), value);
    }
    struct request *request = with_body(first, json);
    json_decref(json);
    return request;
}
