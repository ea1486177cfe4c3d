/* Fills messages with pieces of text, and cuts a piece only if no message could hold it. */
#pragma once

#include "message/markup.h"

/* Start it as {.max_bytes = ...}, and release `parts` when done. */
struct pages {
    struct markup_parts parts;
    size_t max_bytes;
    size_t last_bytes; /* of the last part */
};

/* How long a piece may be that starts a line in the last message. */
size_t pages_room(const struct pages *pages);
/*
 * The text is escaped, leaves no code block open, and follows `separator` unless it starts a
 * message. A bare link in it stays whole, or is left out with a word if no message could hold it.
 */
void pages_add(struct pages *pages, const char *separator, const char *text);
