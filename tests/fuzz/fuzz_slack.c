/* Input: the body of a Slack incoming webhook. It also serves as the text of one. */
#include "fuzz.h"

#include "chat/fences.h"
#include "message/slack.h"

#include <jansson.h>

static void check(const char *body, size_t size)
{
    struct markup_parts parts = {0};
    struct error error = {""};
    const bool is_read = slack_read(body, size, &parts, &error);
    assert(is_read ? parts.texts.count > 0 : *error.message != '\0');
    for (size_t i = 0; i < parts.texts.count; i++) {
        const char *text = parts.texts.items[i];
        json_t *valid = json_string(text);
        assert(valid && *text && strlen(text) <= MARKUP_PART_BYTES);
        assert(!strcasestr(text, "<users/all>") && !fences_open_in_chat(text));
        json_decref(valid);
    }
    markup_parts_release(&parts);
}

void fuzz(char *input, size_t size)
{
    check(input, size);
    json_t *message = json_pack("{s:s%}", "text", input, size);
    char *body = json_dumps(message, 0);
    if (body)
        check(body, strlen(body));
    free(body);
    json_decref(message);
}
