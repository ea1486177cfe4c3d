/* The values in a line of text: key=value pairs, JSON, and what stands out by shape or place. */
#pragma once

#include "import/log_entry.h"

enum line_layout {
    LINE_TEXT,
    LINE_ACCESS_LOG, /* it has a time in brackets and a request in quotes */
    LINE_JSON,       /* after any prefix */
};

/* Adds the line's values to the entry. A line that cannot be of a Chat call may add none. */
enum line_layout log_text_gather(struct log_entry *entry, const char *line);

/*
 * Takes apart the lines inside the entry's innermost values, as a new layer: those that mention
 * Chat and, with `messages`, any message. Gives false if there are none.
 */
bool log_text_unwrap(struct log_entry *entry, bool messages);
