/* Input: a payload, told anew, as a reminder and as a change. It also serves as text for `send`. */
#include "fuzz.h"

#include "gateway/webhooks/alert_changes.h"
#include "message/alert_text.h"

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

/* Gives the new state, or NULL if the input is no notification. */
static struct alert_state *tell(const char *input, size_t size, const struct alert_state *told,
                                bool is_reminder)
{
    struct alert_notification notification;
    if (!alertmanager_read(input, size, &notification, &(struct error){""}))
        return NULL;
    struct alert_state *next = alert_changes_find(&notification, told);
    assert(!is_reminder || alert_changes_are_none(&notification.group, told, next));
    assert(told || !alert_changes_are_none(&notification.group, told, next));
    struct markup_parts parts = alert_text_write(&notification.group);
    assert(is_reminder ? parts.texts.count == 1 : parts.texts.count > 0);
    check_and_release(&parts, MARKUP_PART_BYTES);
    alertmanager_release(&notification);
    return next;
}

void fuzz(char *input, size_t size)
{
    struct alert_state *told = tell(input, size, NULL, false);
    if (told) {
        free(tell(input, size, told, true));
        told->count /= 2;
        free(tell(input, size, told, false));
        free(told);
    }

    const size_t max_bytes = 40;
    struct markup_parts parts = {0};
    char *text = markup_escape(input, size, size % 2 ? MARKUP_LINES : MARKUP_LINES_AND_CODE_BLOCKS);
    markup_split(text, max_bytes, &parts);
    check_and_release(&parts, max_bytes);
    free(text);
}
