#include "model/like_texts.h"

#include "base/pattern.h"
#include "model/call_groups.h"
#include "model/call_text.h"
#include "store/outbox.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Undoes call_text_line and call_text_likeness. Returns a new string. */
static char *pattern_of(const char *text)
{
    char *line = call_text_line(text, GROUPED_TEXT_BYTES);
    const bool is_cut = strlen(text + strspn(text, " \t\r\n")) > GROUPED_TEXT_BYTES;
    if (is_cut)
        line[strlen(line) - strlen("...")] = '\0';
    char *likeness = call_text_likeness(line), *pattern;
    size_t size;
    FILE *out = mem_checked(open_memstream(&pattern, &size));
    fputs("^\\s*", out);
    for (const char *next = likeness; *next; next++) {
        if (*next == '#')
            fputs("(\\d++|#)", out);
        else if (*next == ' ')
            fputs("\\s", out);
        else
            fprintf(out, "%s%c", isascii(*next) && ispunct(*next) ? "\\" : "", *next);
    }
    fputs(is_cut ? "." : "$", out);
    fclose(out);
    free(likeness);
    free(line);
    return mem_checked(pattern);
}

static bool matches_call(struct store *store, int64_t call_id, const char *expression)
{
    struct pattern *pattern = pattern_new(expression, &(struct error){""});
    struct request *request = outbox_request(store, call_id).request;
    struct message *message = request ? request_message(request) : NULL;
    struct pattern_search search = pattern_search_begin(pattern);
    const bool matches = pattern && message && message_matches(message, &search);
    message_free(message);
    free(request);
    pattern_free(pattern);
    return matches;
}

bool like_texts_pattern(struct store *store, int64_t call_id, char pattern[MUTE_PATTERN_SIZE],
                        struct error *error)
{
    char *text = call_text_read(store, call_id), *expression = pattern_of(text);
    const bool has_text = *text, fits = text_copy(pattern, MUTE_PATTERN_SIZE, expression);
    free(expression);
    free(text);
    if (!has_text)
        return FAIL(error, "These calls have no text to match.");
    /* The text that is shown joins the parts of a card, and hides tokens. */
    return (fits && matches_call(store, call_id, pattern)) ||
           FAIL(error, "No one pattern fits just these texts, as with cards of several parts.");
}
