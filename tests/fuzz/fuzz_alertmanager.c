/* Input: a payload. It also serves as text for `send`. */
#include "fuzz.h"

#include "gateway/webhooks/alertmanager.h"

#include <jansson.h>

static void check_and_release(struct markup_parts *parts, size_t max_bytes)
{
    for (size_t i = 0; i < parts->texts.count; i++) {
        const char *text = parts->texts.items[i];
        json_t *valid = json_string(text);
        assert(valid && *text && strlen(text) <= max_bytes && !strcasestr(text, "<users/all>"));
        json_decref(valid);
        size_t fences = 0;
        for (; (text = strstr(text, "```")); text += 3)
            fences++;
        assert(fences % 2 == 0);
    }
    markup_parts_release(parts);
}

void fuzz(char *input, size_t size)
{
    struct alert_notification notification;
    if (alertmanager_read(input, size, &notification, &(struct error){""})) {
        assert(notification.parts.texts.count > 0);
        check_and_release(&notification.parts, MARKUP_PART_BYTES);
    }

    const size_t max_bytes = 40;
    struct markup_parts parts = {0};
    char *text = markup_escape(input, size, size % 2 ? MARKUP_LINES : MARKUP_LINES_AND_CODE_BLOCKS);
    markup_split(text, max_bytes, &parts);
    check_and_release(&parts, max_bytes);
    free(text);
}
