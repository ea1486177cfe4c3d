/* Text from outside, made safe for a notice, whose reader may use Chat, Slack or Mattermost. */
#pragma once

#include <stddef.h>

/* A new line of valid UTF-8 that mentions nobody, and hides no link, in any of the three. */
char *plain_text_line(const char *text);
/* The length of the longest start of `line` that has at most `max_bytes` and splits no character.
 */
size_t plain_text_cut(const char *line, size_t max_bytes);
