/* Writes Slack's text, which Slack calls mrkdwn, as the text of a Chat message. */
#pragma once

/* Only the links that it is given are live in what it writes. All else is escaped. */
struct mrkdwn;

struct mrkdwn *mrkdwn_new(void);
/* Frees the writer, and gives its text as a new string, with no blanks at the end. */
char *mrkdwn_finish(struct mrkdwn *writer);

/* Adds the text as it is. */
void mrkdwn_add_literal(struct mrkdwn *writer, const char *text);
/* Reads &amp;, &lt; and &gt;. */
void mrkdwn_add_plain(struct mrkdwn *writer, const char *text);
/* Also reads <url|words>, and writes Slack's mentions as words, such as @channel. */
void mrkdwn_add(struct mrkdwn *writer, const char *text);
/* `words` is mrkdwn. Either may be empty. */
void mrkdwn_add_link(struct mrkdwn *writer, const char *url, const char *words);
/* Ends the line, unless it is empty, and any code block that is still open. */
void mrkdwn_end_line(struct mrkdwn *writer);
