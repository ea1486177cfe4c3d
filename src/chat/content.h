/* The fields of a new message that merging understands. */
#pragma once

#include "chat/message.h"

#include <jansson.h>

enum content_field {
    CONTENT_TEXT,
    CONTENT_CARDS,
    CONTENT_CARDS_V2,
    CONTENT_FALLBACK_TEXT,
    CONTENT_PREVIEW_TEXT,
    CONTENT_THREAD,
    CONTENT_SYNTAX,
    CONTENT_FIELD_COUNT,
};

/* Points into the message. A field that is absent, null or empty is NULL. */
struct content {
    json_t *fields[CONTENT_FIELD_COUNT];
    bool leaves_code_open;
    size_t widgets;
    /* It might swallow later text in its code block, or blank the whole message with a link. */
    bool endangers_others;
};

/* Gives false if the message has anything else, or nothing to show. */
bool content_read(const struct message *message, struct content *content);
const char *content_field_name(enum content_field field);
/* Its cards of either kind, or NULL. */
json_t *content_cards(const struct content *content);
/* A new string: `prefix`, then what differs wherever the thread, syntax or kind of content does. */
char *content_identity(const struct content *content, const char *prefix);
