#include "message/slack.h"

#include "base/json.h"
#include "base/text.h"
#include "chat/message.h"
#include "chat/url.h"
#include "message/mrkdwn.h"
#include "message/words.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum {
    MAX_TEXT_BYTES = 1024 * 1024,
};

typedef void item_writer(struct mrkdwn *writer, json_t *item);

/* A new string with no blank lines around it. Loggers put any JSON value where Slack wants text. */
static char *text_of(const json_t *value)
{
    if (json_object_get(value, "type") && json_object_get(value, "text"))
        value = json_object_get(value, "text");
    if (!value || json_is_null(value))
        return mem_text("");
    if (!json_is_string(value))
        return mem_checked(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    const char *start = json_string_value(value) + strspn(json_string_value(value), "\r\n");
    size_t size = json_string_length(value) - (size_t)(start - json_string_value(value));
    while (size && strchr(BLANKS, start[size - 1]))
        size--;
    char *text = mem_copy(start, size);
    for (char *zero = text; (zero = strchr(zero, '\0')) < text + size;)
        *zero = ' ';
    return text;
}

static bool has_type(const json_t *object, const char *type)
{
    const char *own = json_string_value(json_object_get(object, "type"));
    return own && strcmp(own, type) == 0;
}

/* Writes a string or a text object, as a link if there is a URL. Gives whether there was any. */
static bool write_text(struct mrkdwn *writer, const json_t *value, const json_t *url_value,
                       const char *emphasis)
{
    char *text = text_of(value), *url = text_of(url_value);
    /* Emphasis ends with its line, and its mark would become part of a bare link. */
    if (!*text || strpbrk(text, "*\n") || strstr(text, "://"))
        emphasis = "";
    mrkdwn_add_literal(writer, emphasis);
    if (*url)
        mrkdwn_add_link(writer, url, text);
    else if (has_type(value, "plain_text"))
        mrkdwn_add_plain(writer, text);
    else
        mrkdwn_add(writer, text);
    mrkdwn_add_literal(writer, emphasis);
    const bool wrote = *text || *url;
    free(text);
    free(url);
    return wrote;
}

static void write_line(struct mrkdwn *writer, json_t *value)
{
    write_text(writer, value, NULL, "");
    mrkdwn_end_line(writer);
}

/* A lone item counts as a list of one. */
static void write_each(struct mrkdwn *writer, json_t *list, item_writer *write)
{
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item)
        if (!json_is_null(item))
            write(writer, item);
    if (list && !json_is_array(list) && !json_is_null(list))
        write(writer, list);
}

static void write_picture(struct mrkdwn *writer, const json_t *url, const json_t *words)
{
    json_t *unnamed = mem_checked(json_string("image"));
    if (json_string_length(url) || json_string_length(words))
        write_text(writer, json_string_length(words) ? words : unnamed, url, "");
    json_decref(unnamed);
}

static void write_image(struct mrkdwn *writer, json_t *image)
{
    if (write_text(writer, json_object_get(image, "title"), NULL, ""))
        mrkdwn_add_literal(writer, ": ");
    const json_t *url = json_object_get(image, "image_url");
    write_picture(writer, url ? url : json_object_get(json_object_get(image, "slack_file"), "url"),
                  json_object_get(image, "alt_text"));
}

/* Writes an element of rich text that has a name in place of text, after a space. */
static void write_name(struct mrkdwn *writer, const json_t *element)
{
    static const struct {
        const char *type, *key, *before, *after;
    } kinds[] = {
        {"user", "user_id", " @", ""},    {"usergroup", "usergroup_id", " @", ""},
        {"broadcast", "range", " @", ""}, {"channel", "channel_id", " #", ""},
        {"emoji", "name", " :", ":"},     {"date", "fallback", " ", ""},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const json_t *name = json_object_get(element, kinds[i].key);
        if (has_type(element, kinds[i].type) && json_string_length(name)) {
            mrkdwn_add_literal(writer, kinds[i].before);
            write_text(writer, name, NULL, "");
            mrkdwn_add_literal(writer, kinds[i].after);
        }
    }
}

/* Writes the words and links that are anywhere in the value, each after a space. */
/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void write_words_within(struct mrkdwn *writer, json_t *value)
{
    static const char *const shown[] = {"text",      "alt_text",  "url",
                                        "image_url", "title_url", "video_url"};
    size_t index;
    const char *key;
    json_t *item;
    write_name(writer, value);
    json_array_foreach (value, index, item)
        write_words_within(writer, item);
    json_object_foreach (value, key, item) {
        for (size_t i = 0; i < COUNT_OF(shown); i++) {
            if (json_string_length(item) && strcmp(key, shown[i]) == 0) {
                mrkdwn_add_literal(writer, " ");
                write_text(writer, item, NULL, "");
            }
        }
        write_words_within(writer, item);
    }
}

static void write_unknown(struct mrkdwn *writer, json_t *block)
{
    mrkdwn_add_literal(writer, "[Slack's ");
    if (!write_text(writer, json_object_get(block, "type"), NULL, ""))
        mrkdwn_add_literal(writer, "untyped");
    mrkdwn_add_literal(writer, " block cannot be shown]");
    write_words_within(writer, block);
}

/* One piece of a context block, a section's accessory, or an attachment's action. */
static void write_element(struct mrkdwn *writer, json_t *element)
{
    const json_t *url = json_object_get(element, "url");
    if (has_type(element, "image"))
        write_image(writer, element);
    else if (has_type(element, "button") && json_string_length(url))
        write_text(writer, json_object_get(element, "text"), url, "");
    else if (has_type(element, "mrkdwn") || has_type(element, "plain_text") ||
             !json_is_object(element))
        write_text(writer, element, NULL, "");
    else
        write_unknown(writer, element);
}

static void write_element_line(struct mrkdwn *writer, json_t *element)
{
    write_element(writer, element);
    mrkdwn_end_line(writer);
}

static void write_header(struct mrkdwn *writer, json_t *block)
{
    write_text(writer, json_object_get(block, "text"), NULL, "*");
}

static void write_section(struct mrkdwn *writer, json_t *block)
{
    write_line(writer, json_object_get(block, "text"));
    write_each(writer, json_object_get(block, "fields"), write_line);
    write_each(writer, json_object_get(block, "accessory"), write_element);
}

static void write_context(struct mrkdwn *writer, json_t *block)
{
    write_each(writer, json_object_get(block, "elements"), write_element_line);
}

static void write_divider(struct mrkdwn *writer, json_t *block)
{
    (void)block;
    mrkdwn_add_literal(writer, "———");
}

static void write_block(struct mrkdwn *writer, json_t *block)
{
    static const struct {
        const char *type;
        item_writer *write;
    } kinds[] = {
        {"header", write_header},   {"section", write_section}, {"context", write_context},
        {"divider", write_divider}, {"image", write_image},
    };
    item_writer *write = json_is_object(block) ? write_unknown : write_line;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (has_type(block, kinds[i].type))
            write = kinds[i].write;
    write(writer, block);
    mrkdwn_end_line(writer);
}

static void write_field(struct mrkdwn *writer, json_t *field)
{
    if (write_text(writer, json_object_get(field, "title"), NULL, "*"))
        mrkdwn_add_literal(writer, ": ");
    write_line(writer, json_is_object(field) ? json_object_get(field, "value") : field);
}

static void write_linked_line(struct mrkdwn *writer, const json_t *attachment, const char *words,
                              const char *url, const char *emphasis)
{
    write_text(writer, json_object_get(attachment, words), json_object_get(attachment, url),
               emphasis);
    mrkdwn_end_line(writer);
}

static void write_attachment_content(struct mrkdwn *writer, json_t *attachment)
{
    static const char *const pictures[] = {"image_url", "thumb_url"};
    write_line(writer, json_object_get(attachment, "pretext"));
    write_linked_line(writer, attachment, "author_name", "author_link", "");
    write_linked_line(writer, attachment, "title", "title_link", "*");
    write_line(writer,
               json_is_object(attachment) ? json_object_get(attachment, "text") : attachment);
    write_each(writer, json_object_get(attachment, "fields"), write_field);
    write_each(writer, json_object_get(attachment, "blocks"), write_block);
    write_each(writer, json_object_get(attachment, "actions"), write_element_line);
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        write_picture(writer, json_object_get(attachment, pictures[i]), NULL);
        mrkdwn_end_line(writer);
    }
    write_line(writer, json_object_get(attachment, "footer"));
}

/* What `write` makes of the items, as a new string. */
static char *render(json_t *list, item_writer *write)
{
    struct mrkdwn *writer = mrkdwn_new();
    write_each(writer, list, write);
    return mrkdwn_finish(writer);
}

/* Writes text that stands in for the items, as in a phone's preview, unless they repeat it. */
static void write_unless_repeated(struct mrkdwn *writer, json_t *text, json_t *list,
                                  item_writer *write)
{
    char *own = render(text, write_line), *items = render(list, write);
    if (!words_contain(items, own))
        write_line(writer, text);
    free(own);
    free(items);
}

static void write_block_unless_trimming(struct mrkdwn *writer, json_t *block)
{
    static const char *const trimmings[] = {"image", "divider", "context", "actions"};
    for (size_t i = 0; i < COUNT_OF(trimmings); i++)
        if (has_type(block, trimmings[i]))
            return;
    write_block(writer, block);
}

/* The parts that say what a fallback says. A footer, an author or an image does not. */
static void write_attachment_gist(struct mrkdwn *writer, json_t *attachment)
{
    write_line(writer, json_object_get(attachment, "title"));
    write_line(writer, json_object_get(attachment, "text"));
    write_each(writer, json_object_get(attachment, "fields"), write_field);
    write_each(writer, json_object_get(attachment, "blocks"), write_block_unless_trimming);
}

static void write_attachment(struct mrkdwn *writer, json_t *attachment)
{
    char *gist = render(attachment, write_attachment_gist);
    if (!*gist)
        write_unless_repeated(writer, json_object_get(attachment, "fallback"), attachment,
                              write_attachment_content);
    write_attachment_content(writer, attachment);
    free(gist);
}

static void write_whole(struct mrkdwn *writer, json_t *body)
{
    json_t *blocks = json_object_get(body, "blocks");
    write_unless_repeated(writer, json_object_get(body, "text"), blocks, write_block);
    write_each(writer, blocks, write_block);
    write_each(writer, json_object_get(body, "attachments"), write_attachment);
}

static json_t *parse(const char *text, size_t size, struct error *error)
{
    if (json_is_too_large(text, size)) {
        error_set(error, "the body has too many JSON values");
        return NULL;
    }
    json_error_t fault;
    json_t *json = json_loadb(text, size, JSON_ALLOW_NUL, &fault);
    if (!json && json_error_code(&fault) == json_error_numeric_overflow)
        json = json_parse_any_numbers(text, size, JSON_ALLOW_NUL, &fault);
    if (json_is_object(json))
        return json;
    /* The parser's message ends by quoting the body, and this one goes in the log. */
    const char *cause = json ? "it is an array" : fault.text, *quote = strstr(cause, " near ");
    error_set(error, "Slack's format is a JSON object, as the body or as a form's payload=: %.*s",
              (int)(quote ? (size_t)(quote - cause) : strlen(cause)), cause);
    json_decref(json);
    return NULL;
}

/* Senders label JSON as a form, and forms as JSON, so the body itself decides. */
static json_t *parse_body(const char *body, size_t size, struct error *error)
{
    char *copy = mem_copy(body, size);
    char *payload = copy[strspn(copy, BLANKS)] == '{' ? NULL : url_form_field(copy, "payload");
    json_t *json = payload ? parse(payload, strlen(payload), error) : parse(body, size, error);
    free(payload);
    free(copy);
    return json;
}

bool slack_read(const char *body, size_t size, struct markup_parts *parts, struct error *error)
{
    json_t *json = parse_body(body, size, error);
    if (!json)
        return false;
    char *text = render(json, write_whole);
    if (message_has_cards(json))
        error_set(error, "cards are Chat's format, not Slack's; post them to /webhooks/NAME");
    else if (strlen(text) > MAX_TEXT_BYTES)
        error_set(error, "the message's text is over 1 MiB");
    else if (!*text)
        error_set(error, "the message has nothing to show; give it text, attachments or blocks");
    else
        markup_split(text, MARKUP_PART_BYTES, parts);
    free(text);
    json_decref(json);
    return parts->texts.count > 0;
}
