#include "message/merge.h"

#include "base/map.h"
#include "base/mem.h"
#include "base/timestamp.h"
#include "chat/cards.h"
#include "chat/content.h"
#include "chat/envelope.h"
#include "chat/url.h"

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
};

/* The most that merging adds. A member's own braces and field names pay for its separators. */
static const struct message_size heading_size = {.text_bytes = 52, .body_bytes = 64};
static const struct message_size text_count_size = {.text_bytes = 20, .body_bytes = 20};
static const struct message_size card_count_size = {.body_bytes = 84};

/* Identical neighbours. */
struct merged_part {
    struct message *message;
    struct content content;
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

/* Slower, but independent of the other: an edit is replaced on the word of both. */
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
            (uint16_t)hash_and_free(envelope_identity(&envelope, ENVELOPE_CREDENTIAL_END)),
    };
    if (strcmp(facts->method, "spaces.messages.create") == 0) {
        traits.thread = merge_thread_of(request, message);
        struct content content;
        char *identity = group_identity(&envelope, message, &content);
        if (identity && content.endangers_others) {
            free(identity);
        } else if (identity) {
            traits.kind = MERGE_MESSAGE;
            traits.group = hash_and_free(identity);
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
    for (size_t i = 0; i < merger->parts.count; i++)
        message_free(merger->parts.items[i].message);
    free(merger->parts.items);
    free(merger->identity);
    free(merger->first);
    free(merger);
}

/* Makes room to say how often a part came: in its text, or else in one more widget. */
static bool add_count(struct merger *merger, const struct content *content)
{
    const bool is_widget = !content->fields[CONTENT_TEXT];
    if (merger->widgets + is_widget > merger->max_widgets ||
        !add_within(&merger->size, is_widget ? card_count_size : text_count_size, merger->limits))
        return false;
    merger->widgets += is_widget;
    return true;
}

static struct request *copy_request(const struct request *request)
{
    return request_new(request->verb, request->target, request->headers, request->body,
                       request->body_size);
}

/* On success the merger has taken the part's message. */
static bool add_part(struct merger *merger, struct merged_part part)
{
    const json_t *json = message_json(part.message);
    struct merged_part *last =
        merger->parts.count ? &merger->parts.items[merger->parts.count - 1] : NULL;
    if (last && json_equal(message_json(last->message), json)) {
        if (last->count == 1 && !add_count(merger, &part.content))
            return false;
        last->count++;
        message_free(part.message);
        return true;
    }
    /* Numbers may be longer when written again, so the size as sent will not do. */
    const size_t body_bytes = json_dumpb(json, NULL, 0, JSON_COMPACT);
    if ((last && merger->widgets + part.content.widgets > merger->max_widgets) ||
        !message_size_add(&merger->size, size_of(&part.content, body_bytes), merger->limits))
        return false;
    merger->widgets += part.content.widgets;
    *ARRAY_PUSH(&merger->parts) = part;
    return true;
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

static struct phrase time_of_day(int64_t at_ms)
{
    const struct phrase utc = timestamp_utc(at_ms);
    return phrase_of("%.10s %.8s UTC", utc.text, strchr(utc.text, 'T') + 1);
}

static void print_text(FILE *stream, const struct merged_part *part)
{
    fprintf(stream, SEPARATOR "%s%s", json_string_value(part->content.fields[CONTENT_TEXT]),
            part->content.leaves_code_open ? CLOSING_FENCE : "");
    if (part->count > 1)
        fprintf(stream, "\n_(%d times)_", (int)part->count);
}

/* NULL if no member has this field. */
static json_t *join_strings(const struct merger *merger, enum content_field field)
{
    char *text;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&text, &size));
    if (field == CONTENT_TEXT)
        fprintf(stream, "_%d messages since %s_", (int)merger->members,
                time_of_day(merger->since_ms).text);
    for (size_t i = 0; i < merger->parts.count; i++) {
        const struct merged_part *part = &merger->parts.items[i];
        const char *own = json_string_value(part->content.fields[field]);
        if (own && field == CONTENT_TEXT)
            print_text(stream, part);
        else if (own)
            fprintf(stream, "%s%s", ftell(stream) ? "\n" : "", own);
    }
    fclose(stream);
    json_t *joined = size ? mem_checked(json_stringn_nocheck(text, size)) : NULL;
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
                                time_of_day(accepted_ms).text);
        json_object_set_new(message_json(message), "text", json_string(text));
        if ((int64_t)strlen(text) <= max_text_bytes + heading_size.text_bytes)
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
