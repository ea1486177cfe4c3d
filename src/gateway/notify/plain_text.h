/* Text from outside, made safe for a notice, whose reader may use Chat, Slack or Mattermost. */
#pragma once

/* A new line of valid UTF-8 that mentions nobody, and hides no link, in any of the three. */
char *plain_text_line(const char *text);
