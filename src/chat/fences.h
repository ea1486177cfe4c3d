/* Whether a message's text ends inside a code block. */
#pragma once

#include <stdbool.h>

enum fence_state {
    FENCES_CLOSED,
    FENCES_OPEN,    /* a line of three backquotes would close the block */
    FENCES_UNCLEAR, /* no ending is known to be right */
};

/* In Chat's own syntax, where three backquotes count anywhere. */
bool fences_open_in_chat(const char *text);
/* With `may_be_markdown`, the answer holds whichever syntax Google applies. */
enum fence_state fences_read(const char *text, bool may_be_markdown);
