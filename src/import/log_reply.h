/* The status and the latency in a line of text, by their place or their shape. */
#pragma once

#include "import/log_words.h"

/* Adds them to the line's entry. The line's URL must have been looked for. */
void log_reply_find(struct text_line *line);
