#include "chat/fences.h"

#include <string.h>

#define FENCE "```"

enum {
    FENCE_BYTES = sizeof FENCE - 1,
    MAX_FENCE_INDENT = 3,
};

/* A line that CommonMark may take for a fence. */
struct fence {
    char mark; /* 0 if the line is none */
    size_t indent, length;
    bool is_bare; /* only blanks follow the marks */
};

static struct fence read_fence(const char *line)
{
    const size_t indent = strspn(line, " ");
    const char *marks = line + indent;
    const size_t length = strspn(marks, *marks == '~' ? "~" : "`");
    const char *info = marks + length;
    const bool is_code_span = *marks == '`' && info[strcspn(info, "`\r\n")] == '`';
    if (indent > MAX_FENCE_INDENT || length < FENCE_BYTES || is_code_span)
        return (struct fence){0};
    return (struct fence){*marks, indent, length, strspn(info, " \t") == strcspn(info, "\r\n")};
}

/* An indented block may be in a list item, and there a fence further left opens another block. */
static enum fence_state read_markdown(const char *text)
{
    struct fence opening = {0};
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        const struct fence fence = read_fence(line);
        if (!opening.mark) {
            opening = fence;
        } else if (fence.mark == opening.mark && fence.length >= opening.length && fence.is_bare) {
            if (fence.indent < opening.indent)
                return FENCES_UNCLEAR;
            opening.mark = 0;
        }
        line += strcspn(line, "\r\n");
    }
    if (!opening.mark)
        return FENCES_CLOSED;
    return opening.mark == '`' && !opening.indent ? FENCES_OPEN : FENCES_UNCLEAR;
}

bool fences_open_in_chat(const char *text)
{
    bool open = false;
    for (const char *at = text; (at = strstr(at, FENCE)); at += FENCE_BYTES)
        open = !open;
    return open;
}

enum fence_state fences_read(const char *text, bool may_be_markdown)
{
    if (strstr(text, FENCE "`"))
        return FENCES_UNCLEAR;
    const enum fence_state in_chat = fences_open_in_chat(text) ? FENCES_OPEN : FENCES_CLOSED;
    return !may_be_markdown || read_markdown(text) == in_chat ? in_chat : FENCES_UNCLEAR;
}
