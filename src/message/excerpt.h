/* The start of a text, for a phone's preview. */
#pragma once

#include "base/text.h"

/*
 * One plain line from valid UTF-8, with no mention, link, tag, code or emphasis. A link leaves its
 * words, or else "…". The line is at most one "…" longer than the text.
 */
struct phrase excerpt_of(const char *text);
/* The most bytes that the excerpt of so long a text can have. */
size_t excerpt_max_bytes(size_t text_bytes);
