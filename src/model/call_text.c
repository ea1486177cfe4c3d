#include "model/call_text.h"

#include "base/mem.h"
#include "store/backlog.h"
#include "store/outbox.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

static void hide_after(char *text, const char *lead, size_t min_length)
{
    for (char *value = text; (value = strcasestr(value, lead));) {
        value += strlen(lead);
        const size_t length = strcspn(value, SPACES "&\"'<>|)");
        if (length >= min_length) {
            *value = '*';
            memmove(value + 1, value + length, strlen(value + length) + 1);
        }
    }
}

/* An alert about a failed post often quotes the webhook's URL, or the request's headers. */
static void hide_tokens(char *text)
{
    static const struct {
        const char *lead;
        size_t min_length; /* "bearer" is also a plain word */
    } secrets[] = {{"token=", 1},
                   {"token%3D", 1},
                   {"token%253D", 1},
                   {"bearer ", 16},
                   {"ya29.", 1},
                   {"key=AIza", 1},
                   {"\"token\":\"", 1},
                   {"\"token\": \"", 1},
                   {"_token\":\"", 1},
                   {"_token\": \"", 1},
                   /* The webhooks of Slack and Mattermost. */
                   {"hooks.slack.com/", 1},
                   {"/hooks/", 26}};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        hide_after(text, secrets[i].lead, secrets[i].min_length);
}

static char *read_preview(struct store *store, int64_t call_id)
{
    struct request *request = outbox_request(store, call_id).request;
    struct message *message = request ? request_message(request) : NULL;
    char *text = message ? message_preview(message) : mem_text("");
    message_free(message);
    free(request);
    return text;
}

/* SQLite finds a plain text several times sooner than a whole message can be parsed. */
char *call_text_read(struct store *store, int64_t call_id)
{
    char *text = backlog_plain_text(store, call_id);
    text = text ? text : read_preview(store, call_id);
    hide_tokens(text);
    return text;
}

char *call_text_line(const char *text, size_t max_bytes)
{
    text += strspn(text, SPACES);
    const size_t size = text_cut(text, max_bytes);
    char *line = text[size] ? mem_format("%.*s...", (int)size, text) : mem_copy(text, size);
    for (char *space = line; (space = strpbrk(space, "\t\r\n"));)
        *space = ' ';
    return line;
}

char *call_text_likeness(const char *text)
{
    char *likeness = mem_zeroed(strlen(text) + 1);
    for (char *to = likeness; *text; to++) {
        const size_t digits = *text >= '0' && *text <= '9' ? strspn(text, DIGITS) : 0;
        *to = (char)(digits ? '#' : *text);
        text += digits ? digits : 1;
    }
    return likeness;
}
