#include "message/heading.h"

#include "base/mem.h"
#include "base/timestamp.h"
#include "message/excerpt.h"

#include <stdlib.h>

enum {
    COUNT_BYTES = sizeof "500 messages: " - 1,
    SINCE_BYTES = sizeof "\n_since 2026-03-01 14:05:30 UTC+0545_" - 1,
    FIELD_BYTES = sizeof "\"text\":\"\\n\",",
    HEADED_FIELDS = 3,
    ESCAPED_BYTES = 2, /* that one byte of an excerpt may take in JSON */
};

struct phrase heading_time(int64_t at_ms)
{
    return timestamp_with_zone(at_ms, "%F %T");
}

/* The field's own start; else that of the text or cards; else that of either summary. */
static struct phrase start_of(const struct message *first, const struct content *content,
                              enum content_field field)
{
    char *shown = message_preview(first);
    const char *sources[] = {json_string_value(content->fields[field]), shown,
                             json_string_value(content->fields[CONTENT_PREVIEW_TEXT]),
                             json_string_value(content->fields[CONTENT_FALLBACK_TEXT])};
    /* heading_max_size allows a text no longer a start than its own. */
    const size_t count = content->fields[field] ? 1 : COUNT_OF(sources);
    struct phrase start = {""};
    for (size_t i = 0; i < count && !*start.text; i++)
        if (sources[i])
            start = excerpt_of(sources[i]);
    free(shown);
    return start;
}

char *heading_of(const struct message *first, const struct content *content,
                 enum content_field field, int32_t members, int64_t since_ms)
{
    const struct phrase start = start_of(first, content, field);
    const struct phrase since = phrase_of("\n_since %s_", heading_time(since_ms).text);
    return mem_format("%d messages%s%s%s", (int)members, *start.text ? ": " : "", start.text,
                      field == CONTENT_TEXT ? since.text : "");
}

struct message_size heading_max_size(struct message_size first)
{
    const size_t longest = excerpt_max_bytes(SIZE_MAX);
    const size_t start = first.text_bytes ? excerpt_max_bytes((size_t)first.text_bytes) : longest;
    return (struct message_size){.text_bytes = COUNT_BYTES + (int32_t)start + SINCE_BYTES,
                                 .body_bytes = HEADED_FIELDS * (FIELD_BYTES + COUNT_BYTES +
                                                                ESCAPED_BYTES * (int32_t)longest) +
                                               SINCE_BYTES};
}
