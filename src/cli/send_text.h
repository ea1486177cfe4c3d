/* What `send` posts for a text. */
#pragma once

#include "message/markup.h"

#include <stdbool.h>

/* Escapes and splits the text, less the line ends around it. A blank text has no parts. */
void send_text_split(const char *text, bool as_code, struct markup_parts *parts);
