#include "message/alert_words.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "message/markup.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FENCE "```"
#define DASH " — "

enum {
    /* These bound the work of naming labels, and how much an annotation can grow by it. */
    MAX_NAMED_LABELS = 8,
    MAX_NAMED_KEY_BYTES = 32,
    MIN_NAMED_VALUE_BYTES = 3,
    MAX_NAMED_VALUE_BYTES = 256,
};

/* Text that grows by fprintf. */
struct draft {
    FILE *stream;
    char *text;
    size_t size;
    bool wants_new_line; /* the last piece has lines of its own */
};

static void draft_open(struct draft *draft)
{
    *draft = (struct draft){0};
    draft->stream = mem_checked(open_memstream(&draft->text, &draft->size));
}

static char *draft_close(struct draft *draft)
{
    fclose(draft->stream);
    return mem_checked(draft->text);
}

static bool leaves_code_block_open(const char *text)
{
    bool open = false;
    for (; (text = strstr(text, FENCE)); text += strlen(FENCE))
        open = !open;
    return open;
}

/* Adds escaped text, after its name if it has one. Text with lines shares no line with the rest. */
static void draft_add(struct draft *draft, const char *separator, const char *name,
                      const char *text)
{
    text += strspn(text, "\n");
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    if (!size)
        return;
    const bool has_lines = memchr(text, '\n', size) || strstr(text, FENCE);
    if (ftell(draft->stream))
        fputs(has_lines || draft->wants_new_line ? "\n" : separator, draft->stream);
    if (*name)
        fprintf(draft->stream, "%s:%s", name, has_lines ? "\n" : " ");
    fwrite(text, 1, size, draft->stream);
    if (leaves_code_block_open(text))
        fputs("\n" FENCE, draft->stream);
    draft->wants_new_line = has_lines;
}

struct phrase alert_time(const struct alert *alert)
{
    const int64_t at_ms = alert->resolved ? alert->end_ms : alert->start_ms;
    if (!at_ms)
        return (struct phrase){""};
    const struct phrase at = timestamp_with_zone(at_ms, "%Y-%m-%d %H:%M");
    if (!alert->resolved)
        return phrase_of("since %s", at.text);
    if (!alert->start_ms || alert->start_ms > alert->end_ms)
        return phrase_of("ended %s", at.text);
    const int64_t fired_s = (alert->end_ms - alert->start_ms + MS_PER_S / 2) / MS_PER_S;
    return phrase_of("fired for %s until %s", duration_brief(fired_s * MS_PER_S).text, at.text);
}

char *alert_labels_text(json_t *labels)
{
    struct draft draft;
    draft_open(&draft);
    const char *key;
    const json_t *value;
    json_object_foreach (labels, key, value) {
        fprintf(draft.stream, "%s%s=", ftell(draft.stream) ? ", " : "", key);
        fwrite(json_string_value(value), 1, json_string_length(value), draft.stream);
    }
    char *raw = draft_close(&draft), *text = markup_escape(raw, draft.size, MARKUP_ONE_LINE);
    free(raw);
    return text;
}

/* The usual annotations come first, and need no name. */
static void add_annotations(struct draft *draft, const char *separator, json_t *annotations)
{
    static const char *const usual[] = {"summary", "description", "message"};
    for (size_t wanted = 0; wanted <= COUNT_OF(usual); wanted++) {
        const char *key;
        const json_t *value;
        json_object_foreach (annotations, key, value) {
            size_t rank = 0;
            while (rank < COUNT_OF(usual) && strcmp(key, usual[rank]) != 0)
                rank++;
            if (rank != wanted)
                continue;
            char *name = rank < COUNT_OF(usual) ? mem_text("")
                                                : markup_escape(key, strlen(key), MARKUP_ONE_LINE);
            char *text = markup_escape(json_string_value(value), json_string_length(value),
                                       MARKUP_LINES_AND_CODE_BLOCKS);
            draft_add(draft, separator, name, text);
            free(text);
            free(name);
        }
    }
}

char *alert_facts_text(const struct alert_facts *facts, const char *separator)
{
    struct draft draft;
    draft_open(&draft);
    char *labels = alert_labels_text(facts->labels);
    draft_add(&draft, separator, "", labels);
    free(labels);
    add_annotations(&draft, separator, facts->annotations);
    if (facts->value) {
        char *value = markup_escape(facts->value, strlen(facts->value), MARKUP_ONE_LINE);
        draft_add(&draft, separator, "value", value);
        free(value);
    }
    draft_add(&draft, facts->value ? DASH : separator, "", facts->time.text);
    char *text = draft_close(&draft);
    if (!strpbrk(text, "<]"))
        return text;
    /* One piece may open a link that the next piece completes. */
    char *escaped = markup_escape(text, draft.size, MARKUP_LINES_AND_CODE_BLOCKS);
    free(text);
    return escaped;
}

const char *alert_link_name(enum alert_link link)
{
    static const char *const names[LINK_COUNT] = {
        [LINK_SOURCE] = "source", [LINK_PANEL] = "panel",     [LINK_DASHBOARD] = "dashboard",
        [LINK_IMAGE] = "image",   [LINK_SILENCE] = "silence",
    };
    return names[link];
}

char *alert_link_text(const char *url, const char *name)
{
    if (!url || (!text_after(url, "http://") && !text_after(url, "https://")))
        return mem_text("");
    struct draft draft;
    draft_open(&draft);
    for (const unsigned char *at = (const unsigned char *)url; *at; at++) {
        if (*at <= ' ' || *at > '~' || strchr("<>|`", *at))
            fprintf(draft.stream, "%%%02X", *at);
        else
            fputc(*at, draft.stream);
    }
    char *encoded = draft_close(&draft);
    char *text = draft.size <= MAX_LINK_BYTES
                     ? mem_format("<%s|%s>", encoded, name)
                     : mem_format("(the %s link is left out, as it is too long)", name);
    free(encoded);
    return text;
}

struct named_labels {
    struct named_label {
        const char *key, *value;
        size_t size;
    } items[MAX_NAMED_LABELS];
    size_t count;
};

/* The label whose value is the whole word or words at `at`, or NULL. */
static const struct named_label *label_at(const struct named_labels *labels, const char *at)
{
    for (const struct named_label *label = labels->items; label < labels->items + labels->count;
         label++)
        if (strncmp(at, label->value, label->size) == 0 && !isalnum((unsigned char)at[label->size]))
            return label;
    return NULL;
}

static void name_labels(const struct named_labels *labels, json_t *annotation)
{
    const char *text = json_string_value(annotation);
    if (strchr(text, '`') || strstr(text, "://") || strlen(text) != json_string_length(annotation))
        return;
    struct draft draft;
    draft_open(&draft);
    const char *copied = text;
    for (const char *at = text; *at;) {
        const bool starts_word = at == text || !isalnum((unsigned char)at[-1]);
        const struct named_label *label = starts_word ? label_at(labels, at) : NULL;
        if (label) {
            fprintf(draft.stream, "%.*s{%s}", (int)(at - copied), copied, label->key);
            copied = at + label->size;
        }
        at = label ? copied : at + 1;
    }
    fputs(copied, draft.stream);
    char *named = draft_close(&draft);
    json_string_set_nocheck(annotation, named);
    free(named);
}

void alert_name_labels_in_annotations(struct alert_facts *facts)
{
    struct named_labels labels = {0};
    const char *key;
    json_t *value;
    json_object_foreach (facts->labels, key, value) {
        const size_t size = strlen(json_string_value(value));
        if (labels.count < MAX_NAMED_LABELS && strlen(key) <= MAX_NAMED_KEY_BYTES &&
            size == json_string_length(value) && size >= MIN_NAMED_VALUE_BYTES &&
            size <= MAX_NAMED_VALUE_BYTES)
            labels.items[labels.count++] =
                (struct named_label){key, json_string_value(value), size};
    }
    json_object_foreach (facts->annotations, key, value)
        name_labels(&labels, value);
}
