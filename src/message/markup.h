/* Text from outside, made into the text of messages. */
#pragma once

#include "base/mem.h"

enum {
    /* Below the 4,096 characters that Google once limited a message's text to. */
    MARKUP_PART_BYTES = 4000,
};

/* What of the text's own layout is kept. */
enum markup_layout {
    MARKUP_ONE_LINE,
    MARKUP_LINES, /* for the inside of a code block */
    MARKUP_LINES_AND_CODE_BLOCKS,
    MARKUP_SLACK, /* likewise, but <a|b > is Slack's markup, and never a shell's pipe */
};

/*
 * A new string of valid UTF-8 that mentions nobody and hides no link behind other words. Chat has
 * no escape character, so a zero-width space breaks such markup. Terminal colours are dropped.
 */
char *markup_escape(const char *text, size_t size, enum markup_layout layout);

/* Start it as {0}. */
struct markup_parts {
    ARRAY(char *) texts;
};

/*
 * Splits escaped text at line ends, or failing that at spaces, or between characters. Each part
 * closes its code block, and the next opens it again. Blank parts are left out.
 */
void markup_split(const char *text, size_t max_bytes, struct markup_parts *parts);
void markup_parts_release(struct markup_parts *parts);
